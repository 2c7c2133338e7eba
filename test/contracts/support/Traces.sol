// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Circuit, Circuits} from "./Circuits.sol";
import {Random} from "./Random.sol";

// The last tick's inputs, which a circuit for jobs copies to its finish, abort and pay pins.
uint256 constant FINISH = 1;
uint256 constant ABORT = 2;
uint256 constant PAY_FULL = 4;
uint256 constant PAY_PARTIAL = 8;

/// @notice A session as one row for each tick. From bit 0, a row holds inputs, the state after the tick, and outputs.
struct Trace {
    Circuit circuit;
    uint256[] rows;
}

/// @title Records, encodes and hashes traces bit by bit, sharing nothing with the contracts
library Traces {
    /// @notice An honest session of random observations. Its first four inputs are zero until they are `ending`.
    function record(
        Circuit memory circuit,
        Random memory random,
        uint256 ticks,
        uint256 ending
    ) internal pure returns (Trace memory trace) {
        trace = Trace(circuit, new uint256[](ticks));
        for (uint256 tick; tick < ticks; ++tick) trace.rows[tick] = random.word() << 4;
        trace.rows[ticks - 1] |= ending;
        replay(trace, 0);
    }

    /// @notice Makes every tick from `start` follow from its inputs and the tick before.
    function replay(Trace memory trace, uint256 start) internal pure {
        for (uint256 tick = start; tick < trace.rows.length; ++tick) trace.rows[tick] = rightRow(trace, tick);
    }

    function isWrong(Trace memory trace, uint256 tick) internal pure returns (bool) {
        return trace.rows[tick] != rightRow(trace, tick);
    }

    function rightRow(Trace memory trace, uint256 tick) internal pure returns (uint256 row) {
        uint256 free = _freeMemory();
        Circuit memory circuit = trace.circuit;
        uint256[] memory inputs = _split(trace.rows[tick], circuit.nIn);
        uint256[] memory state = _split(_stateBefore(trace, tick), circuit.nState);
        (uint256[] memory newState, uint256[] memory outputs) = Circuits.step(circuit, state, inputs);
        row = _join(inputs) | (_join(newState) << circuit.nIn) | (_join(outputs) << firstOutput(trace));
        assembly ("memory-safe") {
            mstore(0x40, free) // The longest sessions would otherwise pay more for memory than a test has gas.
        }
    }

    function flip(Trace memory trace, uint256 tick, uint256 wire) internal pure returns (Trace memory) {
        trace.rows[tick] ^= 1 << wire;
        return trace;
    }

    function firstOutput(Trace memory trace) internal pure returns (uint256) {
        return trace.circuit.nIn + trace.circuit.nState;
    }

    function wires(Trace memory trace) internal pure returns (uint256) {
        return firstOutput(trace) + trace.circuit.nOut;
    }

    function asClaim(Trace memory trace) internal pure returns (bytes memory) {
        return _encode(trace, wires(trace));
    }

    function asProof(Trace memory trace) internal pure returns (bytes memory) {
        return _encode(trace, firstOutput(trace));
    }

    /// @notice The short form of the first `count` columns, whether or not it is shorter.
    function asShort(Trace memory trace, uint256 count) internal pure returns (bytes memory pages) {
        bytes memory before;
        for (uint256 i; i < _pages(trace); ++i) {
            bytes memory columns = _columns(trace.rows, i, count);
            if (i == 0 || trace.rows.length < 256 * (i + 1)) before = new bytes(columns.length);
            pages = bytes.concat(pages, _changes(before, columns, columns.length / count));
            before = columns;
        }
    }

    /// @notice A page as a challenge's two lists, whether or not they are shorter.
    function shortPage(Trace memory trace, uint256 index) internal pure returns (bytes memory) {
        bytes memory given = _columns(trace.rows, index, firstOutput(trace));
        uint256 width = given.length / firstOutput(trace);
        uint256[] memory claimed = new uint256[](trace.rows.length);
        uint256[] memory right = new uint256[](trace.rows.length);
        for (uint256 tick = 256 * index; tick < 256 * (index + 1) && tick < right.length; ++tick) {
            claimed[tick] = trace.rows[tick] >> firstOutput(trace);
            right[tick] = rightRow(trace, tick) >> firstOutput(trace);
        }
        uint256 nOut = trace.circuit.nOut;
        bytes memory outputs = _changes(_columns(right, index, nOut), _columns(claimed, index, nOut), width);
        return bytes.concat(_changes(new bytes(given.length), given, width), outputs);
    }

    function page(Trace memory trace, uint256 index) internal pure returns (bytes memory) {
        return _columns(trace.rows, index, wires(trace));
    }

    function carry(Trace memory trace, uint256 index) internal pure returns (bytes memory bits) {
        bits = new bytes(trace.circuit.nState);
        uint256 state = _stateBefore(trace, 256 * index);
        for (uint256 i; i < bits.length; ++i) bits[i] = bytes1(uint8((state >> i) & 1));
    }

    function hash(Trace memory trace) internal pure returns (bytes32) {
        return keccak256(abi.encode(trace.rows.length, _node(trace, 0, _pages(trace))));
    }

    /// @notice The siblings of a page, from the leaves up.
    function path(Trace memory trace, uint256 index) internal pure returns (bytes32[] memory siblings) {
        bytes32[8] memory found;
        uint256 count;
        for (uint256 span = 1; span < _pages(trace); span *= 2) {
            uint256 start = ((index / span) ^ 1) * span;
            if (start < _pages(trace)) found[count++] = _node(trace, start, span);
        }
        siblings = new bytes32[](count);
        for (uint256 i; i < count; ++i) siblings[i] = found[i];
    }

    /// @dev The root over up to `count` pages from `start`. Its left half is the largest power of two below their number.
    function _node(Trace memory trace, uint256 start, uint256 count) private pure returns (bytes32) {
        if (start + count > _pages(trace)) count = _pages(trace) - start;
        if (count == 1)
            return keccak256(abi.encode(start, keccak256(carry(trace, start)), keccak256(page(trace, start))));
        uint256 half = 1;
        while (2 * half < count) half *= 2;
        (bytes32 a, bytes32 b) = (_node(trace, start, half), _node(trace, start + half, count - half));
        return keccak256(a < b ? abi.encode(a, b) : abi.encode(b, a));
    }

    function _encode(Trace memory trace, uint256 count) private pure returns (bytes memory pages) {
        for (uint256 i; i < _pages(trace); ++i) pages = bytes.concat(pages, _columns(trace.rows, i, count));
    }

    function _changes(
        bytes memory before,
        bytes memory columns,
        uint256 width
    ) private pure returns (bytes memory list) {
        uint16 count;
        for (uint256 wire; wire * width < columns.length; ++wire) {
            bytes memory column = new bytes(width);
            bool changed;
            for (uint256 i; i < width; ++i) {
                column[i] = columns[wire * width + i];
                if (column[i] != before[wire * width + i]) changed = true;
            }
            if (changed) (list, count) = (abi.encodePacked(list, uint16(wire), column), count + 1);
        }
        return abi.encodePacked(count, list);
    }

    function _columns(uint256[] memory rows, uint256 index, uint256 count) private pure returns (bytes memory columns) {
        unchecked {
            uint256 start = 256 * index;
            uint256 ticks = rows.length - start < 256 ? rows.length - start : 256;
            uint256 width = (ticks + 7) / 8;
            columns = new bytes(count * width);
            for (uint256 wire; wire < count; ++wire) {
                uint256 column;
                for (uint256 i; i < ticks; ++i) column |= ((rows[start + i] >> wire) & 1) << (255 - i);
                for (uint256 i; i < width; ++i) columns[wire * width + i] = bytes32(column)[i];
            }
        }
    }

    function _pages(Trace memory trace) private pure returns (uint256) {
        return (trace.rows.length + 255) / 256;
    }

    function _stateBefore(Trace memory trace, uint256 tick) private pure returns (uint256) {
        return tick == 0 ? 0 : trace.rows[tick - 1] >> trace.circuit.nIn;
    }

    function _split(uint256 bits, uint256 count) private pure returns (uint256[] memory pins) {
        pins = new uint256[](count);
        for (uint256 i; i < count; ++i) pins[i] = (bits >> i) & 1;
    }

    function _join(uint256[] memory pins) private pure returns (uint256 bits) {
        for (uint256 i; i < pins.length; ++i) bits |= (pins[i] & 1) << i;
    }

    function _freeMemory() private pure returns (uint256 free) {
        assembly ("memory-safe") {
            free := mload(0x40)
        }
    }
}
