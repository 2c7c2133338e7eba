// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Emit} from "./Emit.sol";
import {CHEAP, DEPTH, FIELD, Graph, INVERTS, KEPT, LEFT, LOAD, RIGHT, SHARED, SLOT, STORED, USES} from "./Graph.sol";
import {AND, DUP1, MLOAD, MSTORE, NOT, PUSH0, PUSH2, PUSH3} from "./Opcodes.sol";

/// @title Compiles the gates of a graph
/// @dev Each result, and each gate whose expression has grown too deep, gets a statement:
///
///     expression  PUSH slot  MSTORE
///
/// Every other gate is computed where it is first read. An expression is one of
///
///     PUSH slot  MLOAD  [NOT]                       a stored node; CALLDATALOAD for the sources of a part
///     expression  expression  AND  [keep]  [NOT]    a gate
///     expression  expression  OR  [keep]  [NOT]     its inverse, from the inverses of its operands
///
/// where `keep` is `DUP1  PUSH slot  MSTORE`, for a gate that is read again. These act on whole words, so the 256 bit
/// positions never affect each other. The graph is trusted, and is used up.
library Gates {
    /// @dev Bounds the stack of both the compiler and the compiled code.
    uint256 private constant MAX_DEPTH = 56;
    /// @dev Scratch memory: the last node whose slot is free again. Each links to the one before by `LEFT`.
    uint256 private constant FREED = 0;
    /// @dev Scratch memory: the first slot that was never used.
    uint256 private constant IMAGE_SIZE = 32;
    /// @dev Marks the literal of a result whose gate is computed straight into its slot.
    uint256 private constant IN_PLACE = 1 << 24;

    /// @notice The statements. They leave the stack as they found it.
    function compile(Graph memory graph) internal pure returns (bytes memory) {
        _placeResults(graph);
        (bytes memory code, uint256 ptr) = Emit.start();
        uint256 imageSize = graph.imageSize;
        assembly ("memory-safe") {
            mstore(FREED, 0)
            mstore(IMAGE_SIZE, imageSize)
        }
        return Emit.finish(code, _statements(ptr, graph.from, graph.to, graph.results, graph.end));
    }

    /// @dev A gate takes the slot and polarity of the first result that names it. Other results are copies.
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
                if and(gt(and(word, shl(LEFT, FIELD)), 0), iszero(and(word, KEPT))) {
                    word := or(or(word, or(KEPT, SHARED)), shl(SLOT, sub(result, results)))
                    mstore(node, or(word, shl(add(CHEAP, and(literal, 1)), 1)))
                    mstore(result, or(literal, IN_PLACE))
                }
            }
        }
    }

    // solhint-disable-next-line function-max-lines
    function _statements(
        uint256 ptr,
        uint256 node,
        uint256 lastNode,
        uint256 results,
        uint256 end
    ) private pure returns (uint256) {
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

            // Appends code that moves the top of the stack to the node's slot.
            function store(from, self) -> to {
                let word := mload(self)
                if iszero(and(word, KEPT)) {
                    // A slot that nothing will read again, or else a new one: memory costs more the larger it grows.
                    let slot := shl(SLOT, mload(IMAGE_SIZE))
                    switch mload(FREED)
                    case 0 {
                        mstore(IMAGE_SIZE, add(mload(IMAGE_SIZE), 32))
                    }
                    default {
                        slot := mload(mload(FREED))
                        mstore(FREED, and(shr(LEFT, slot), FIELD))
                    }
                    word := or(word, and(slot, shl(SLOT, FIELD)))
                }
                mstore(self, or(and(word, not(shl(DEPTH, 0xff))), or(STORED, shl(LOAD, MLOAD))))
                to := access(from, word, MSTORE)
            }

            // Appends code that leaves a gate on the stack, or its inverse. `CHEAP` must allow that polarity.
            function gate(from, word, inverted) -> to {
                inverted := and(xor(inverted, shr(INVERTS, word)), 1)
                to := expression(from, xor(shr(LEFT, word), inverted))
                to := expression(to, xor(shr(RIGHT, word), inverted))
                mstore(to, shl(240, or(shl(8, add(AND, inverted)), NOT))) // OR follows AND.
                to := add(add(to, 1), and(shr(INVERTS, word), 1))
            }

            // Appends code that leaves a literal on the stack. Bits past the literal's field are ignored.
            function expression(from, literal) -> to {
                let self := and(literal, sub(FIELD, 1))
                let word := mload(self)
                let needsNot := and(shr(add(CHEAP, and(literal, 1)), not(word)), 1)
                switch and(word, STORED)
                case 0 {
                    to := gate(from, word, xor(literal, needsNot))
                    if and(word, SHARED) {
                        mstore(self, sub(word, shl(USES, 1)))
                        mstore8(to, DUP1)
                        to := store(add(to, 1), self)
                    }
                }
                default {
                    to := access(from, word, and(shr(LOAD, word), 0xff))
                    word := sub(word, shl(USES, 1))
                    if iszero(and(word, or(shl(USES, FIELD), KEPT))) {
                        word := or(and(word, shl(SLOT, FIELD)), shl(LEFT, mload(FREED)))
                        mstore(FREED, self)
                    }
                    mstore(self, word)
                }
                mstore8(to, NOT) // Overwritten unless it is needed.
                to := add(to, needsNot)
            }

            function statement(from, self) -> to {
                to := store(gate(from, mload(self), shr(add(CHEAP, 1), mload(self))), self)
            }

            // The depth of a literal's expression, and in two low bits whether the literal and its inverse are cheap.
            function operand(literal) -> depth, cheap {
                let word := mload(and(literal, sub(FIELD, 1)))
                depth := and(shr(DEPTH, word), 0xff)
                cheap := shr(and(literal, 1), mul(and(shr(CHEAP, word), 3), 5)) // Times 5 repeats the two bits.
            }

            // Decides each gate's polarity, and whether it is shared.
            for {} lt(node, lastNode) {
                node := add(node, 32)
            } {
                let word := mload(node)
                // Skips state bits and folded gates, which have no operand, and dead gates.
                if iszero(mul(and(word, shl(LEFT, FIELD)), and(shr(USES, word), FIELD))) {
                    continue
                }
                let depth, cheap := operand(shr(LEFT, word))
                {
                    let rightDepth, rightCheap := operand(shr(RIGHT, word))
                    depth := add(xor(depth, mul(xor(depth, rightDepth), gt(rightDepth, depth))), 1) // The greater.
                    cheap := and(and(cheap, rightCheap), 3)
                }
                // If the operands disagree, one NOT is needed whichever polarity is wanted.
                cheap := or(cheap, mul(iszero(cheap), 3))
                switch and(word, KEPT)
                case 0 {
                    let shared := or(gt(shr(USES, word), 1), eq(depth, MAX_DEPTH))
                    cheap := sub(cheap, and(shared, eq(cheap, 3)))
                    word := or(word, or(shl(CHEAP, cheap), mul(shared, SHARED)))
                }
                default {
                    word := or(word, shl(INVERTS, iszero(and(cheap, shr(CHEAP, word)))))
                }
                mstore(node, or(word, shl(DEPTH, depth)))
                if eq(depth, MAX_DEPTH) {
                    ptr := statement(ptr, node)
                }
            }

            for {
                let result := results
            } lt(result, end) {
                result := add(result, 32)
            } {
                let literal := mload(result)
                node := and(literal, sub(FIELD, 1))
                if and(literal, IN_PLACE) {
                    if iszero(and(mload(node), STORED)) {
                        ptr := statement(ptr, node)
                    }
                    continue
                }
                switch mload(node)
                case 0 {
                    mstore(ptr, shl(240, or(shl(8, PUSH0), NOT))) // A constant.
                    ptr := add(add(ptr, 1), and(literal, 1))
                }
                default {
                    ptr := expression(ptr, literal)
                }
                ptr := access(ptr, shl(SLOT, sub(result, results)), MSTORE)
            }
        }
        return ptr;
    }
}
