// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {INetlistErrors} from "../interfaces/IRegistry.sol";

uint256 constant NAND_BYTES = 7;
uint256 constant LATCH_BYTES = 4;

/// @notice What one contract computes: from the gates `from` to `to`, the `count` words of the image from `slot`.
struct Unit {
    uint256 from;
    uint256 to;
    uint256 slot;
    uint256 count;
}

/// @notice All that the compiler must know of a whole netlist to compile any one unit of it. Lists are of `uint16`.
struct Plan {
    uint256 nIn;
    uint256 nOut;
    uint256 gateCount;
    /// @dev The place of each LATCH among the gates.
    bytes latches;
    /// @dev The same for each *export*: a NAND that a later unit reads.
    bytes exports;
    /// @dev They run from the last to the first, which is the program itself.
    Unit[] units;
}

/// @title Validates TAP-02 bytes, and cuts them into units that each fit a contract
library Plans {
    uint256 internal constant MAX_GATES = 8192;
    /// @dev Each input takes a word of memory in every evaluation.
    uint256 internal constant MAX_INPUTS = 8192;

    uint256 private constant LATCH = 1;
    uint256 private constant REF = 2;
    uint256 private constant SIGNAL_MASK = 0xffffff;
    /// @dev A signal's word holds its record, and from this bit one more than the last unit to run that reads it.
    uint256 private constant READER = 64;

    // The most code that a gate, the copying of a result, and the packing of a pin can take.
    uint256 private constant GATE_CODE = 19;
    uint256 private constant RESULT_CODE = 11;
    uint256 private constant PIN_CODE = 17;
    /// @dev Further pins are packed by loops.
    uint256 private constant PACKED_PINS = 512;
    /// @dev The limit of 24,576 bytes, less those loops and a call to every part that there can be.
    uint256 private constant PROGRAM_ROOM = 23_040;
    uint256 private constant GATES_PER_PART = 1280;
    uint256 private constant RESULTS_PER_PART = 2048;
    uint256 private constant MAX_UNITS = 16;

    /// @notice Reverts with a named error unless the netlist is well formed and within the limits.
    function make(bytes calldata netlist, uint256 nIn, uint256 nOut) internal pure returns (Plan memory plan) {
        require(nIn <= MAX_INPUTS, INetlistErrors.TooManyInputs(MAX_INPUTS));
        (plan.nIn, plan.nOut) = (nIn, nOut);
        uint256 signals = _read(plan, netlist);
        require(plan.gateCount <= MAX_GATES, INetlistErrors.TooManyGates(MAX_GATES));
        // Outputs are the last signals, and must all come from records.
        require(nOut != 0 && nOut <= plan.gateCount, INetlistErrors.OutputCountOutOfRange(plan.gateCount));
        _markResults(plan, signals);
        _cut(plan, signals);
    }

    /// @notice An entry of a list in a plan.
    function entry(bytes memory list, uint256 index) internal pure returns (uint256 value) {
        assembly ("memory-safe") {
            value := and(mload(add(add(list, 2), add(index, index))), 0xffff)
        }
    }

    /// @notice Where a gate's record starts, given how many LATCH records come before it.
    function offsetOf(uint256 gate, uint256 latches) internal pure returns (uint256) {
        unchecked {
            return NAND_BYTES * gate - (NAND_BYTES - LATCH_BYTES) * latches;
        }
    }

    /// @dev Checks each record but for what a LATCH stores, counts the gates and lists the latches.
    /// @return signals Memory with a word for each signal. Those of constants and inputs may hold anything.
    function _read(Plan memory plan, bytes calldata netlist) private pure returns (uint256 signals) {
        bytes memory latches = new bytes(netlist.length / 2 + 32);
        uint256 first = 2 + plan.nIn;
        (uint256 signal, uint256 offset, uint256 record) = (first, 0, 0);
        assembly ("memory-safe") {
            mstore(latches, 0)
            signals := mload(0x40)
            for {} lt(offset, netlist.length) {
                signal := add(signal, 1)
            } {
                record := shr(200, calldataload(add(netlist.offset, offset)))
                mstore(add(signals, shl(5, signal)), record)
                // A record with any opcode but NAND is too large for the first comparison.
                if and(lt(shr(24, record), signal), lt(and(record, SIGNAL_MASK), signal)) {
                    offset := add(offset, NAND_BYTES)
                    continue
                }
                if xor(shr(48, record), LATCH) {
                    break
                }
                mstore(add(add(latches, 32), mload(latches)), shl(240, sub(signal, first)))
                mstore(latches, add(mload(latches), 2))
                offset := add(offset, LATCH_BYTES)
            }
            mstore(0x40, add(signals, shl(5, signal)))
        }
        (plan.gateCount, plan.latches) = (signal - first, latches);
        if (offset != netlist.length) _refuse(record >> 48, offset, netlist.length);
    }

    /// @dev Says why reading stopped at `offset`, after a record with this opcode.
    function _refuse(uint256 opcode, uint256 offset, uint256 length) private pure {
        require(opcode != REF, INetlistErrors.RefNotFlattened(offset));
        require(opcode <= LATCH, INetlistErrors.UnknownOpcode(offset));
        uint256 size = opcode == LATCH ? LATCH_BYTES : NAND_BYTES;
        if (offset > length) offset -= size;
        require(offset + size <= length, INetlistErrors.TruncatedRecord(offset));
        revert INetlistErrors.SignalNotAvailable(offset);
    }

    /// @dev Checks what each LATCH stores, and marks it and each output as read by the program.
    function _markResults(Plan memory plan, uint256 signals) private pure {
        (uint256 gates, bytes memory latches) = (signals + 32 * (2 + plan.nIn), plan.latches);
        uint256 end = gates + 32 * plan.gateCount;
        uint256 output = end - 32 * plan.nOut;
        uint256 read;
        assembly ("memory-safe") {
            for {} lt(read, mload(latches)) {
                read := add(read, 2)
            } {
                let latch := add(gates, shl(5, and(mload(add(add(latches, 2), read)), 0xffff)))
                let stored := add(signals, shl(5, and(shr(24, mload(latch)), SIGNAL_MASK)))
                if iszero(lt(stored, end)) {
                    break
                }
                mstore(stored, or(mload(stored), shl(READER, 1)))
            }
            for {} lt(output, end) {
                output := add(output, 32)
            } {
                mstore(output, or(mload(output), shl(READER, 1)))
            }
        }
        if (read == latches.length) return;
        revert INetlistErrors.SignalNotAvailable(offsetOf(entry(latches, read / 2), read / 2));
    }

    /// @dev Fills the program and then each part, from the last gate back. Gates that nothing reads take no room.
    function _cut(Plan memory plan, uint256 signals) private pure {
        unchecked {
            uint256 nState = plan.latches.length / 2;
            uint256 results = nState + plan.nOut;
            uint256 room = PROGRAM_ROOM - PIN_CODE * Math.min(PACKED_PINS, plan.nIn + results);
            (uint256 from, uint256 count) = (plan.gateCount, 1);
            Unit[] memory units = new Unit[](1);
            if (RESULT_CODE * results + GATE_CODE * from <= room) {
                units[0] = Unit(0, from, 0, results);
                plan.units = units;
                return;
            }

            units = new Unit[](MAX_UNITS);
            bytes memory exports = new bytes(2 * from + 32);
            assembly ("memory-safe") {
                mstore(exports, 0)
            }
            plan.exports = exports;
            from = _take(plan, signals, from, 0, Math.saturatingSub(room, RESULT_CODE * results) / GATE_CODE);
            if (RESULT_CODE * results <= room) units[0] = Unit(from, plan.gateCount, 0, results);
            else {
                // The results alone overfill the program, so parts without gates copy them into place.
                for (uint256 slot; slot < results; slot += RESULTS_PER_PART) {
                    units[count++] = Unit(0, 0, slot, Math.min(RESULTS_PER_PART, results - slot));
                }
            }
            for (; from != 0; ++count) {
                (uint256 to, uint256 before) = (from, exports.length / 2);
                from = _take(plan, signals, to, count, GATES_PER_PART);
                units[count] = Unit(from, to, results + plan.nIn + nState + before, exports.length / 2 - before);
            }
            assembly ("memory-safe") {
                mstore(units, count)
            }
            plan.units = units;
        }
    }

    /// @dev Gives `unit` the gates before `to`, up to `most` live ones, and adds its exports to the plan.
    /// @return from Its first gate.
    function _take(
        Plan memory plan,
        uint256 signals,
        uint256 to,
        uint256 unit,
        uint256 most
    ) private pure returns (uint256 from) {
        (uint256 gates, bytes memory exports) = (signals + 32 * (2 + plan.nIn), plan.exports);
        assembly ("memory-safe") {
            function mark(word, reader) {
                mstore(word, or(mload(word), mul(iszero(shr(READER, mload(word))), shl(READER, reader))))
            }
            unit := add(unit, 1)
            for {
                from := to
            } from {
                from := sub(from, 1)
            } {
                let word := mload(add(gates, shl(5, sub(from, 1))))
                // A LATCH is a source, and needs no code.
                if gt(shr(READER, word), 0) {
                    if iszero(and(word, shl(48, LATCH))) {
                        if iszero(most) {
                            break
                        }
                        most := sub(most, 1)
                        mark(add(signals, shl(5, and(shr(24, word), SIGNAL_MASK))), unit)
                        mark(add(signals, shl(5, and(word, SIGNAL_MASK))), unit)
                        if xor(shr(READER, word), unit) {
                            mstore(add(add(exports, 32), mload(exports)), shl(240, sub(from, 1)))
                            mstore(exports, add(mload(exports), 2))
                        }
                    }
                }
            }
        }
    }
}
