// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Hashes} from "@openzeppelin/contracts/utils/cryptography/Hashes.sol";
import {MerkleProof} from "@openzeppelin/contracts/utils/cryptography/MerkleProof.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {ITraceErrors, Tablet} from "../interfaces/IRegistry.sol";
import {Programs} from "./Programs.sol";

/// @notice One page of a trace, and what is needed to go on to the next.
struct Page {
    address program;
    uint256 nIn;
    uint256 nState;
    /// @dev Inputs, state bits and outputs together.
    uint256 wires;
    /// @dev Of the whole trace.
    uint256 ticks;
    /// @dev How many columns the caller supplies: all of them, or all but the outputs.
    uint256 given;
    uint256 index;
    /// @dev The bytes in each column of this page, and the mask of the lanes that hold a tick.
    uint256 width;
    uint256 lanes;
    /// @dev Where the columns are in memory, and where those of the outputs start.
    uint256 columns;
    uint256 outputs;
    /// @dev The state before the page's first tick, one byte of 0 or 1 for each bit.
    bytes carry;
    /// @dev Memory with one word for each source, and then for each result.
    uint256 scratch;
    bytes32[] leaves;
}

/// @title Reads, checks and hashes traces, 256 ticks at a time
/// @dev A page has a column for each input, each bit of the state after the tick, and each output, in that order.
/// Tick 0 of a page is the top bit of a column's first byte. Columns have 32 bytes, and as few as will do in the last
/// page. A word loaded from a short column ends in its neighbours, so every use of one is masked with `lanes`.
library Pages {
    uint256 internal constant TICKS = 256;
    /// @dev The three limits keep a proof, claim or challenge within the gas cap and a transaction pool's 128 KiB.
    uint256 private constant MAX_PAGES = 64;
    uint256 private constant MAX_TRACE_BYTES = 120 * 1024;
    uint256 private constant MAX_GATES_TIMES_PAGES = 128_000;

    /// @notice The longest trace that is admitted for a tablet. It is at least 56 ticks.
    function maxTicks(Tablet memory tablet) internal pure returns (uint256) {
        unchecked {
            uint256 pages = Math.min(MAX_PAGES, MAX_GATES_TIMES_PAGES / tablet.gateCount);
            return Math.min(TICKS * pages, 8 * (MAX_TRACE_BYTES / _wires(tablet)));
        }
    }

    /// @notice Checks the size of a trace and loads its first page, which starts from the zero state.
    function first(
        Tablet memory tablet,
        uint256 ticks,
        bytes calldata trace,
        bool withOutputs
    ) internal pure returns (Page memory page) {
        uint256 most = maxTicks(tablet);
        require(ticks != 0 && ticks <= most, ITraceErrors.TickCountOutOfRange(most));
        unchecked {
            _allocate(page, tablet, ticks, withOutputs);
            uint256 length = page.given * ((ticks + 7) / 8);
            require(trace.length == length, ITraceErrors.WrongTraceLength(length));
            page.carry = new bytes(tablet.nState);
            page.leaves = new bytes32[]((ticks + TICKS - 1) / TICKS);
        }
        _load(page, trace, 0);
    }

    /// @notice Commits to this page and loads the next, if there is one.
    /// @dev In a trace without outputs, `wrongTicks` must have filled them in.
    function next(Page memory page, bytes calldata trace) internal pure returns (bool) {
        page.leaves[page.index] = _leaf(page);
        if (isLast(page)) return false;
        // The carry comes from the trace itself. If the worker supplied it, each page could reset the fuses.
        (uint256 column, bytes memory carry) = (_column(page, page.nIn), page.carry);
        assembly ("memory-safe") {
            let end := add(add(carry, 32), mload(carry))
            for {
                let to := add(carry, 32)
            } lt(to, end) {
                to := add(to, 1)
            } {
                mstore8(to, and(mload(column), 1)) // Only the last page is short, so tick 255 is the lowest bit.
                column := add(column, 32)
            }
        }
        unchecked {
            _load(page, trace, 32 * page.given * ++page.index);
        }
        return true;
    }

    /// @notice The hash of the trace, once `next` has returned false: its length, and the Merkle root of its pages.
    function traceHash(Page memory page) internal pure returns (bytes32) {
        bytes32[] memory nodes = page.leaves;
        unchecked {
            for (uint256 span = 1; span < nodes.length; span *= 2) {
                for (uint256 i; i + span < nodes.length; i += 2 * span) {
                    nodes[i] = Hashes.commutativeKeccak256(nodes[i], nodes[i + span]);
                }
            }
        }
        return _seal(page.ticks, nodes[0]);
    }

    /// @notice Loads the page of `tick` on its own. Nothing about it is known until `traceHashBy` has been compared.
    function single(
        Tablet memory tablet,
        uint256 ticks,
        uint256 tick,
        bytes calldata columns,
        bytes calldata carry
    ) internal pure returns (Page memory page) {
        _allocate(page, tablet, ticks, true);
        page.index = tick / TICKS;
        page.carry = carry;
        uint256 length = page.wires * ((Math.min(TICKS, ticks - TICKS * page.index) + 7) / 8);
        require(columns.length == length, ITraceErrors.WrongTraceLength(length));
        _load(page, columns, 0);
    }

    /// @notice The hash of the trace that has this page at the end of this Merkle path.
    function traceHashBy(Page memory page, bytes32[] calldata path) internal pure returns (bytes32) {
        return _seal(page.ticks, MerkleProof.processProofCalldata(path, _leaf(page)));
    }

    /// @notice The one predicate behind proofs and challenges: the lanes whose tick does not follow from the tick
    /// before. If the trace came without outputs, it writes the right ones into the page.
    function wrongTicks(Page memory page) internal view returns (uint256 wrong) {
        (uint256 word, uint256 width, uint256 lanes) = (page.scratch, page.width, page.lanes);
        _spread(page);
        unchecked {
            Programs.stepLanes(page.program, word, page.nIn + page.nState, page.wires - page.nIn);
        }

        uint256 column = _column(page, page.nIn);
        (uint256 givenEnd, uint256 end) = (_column(page, page.given), _column(page, page.wires));
        assembly ("memory-safe") {
            for {} lt(column, givenEnd) {
                column := add(column, width)
            } {
                wrong := or(wrong, xor(mload(column), mload(word)))
                word := add(word, 32)
            }
            for {} lt(column, end) {
                column := add(column, width)
            } {
                mstore(column, and(mload(word), lanes)) // The next column overwrites the rest of the word.
                word := add(word, 32)
            }
        }
        return wrong & lanes;
    }

    /// @notice The lanes in which an output is set.
    function output(Page memory page, uint256 pin) internal pure returns (uint256 word) {
        unchecked {
            uint256 column = page.outputs + pin * page.width;
            assembly ("memory-safe") {
                word := mload(column)
            }
            return word & page.lanes;
        }
    }

    function isLast(Page memory page) internal pure returns (bool) {
        unchecked {
            return TICKS * (page.index + 1) >= page.ticks;
        }
    }

    /// @notice The lane of a tick, within its page.
    function laneOf(uint256 tick) internal pure returns (uint256) {
        return (1 << 255) >> (tick % TICKS);
    }

    /// @notice The first tick in a mask of this page's lanes.
    function firstTick(Page memory page, uint256 mask) internal pure returns (uint256) {
        return TICKS * page.index + Math.clz(mask);
    }

    function _allocate(Page memory page, Tablet memory tablet, uint256 ticks, bool withOutputs) private pure {
        unchecked {
            (page.program, page.nIn, page.nState) = (tablet.program, tablet.nIn, tablet.nState);
            page.wires = _wires(tablet);
            page.ticks = ticks;
            page.given = withOutputs ? page.wires : page.nIn + page.nState;
            // One word more, since the last column is also read and written as a whole word.
            page.columns = _reserve((page.wires * Math.min(32, (ticks + 7) / 8) + 63) / 32);
            page.scratch = _reserve(page.nState + Math.max(tablet.nIn, tablet.nOut) + 1);
        }
    }

    /// @dev Memory that is written before it is read, and so need not be cleared.
    function _reserve(uint256 words) private pure returns (uint256 start) {
        assembly ("memory-safe") {
            start := mload(0x40)
            mstore(0x40, add(start, shl(5, words)))
        }
    }

    /// @dev Copies in the page at `offset`, and refuses any bit past its last tick.
    function _load(Page memory page, bytes calldata source, uint256 offset) private pure {
        unchecked {
            uint256 count = Math.min(TICKS, page.ticks - TICKS * page.index);
            uint256 width = (count + 7) / 8;
            page.width = width;
            page.outputs = _column(page, page.nIn + page.nState);
            page.lanes = ~(type(uint256).max >> count);
            bytes calldata columns = source[offset:offset + page.given * width];
            uint256 column = page.columns;
            uint256 padding = ~page.lanes & ~(type(uint256).max >> (8 * width));
            uint256 seen;
            assembly ("memory-safe") {
                let end := add(column, columns.length)
                calldatacopy(column, columns.offset, columns.length)
                mstore(end, 0)
                if padding {
                    // Repeating the mask checks as many columns at once as fit in a word.
                    for {
                        let shift := shl(3, width)
                    } lt(shift, 256) {
                        shift := add(shift, shift)
                    } {
                        padding := or(padding, shr(shift, padding))
                    }
                    for {} lt(column, end) {
                        column := add(column, sub(32, mod(32, width)))
                    } {
                        seen := or(seen, mload(column))
                    }
                }
            }
            require(seen & padding == 0, ITraceErrors.PaddingNotZero());
        }
    }

    /// @dev Fills the scratch words with the inputs of each tick, and the state before it.
    function _spread(Page memory page) private pure {
        unchecked {
            uint256 states = page.scratch + 32 * page.nIn;
            _copyColumns(page.scratch, page.columns, page.nIn, page.width, 0);
            // The state before is the state after, one lane along. The first page starts from zero.
            _copyColumns(states, _column(page, page.nIn), page.nState, page.width, 1);
            if (page.index == 0) return;
            bytes memory carry = page.carry;
            assembly ("memory-safe") {
                for {
                    let end := add(carry, mload(carry))
                } lt(carry, end) {
                    states := add(states, 32)
                } {
                    carry := add(carry, 1) // A load from here ends in the next carried byte.
                    mstore(states, or(mload(states), shl(255, mload(carry))))
                }
            }
        }
    }

    /// @dev Copies two columns at a time, since the loop costs more than the copy. It may write one word too many.
    function _copyColumns(uint256 to, uint256 column, uint256 count, uint256 width, uint256 shift) private pure {
        assembly ("memory-safe") {
            for {
                let end := add(to, shl(5, count))
            } lt(to, end) {
                to := add(to, 64)
            } {
                mstore(to, shr(shift, mload(column)))
                column := add(column, width)
                mstore(add(to, 32), shr(shift, mload(column)))
                column := add(column, width)
            }
        }
    }

    /// @dev Hashes 96 bytes where a node hashes 64, so neither can pass for the other.
    function _leaf(Page memory page) private pure returns (bytes32) {
        (uint256 start, uint256 end) = (page.columns, _column(page, page.wires));
        bytes32 columnsHash;
        assembly ("memory-safe") {
            columnsHash := keccak256(start, sub(end, start))
        }
        return keccak256(abi.encode(page.index, keccak256(page.carry), columnsHash));
    }

    function _seal(uint256 ticks, bytes32 root) private pure returns (bytes32) {
        return Hashes.efficientKeccak256(bytes32(ticks), root);
    }

    /// @dev The address of a column in memory.
    function _column(Page memory page, uint256 wire) private pure returns (uint256) {
        unchecked {
            return page.columns + wire * page.width;
        }
    }

    function _wires(Tablet memory tablet) private pure returns (uint256) {
        unchecked {
            return uint256(tablet.nIn) + tablet.nState + tablet.nOut;
        }
    }
}
