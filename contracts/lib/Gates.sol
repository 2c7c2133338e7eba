// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Emit} from "./Emit.sol";
import {CHEAP, FIELD, Graph, LEFT, RESULT, RIGHT, SIZE, SLOT, STORED, USES} from "./Graph.sol";
import {AND, MLOAD, MSTORE, NOT, PUSH0, PUSH2, PUSH3} from "./Opcodes.sol";

/// @title Compiles the gates of a graph
/// @dev A gate that is a result, is read twice or has grown too large gets a statement:
///
///     expression  PUSH slot  MSTORE
///
/// Every other gate is part of the expression of the one gate that reads it. An expression is one of
///
///     PUSH slot  MLOAD  [NOT]                       a stored node
///     expression  expression  AND  [NOT]            a gate
///     expression  expression  OR  [NOT]             its inverse, from the inverses of its operands
///
/// These act on whole words, so the 256 bit positions never affect each other. The graph is trusted, and is used up.
library Gates {
    using Emit for uint256;

    /// @dev Bounds an expression, and with it the stack of both the compiler and the compiled code.
    uint256 private constant MAX_INLINED = 32;
    /// @dev The word of scratch memory that holds `freed` while a chunk is compiled.
    uint256 private constant FREED = 0;

    /// @param chunkBytes A chunk ends with the statement that reaches this size. No statement has 512 bytes.
    /// @return chunks The statements. Each chunk leaves the stack as it found it, so it can run in any contract.
    /// @return count How many chunks there are.
    /// @return imageSize The memory that they use.
    function compile(
        Graph memory graph,
        uint256 chunkBytes
    ) internal pure returns (bytes[] memory chunks, uint256 count, uint256 imageSize) {
        // No gate or copy takes more than 19 bytes.
        chunks = new bytes[]((19 * (graph.gateCount + graph.nState + graph.nOut)) / chunkBytes + 1);
        imageSize = _placeSources(graph);
        _placeResults(graph);
        uint256 freed;
        uint256 node = graph.records;
        while (true) {
            (bytes memory chunk, uint256 ptr) = Emit.start();
            uint256 limit = ptr + chunkBytes;
            (node, ptr, imageSize, freed) = _statements(node, graph.results, ptr, limit, imageSize, freed);
            (node, ptr) = _copies(graph, node, ptr, limit);
            chunks[count++] = Emit.finish(chunk, ptr);
            if (node == graph.end) return (chunks, count, imageSize);
        }
    }

    /// @return slot The end of the sources' slots.
    function _placeSources(Graph memory graph) private pure returns (uint256 slot) {
        (uint256 node, uint256 records, uint256[] memory latches) = (graph.first + 64, graph.records, graph.latches);
        slot = graph.sources;
        assembly ("memory-safe") {
            for {} lt(node, records) {
                node := add(node, 32)
            } {
                mstore(node, or(mload(node), or(shl(SLOT, slot), or(shl(CHEAP, 1), STORED))))
                slot := add(slot, 32)
            }
            for {
                let last := add(latches, shl(5, mload(latches)))
            } lt(latches, last) {
                slot := add(slot, 32)
            } {
                latches := add(latches, 32)
                node := mload(latches)
                mstore(node, or(mload(node), or(shl(SLOT, slot), or(shl(CHEAP, 1), STORED))))
            }
        }
    }

    /// @dev A gate is computed straight into the slot of the first result that names it. That result's word is
    /// cleared; the others are left for `_copies`.
    function _placeResults(Graph memory graph) private pure {
        (uint256 results, uint256 end) = (graph.results, graph.end);
        assembly ("memory-safe") {
            for {
                let result := results
            } lt(result, end) {
                result := add(result, 32)
            } {
                let literal := mload(result)
                let node := and(literal, not(1))
                let word := mload(node)
                if and(gt(and(word, shl(LEFT, FIELD)), 0), iszero(and(word, RESULT))) {
                    word := or(or(word, RESULT), shl(SLOT, sub(result, results)))
                    mstore(node, or(word, shl(add(CHEAP, and(literal, 1)), 1)))
                    mstore(result, 0)
                }
            }
        }
    }

    /// @dev Fills the slots of results that are constants, sources or repeats, until they end or the chunk is full.
    function _copies(
        Graph memory graph,
        uint256 result,
        uint256 ptr,
        uint256 limit
    ) private pure returns (uint256, uint256) {
        unchecked {
            (uint256 results, uint256 end) = (graph.results, graph.end);
            for (; result < end && ptr < limit; result += 32) {
                uint256 literal = _load(result);
                if (literal == 0) continue;
                uint256 word = _load(literal & ~uint256(1));
                ptr = word == 0 ? ptr.op(PUSH0) : ptr.pushThen((word >> SLOT) & FIELD, MLOAD);
                if (((word >> (CHEAP + 1)) ^ literal) & 1 != 0) ptr = ptr.op(NOT);
                ptr = ptr.pushThen(result - results, MSTORE);
            }
            return (result, ptr);
        }
    }

    function _load(uint256 location) private pure returns (uint256 word) {
        assembly ("memory-safe") {
            word := mload(location)
        }
    }

    /// @dev Compiles gates until they end or the chunk is full, and returns how far it came.
    /// @param freed The last node whose slot is free again. Each links to the one before by `LEFT`.
    function _statements(
        uint256 node,
        uint256 end,
        uint256 ptr,
        uint256 limit,
        uint256 imageSize,
        uint256 freed
    ) private pure returns (uint256, uint256, uint256, uint256) {
        assembly ("memory-safe") {
            // Appends PUSH of the node's slot, and then `opcode`.
            function access(from, word, opcode) -> to {
                let tail := or(and(shr(sub(SLOT, 8), word), shl(8, FIELD)), opcode)
                mstore(from, shl(224, or(shl(24, PUSH2), tail)))
                to := add(from, 4)
                if shr(24, tail) {
                    mstore(from, shl(216, or(shl(32, PUSH3), tail)))
                    to := add(to, 1)
                }
            }

            // Appends code that leaves `literal` on the stack.
            function expression(from, literal) -> to {
                let self := and(literal, not(1))
                let word := mload(self)
                let needsNot := and(shr(add(CHEAP, and(literal, 1)), not(word)), 1)
                switch and(word, STORED)
                case 0 {
                    let inverted := and(xor(literal, needsNot), 1)
                    to := expression(from, xor(and(shr(LEFT, word), FIELD), inverted))
                    to := expression(to, xor(and(shr(RIGHT, word), FIELD), inverted))
                    mstore8(to, add(AND, inverted)) // OR follows AND.
                    to := add(to, 1)
                }
                default {
                    to := access(from, word, MLOAD)
                    word := sub(word, shl(USES, 1))
                    if iszero(and(word, or(shl(USES, FIELD), RESULT))) {
                        word := or(and(word, shl(SLOT, FIELD)), shl(LEFT, mload(FREED)))
                        mstore(FREED, self)
                    }
                    mstore(self, word)
                }
                mstore8(to, NOT) // Overwritten unless it is needed.
                to := add(to, needsNot)
            }

            // The size of a literal's expression, and in two low bits whether the literal and its inverse are cheap.
            function operand(literal) -> size, cheap {
                let word := mload(and(literal, sub(FIELD, 1)))
                size := and(shr(SIZE, word), 0xff)
                cheap := shr(and(literal, 1), mul(and(shr(CHEAP, word), 3), 5)) // Times 5 repeats the two bits.
            }

            mstore(FREED, freed)
            for {} and(lt(node, end), lt(ptr, limit)) {
                node := add(node, 32)
            } {
                let word := mload(node)
                // Skips inputs, state bits and folded gates, which have no operand, and dead gates.
                if iszero(mul(and(word, shl(LEFT, FIELD)), and(shr(USES, word), FIELD))) {
                    continue
                }
                // Which polarity is stored: a result's own, and otherwise a cheap one.
                let inverted := and(shr(add(CHEAP, 1), word), 1)
                {
                    let size, cheap := operand(shr(LEFT, word))
                    let rightSize, rightCheap := operand(shr(RIGHT, word))
                    size := add(add(size, rightSize), 1)
                    cheap := and(and(cheap, rightCheap), 3)
                    // If the operands disagree, one NOT is needed whichever polarity is wanted.
                    cheap := or(cheap, mul(iszero(cheap), 3))
                    mstore(node, or(and(word, sub(shl(SLOT, 1), 1)), or(shl(SIZE, size), shl(CHEAP, cheap))))
                    if iszero(and(word, RESULT)) {
                        if and(eq(shr(USES, word), 1), lt(size, MAX_INLINED)) {
                            continue
                        }
                        inverted := shr(1, cheap)
                    }
                }
                ptr := expression(ptr, or(node, inverted))
                if iszero(and(word, RESULT)) {
                    // A slot that nothing will read again, or else a new one: a small image is cheap to grow and pass on.
                    let slot := shl(SLOT, imageSize)
                    switch mload(FREED)
                    case 0 {
                        imageSize := add(imageSize, 32)
                    }
                    default {
                        slot := mload(mload(FREED))
                        mstore(FREED, and(shr(LEFT, slot), FIELD))
                    }
                    word := or(word, or(and(slot, shl(SLOT, FIELD)), shl(add(CHEAP, inverted), 1)))
                }
                mstore(node, or(word, STORED))
                ptr := access(ptr, word, MSTORE)
            }
            freed := mload(FREED)
        }
        return (node, ptr, imageSize, freed);
    }
}
