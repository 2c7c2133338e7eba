// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Hashes} from "@openzeppelin/contracts/utils/cryptography/Hashes.sol";
import {MerkleProof} from "@openzeppelin/contracts/utils/cryptography/MerkleProof.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {EndingPins, ITraceErrors, NO_PIN, Tablet} from "../interfaces/IRegistry.sol";
import {Columns} from "./Columns.sol";
import {Programs} from "./Programs.sol";

/// @notice One page of a trace, and what is needed to go on to the next.
struct Page {
    address program;
    uint256 nIn;
    uint256 nState;
    /// @dev Inputs, state bits and outputs together.
    uint256 wires;
    /// @dev How many columns the caller supplies: all of them, or all but the outputs.
    uint256 given;
    uint256 index;
    /// @dev The bytes in each column of this page, and the mask of the lanes that hold a tick.
    uint256 width;
    uint256 lanes;
    /// @dev Where the columns are in memory, and where those of the outputs start.
    uint256 columns;
    uint256 outputs;
    /// @dev Memory with the state before the page's first tick, one byte of 0 or 1 for each bit.
    uint256 carry;
    /// @dev Memory with one word for each source, and then for each result.
    uint256 scratch;
    /// @dev Memory with one word for each page.
    uint256 leaves;
    /// @dev How many bytes of the trace have been read.
    uint256 read;
}

/// @title Reads, checks and hashes traces, 256 ticks at a time
/// @dev A page has a column for each input, each bit of the state after the tick, and each output, in that order.
/// Tick 0 of a page is the top bit of a column's first byte. Columns have 32 bytes, and as few as will do in the last
/// page. A trace comes in full, or in a short form that is told by its being shorter: a list of columns for each
/// page. A column that is left out is as in the page before, but zero
/// in the first page and in one of under 256 ticks. Hashes are of full pages, so they are the same for both forms.
library Pages {
    uint256 private constant TICKS = 256;
    /// @dev The three limits keep a proof or claim within the gas cap, a challenge within half of it, and each within a
    /// transaction pool's 128 KiB.
    uint256 private constant MAX_PAGES = 64;
    uint256 private constant MAX_TRACE_BYTES = 120 * 1024;
    uint256 private constant MAX_GATES_TIMES_PAGES = 128_000;

    /// @notice The longest trace that is admitted for a tablet. It is at least 32 ticks.
    function maxTicks(Tablet memory tablet) internal pure returns (uint256) {
        unchecked {
            uint256 pages = Math.min(MAX_PAGES, MAX_GATES_TIMES_PAGES / tablet.gateCount);
            uint256 wires = uint256(tablet.nIn) + tablet.nState + tablet.nOut;
            // A challenge also has a byte for each state bit.
            return Math.min(TICKS * pages, 8 * ((MAX_TRACE_BYTES - tablet.nState) / wires));
        }
    }

    /// @notice Checks a session's encoding and ending, and in a proof every tick. What passes as a claim can be at fault
    /// only in a tick's results.
    /// @param pins Must be outputs of the tablet.
    /// @param isProof Whether the trace comes without its outputs, which are then recomputed.
    /// @return traceHash The hash that verdicts sign.
    /// @return pay The last tick's pay pins, also if it aborts.
    function admit(
        Tablet memory tablet,
        EndingPins memory pins,
        uint256 ticks,
        bytes calldata trace,
        bool isProof
    ) internal view returns (bytes32 traceHash, uint8 pay, bool aborted) {
        unchecked {
            Page memory page;
            _begin(page, tablet, ticks, !isProof);
            uint256 lastLane;
            do {
                _load(page, ticks, trace);
                uint256 wrong = isProof ? _wrongTicks(page) : 0;
                if (wrong != 0) revert ITraceErrors.WrongTick(_firstTick(page, wrong));
                (uint256 finish, uint256 abort) = (_output(page, pins.finish), _output(page, pins.abort));
                if (_isLast(page, ticks)) lastLane = _laneOf(ticks - 1);
                // The session ends on its last tick, on no other, and in one way.
                require(finish | abort == lastLane && finish & abort == 0, ITraceErrors.BadEnding());
                aborted = abort != 0;
            } while (_next(page, ticks));

            if (_output(page, pins.payHigh) & lastLane != 0) pay = 2;
            if (pins.payLow != NO_PIN && _output(page, pins.payLow) & lastLane != 0) pay |= 1;
            traceHash = _traceHash(page, ticks);
        }
    }

    /// @notice Replays a trace that has its outputs.
    /// @return firstWrongTick The first tick that is wrong, or `ticks`.
    function check(
        Tablet memory tablet,
        uint256 ticks,
        bytes calldata trace
    ) internal view returns (uint256 firstWrongTick, bytes32 traceHash) {
        Page memory page;
        _begin(page, tablet, ticks, true);
        firstWrongTick = ticks;
        do {
            _load(page, ticks, trace);
            uint256 wrong = _wrongTicks(page);
            if (wrong != 0) firstWrongTick = Math.min(firstWrongTick, _firstTick(page, wrong));
        } while (_next(page, ticks));
        traceHash = _traceHash(page, ticks);
    }

    /// @notice Replays one page on its own.
    /// @param columns The page in full, or shorter as two lists: the input and state columns that are not zero, and
    /// the output columns, numbered from 0, that are not what the tablet gives.
    /// @param tick Must be below `ticks`.
    /// @return traceHash Of the trace that has this page and carry at the end of this Merkle path.
    /// @return wrong Whether `tick` is wrong. It means nothing until `traceHash` has been compared.
    function examine(
        Tablet memory tablet,
        uint256 ticks,
        uint256 tick,
        bytes calldata columns,
        bytes calldata carry,
        bytes32[] calldata path
    ) internal view returns (bytes32 traceHash, bool wrong) {
        unchecked {
            Page memory page;
            _allocate(page, tablet, ticks, true);
            page.index = tick / TICKS;
            _measure(page, ticks);
            (uint256 to, uint256 nState) = (page.carry, page.nState);
            assembly ("memory-safe") {
                calldatacopy(to, carry.offset, nState) // A carry of another length gives another hash.
            }
            uint256 lanes;
            if (columns.length == page.wires * page.width) {
                _copyIn(page, columns, 0);
                lanes = _wrongTicks(page);
            } else lanes = _wrongTicksOfShort(page, columns);
            wrong = lanes & _laneOf(tick) != 0;
            traceHash = _seal(ticks, MerkleProof.processProofCalldata(path, _leaf(page, keccak256(carry))));
        }
    }

    /// @dev Before the first page of a trace, which starts from the zero state.
    function _begin(Page memory page, Tablet memory tablet, uint256 ticks, bool withOutputs) private pure {
        uint256 most = maxTicks(tablet);
        require(ticks != 0 && ticks <= most, ITraceErrors.TickCountOutOfRange(most));
        _allocate(page, tablet, ticks, withOutputs);
        Columns.clear(page.carry, page.nState);
    }

    /// @dev The page's memory is not cleared.
    function _allocate(Page memory page, Tablet memory tablet, uint256 ticks, bool withOutputs) private pure {
        unchecked {
            (uint256 nIn, uint256 nState, uint256 nOut) = (tablet.nIn, tablet.nState, tablet.nOut);
            (page.program, page.nIn, page.nState, page.wires) = (tablet.program, nIn, nState, nIn + nState + nOut);
            page.given = nIn + nState + (withOutputs ? nOut : 0);
            uint256 free;
            assembly ("memory-safe") {
                free := mload(0x40)
            }
            page.leaves = free;
            page.carry = free += 32 * (ticks / TICKS + 1);
            page.columns = free += nState + Columns.SLACK;
            page.scratch = free += (nIn + nState + nOut) * (ticks < TICKS ? (ticks + 7) / 8 : 32) + Columns.SLACK;
            free += 32 * (nState + (nIn > nOut ? nIn : nOut)) + Columns.SLACK;
            assembly ("memory-safe") {
                mstore(0x40, and(add(free, 31), not(31)))
            }
        }
    }

    function _measure(Page memory page, uint256 ticks) private pure {
        unchecked {
            uint256 count = Math.min(TICKS, ticks - TICKS * page.index);
            (page.width, page.lanes) = ((count + 7) / 8, ~(type(uint256).max >> count));
            page.outputs = page.columns + (page.nIn + page.nState) * page.width;
        }
    }

    /// @dev Loads the page at `page.index` from a trace in either form.
    function _load(Page memory page, uint256 ticks, bytes calldata trace) private pure {
        unchecked {
            _measure(page, ticks);
            (uint256 start, uint256 full) = (page.read, page.given * ((ticks + 7) / 8));
            if (trace.length == full) {
                page.read = start + page.given * page.width;
                return _copyIn(page, trace, start);
            }

            if (start == 0 || page.lanes != type(uint256).max) Columns.clear(page.columns, page.given * page.width);
            uint256 end = Columns.listEnd(trace, start, page.width);
            bool fits = _isLast(page, ticks) ? end == trace.length : end < trace.length;
            require(fits && trace.length < full, ITraceErrors.WrongTraceLength(full));
            page.read = end;
            Columns.replace(page.columns, page.given, page.width, trace[start + 2:end]);
            _checkPadding(page);
        }
    }

    /// @dev Loads a challenge's two lists. Its padding needs no check, since the page must hash to an admitted one.
    function _wrongTicksOfShort(Page memory page, bytes calldata lists) private view returns (uint256 wrong) {
        unchecked {
            (uint256 width, uint256 given) = (page.width, page.nIn + page.nState);
            (uint256 split, uint256 full) = (Columns.listEnd(lists, 0, width), page.wires * width);
            require(
                Columns.listEnd(lists, split, width) == lists.length && lists.length < full,
                ITraceErrors.WrongTraceLength(full)
            );
            page.given = given;
            Columns.clear(page.columns, given * width);
            Columns.replace(page.columns, given, width, lists[2:split]);
            wrong = _wrongTicks(page);

            (uint256 outputs, bytes calldata entries) = (page.outputs, lists[split + 2:]);
            Columns.replace(outputs, page.wires - given, width, entries);
            // Only after all are in place, since a later entry may undo an earlier one.
            wrong |= Columns.differencesAt(page.scratch + 32 * page.nState, outputs, width, entries);
        }
    }

    function _copyIn(Page memory page, bytes calldata pages, uint256 start) private pure {
        (uint256 to, uint256 count, uint256 width) = (page.columns, page.given, page.width);
        assembly ("memory-safe") {
            calldatacopy(to, add(pages.offset, start), mul(count, width))
        }
        _checkPadding(page);
    }

    function _checkPadding(Page memory page) private pure {
        if (page.lanes == type(uint256).max) return;
        require(Columns.isPadded(page.columns, page.given, page.width, page.lanes), ITraceErrors.PaddingNotZero());
    }

    /// @dev The one predicate behind proofs and challenges: the lanes whose tick does not follow from the tick before.
    /// If the trace came without outputs, it writes the right ones into the page.
    function _wrongTicks(Page memory page) private view returns (uint256 wrong) {
        unchecked {
            (uint256 words, uint256 width, uint256 nIn) = (page.scratch, page.width, page.nIn);
            uint256 states = page.columns + nIn * width;
            Columns.spread(words, page.columns, nIn, width);
            // The first page starts from the zero state, and most sessions have no other.
            if (page.index == 0) Columns.spreadFromZero(words + 32 * nIn, states, page.nState, width);
            else Columns.spreadDelayed(words + 32 * nIn, states, page.nState, width, page.carry);
            Programs.stepLanes(page.program, words, nIn + page.nState, page.wires - nIn);

            uint256 given = page.given - nIn;
            wrong = Columns.differences(words, states, given, width) & page.lanes;
            Columns.narrow(states + given * width, words + 32 * given, page.wires - page.given, width, page.lanes);
        }
    }

    /// @dev Commits to this page, and says whether there is another.
    function _next(Page memory page, uint256 ticks) private pure returns (bool) {
        unchecked {
            bytes32 leaf = _leaf(page, Columns.hash(page.carry, page.nState));
            uint256 to = page.leaves + 32 * page.index;
            assembly ("memory-safe") {
                mstore(to, leaf)
            }
            if (_isLast(page, ticks)) return false;
            // The carry comes from the trace itself. If the worker supplied it, each page could reset the fuses.
            Columns.lastLanes(page.carry, page.columns + 32 * page.nIn, page.nState);
            ++page.index;
            return true;
        }
    }

    /// @dev Once `_next` has returned false: the hash of the trace's length and the Merkle root of its pages.
    function _traceHash(Page memory page, uint256 ticks) private pure returns (bytes32) {
        (uint256 leaves, uint256 last) = (page.leaves, page.index);
        bytes32 root;
        assembly ("memory-safe") {
            let end := add(leaves, shl(5, add(last, 1)))
            for {
                let span := 32
            } lt(add(leaves, span), end) {
                span := add(span, span)
            } {
                for {
                    let node := leaves
                } lt(add(node, span), end) {
                    node := add(node, add(span, span))
                } {
                    let side := shl(5, gt(mload(node), mload(add(node, span)))) // The lower child comes first.
                    mstore(side, mload(node))
                    mstore(xor(side, 32), mload(add(node, span)))
                    mstore(node, keccak256(0, 64))
                }
            }
            root := mload(leaves)
        }
        return _seal(ticks, root);
    }

    /// @dev Hashes 96 bytes where a node hashes 64, so neither can pass for the other.
    function _leaf(Page memory page, bytes32 carryHash) private pure returns (bytes32 leaf) {
        unchecked {
            (uint256 index, bytes32 columnsHash) = (page.index, Columns.hash(page.columns, page.wires * page.width));
            assembly ("memory-safe") {
                let free := mload(0x40)
                mstore(free, index)
                mstore(add(free, 32), carryHash)
                mstore(add(free, 64), columnsHash)
                leaf := keccak256(free, 96)
            }
        }
    }

    function _seal(uint256 ticks, bytes32 root) private pure returns (bytes32) {
        return Hashes.efficientKeccak256(bytes32(ticks), root);
    }

    /// @dev The lanes in which an output is set.
    function _output(Page memory page, uint256 pin) private pure returns (uint256 word) {
        unchecked {
            uint256 column = page.outputs + pin * page.width;
            assembly ("memory-safe") {
                word := mload(column)
            }
            return word & page.lanes;
        }
    }

    function _isLast(Page memory page, uint256 ticks) private pure returns (bool) {
        unchecked {
            return TICKS * (page.index + 1) >= ticks;
        }
    }

    /// @dev The lane of a tick, within its page.
    function _laneOf(uint256 tick) private pure returns (uint256) {
        return (1 << 255) >> (tick % TICKS);
    }

    /// @dev The first tick in a mask of this page's lanes.
    function _firstTick(Page memory page, uint256 mask) private pure returns (uint256) {
        return TICKS * page.index + Math.clz(mask);
    }
}
