// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {CALLDATALOAD, MLOAD} from "./Opcodes.sol";
import {LATCH_BYTES, NAND_BYTES, Plan, Plans, Unit} from "./Plans.sol";

// A node is one word of memory, and is named by its address. A literal is a node's address, plus 1 if it is inverted.
// Signal `s` has node `first + 32 * s`. The node of a NAND is the AND of its operands, so the signal is its inverse.
//
// The word's fields, by their lowest bit:
uint256 constant SIGNAL = 0; // 24 bits: the literal that this signal equals, once inverters and constants are folded
uint256 constant LEFT = 24; // 24 bits: an operand's literal; zero in a node that is no gate
uint256 constant RIGHT = 48; // 24 bits: the other operand
uint256 constant USES = 72; // 24 bits: how many live gates and results have yet to read this node
uint256 constant FIELD = 0xffffff;
// These are set for a source from the start, and for a gate as it is compiled:
uint256 constant SLOT = 96; // 24 bits: where compiled code keeps the node
uint256 constant DEPTH = 120; // 8 bits: how deep its expression is, while it is not stored
uint256 constant LOAD = 128; // 8 bits: the opcode that reads its slot
uint256 constant CHEAP = 136; // 2 bits: whether the node (1), its inverse (2) or both can be had without a NOT
uint256 constant INVERTS = 138; // 1 bit: it is a result whose expression must end in a NOT
uint256 constant SHARED = 1 << 139; // It gets a slot, in the one polarity that `CHEAP` gives.
uint256 constant STORED = 1 << 140; // It is in its slot.
uint256 constant KEPT = 1 << 141; // Its slot is a result's or in calldata, and is never reused.

/// @notice One unit of a netlist as an and-inverter graph. Inputs, state bits and other units' exports are sources.
struct Graph {
    uint256 nIn;
    uint256 nOut;
    uint256 nState;
    /// @dev Where the image has the inputs and then the state: after the results.
    uint256 sources;
    /// @dev The memory that the unit's code needs before it gives any gate a slot.
    uint256 imageSize;
    /// @dev The node of signal 0, which is the literal for false.
    uint256 first;
    /// @dev The nodes of the unit's records.
    uint256 from;
    uint256 to;
    /// @dev After all nodes stands a literal for each of the unit's results. Their slots start at 0.
    uint256 results;
    uint256 end;
    /// @dev The node of each LATCH.
    uint256[] latches;
}

/// @title Reads one unit of a validated netlist into a graph
library Graphs {
    using Plans for bytes;

    function read(bytes calldata netlist, Plan memory plan, uint256 index) internal pure returns (Graph memory graph) {
        unchecked {
            Unit memory unit = plan.units[index];
            (graph.nIn, graph.nOut, graph.nState) = (plan.nIn, plan.nOut, plan.latches.length / 2);
            graph.sources = 32 * (graph.nState + graph.nOut);
            graph.latches = new uint256[](graph.nState);
            uint256[] memory nodes = new uint256[](2 + plan.nIn + plan.gateCount + unit.count);
            uint256 first;
            assembly ("memory-safe") {
                first := add(nodes, 32)
                mstore(first, first)
                mstore(add(first, 32), add(first, 1)) // True is false, inverted.
            }
            uint256 gates = first + 32 * (2 + plan.nIn);
            (graph.first, graph.from, graph.to) = (first, gates + 32 * unit.from, gates + 32 * unit.to);
            (graph.results, graph.end) = (gates + 32 * plan.gateCount, first + 32 * nodes.length);

            uint256 latchesBefore = _placeSources(graph, plan, index != 0);
            if (index != 0) graph.imageSize = 32 * unit.count;
            _readRecords(graph, netlist[Plans.offsetOf(unit.from, latchesBefore):]);
            _readResults(graph, netlist, plan, unit);
            _countUses(graph);
            assembly ("memory-safe") {
                mstore(first, 0) // The constant is the one node that is left blank.
            }
        }
    }

    /// @dev The unit's own exports are among them, until its records are read.
    /// @return latchesBefore How many LATCH records come before the unit.
    function _placeSources(
        Graph memory graph,
        Plan memory plan,
        bool isPart
    ) private pure returns (uint256 latchesBefore) {
        unchecked {
            uint256 word = isPart ? (uint256(CALLDATALOAD) << LOAD) | KEPT : uint256(MLOAD) << LOAD;
            word |= STORED | (1 << CHEAP) | (graph.sources << SLOT);
            uint256 gates = graph.first + 32 * (2 + graph.nIn);
            (uint256 node, uint256[] memory latches) = (graph.first + 64, graph.latches);
            (bytes memory list, uint256 from) = (plan.latches, graph.from);
            assembly ("memory-safe") {
                for {} lt(node, gates) {
                    node := add(node, 32)
                } {
                    mstore(node, or(word, node))
                    word := add(word, shl(SLOT, 32))
                }
                for {
                    let end := add(list, mload(list))
                } lt(list, end) {} {
                    list := add(list, 2) // A load from here ends in the next entry.
                    node := add(gates, shl(5, and(mload(list), 0xffff)))
                    mstore(node, or(word, node))
                    word := add(word, shl(SLOT, 32))
                    latches := add(latches, 32)
                    mstore(latches, node)
                    latchesBefore := add(latchesBefore, lt(node, from))
                }
            }
            list = plan.exports;
            assembly ("memory-safe") {
                for {
                    let end := add(list, mload(list))
                } lt(list, end) {} {
                    list := add(list, 2)
                    node := add(gates, shl(5, and(mload(list), 0xffff)))
                    mstore(node, or(word, node))
                    word := add(word, shl(SLOT, 32))
                }
            }
            graph.imageSize = (word >> SLOT) & FIELD;
        }
    }

    /// @dev Fills in the node of each NAND.
    function _readRecords(Graph memory graph, bytes calldata records) private pure {
        (uint256 first, uint256 node, uint256 end) = (graph.first, graph.from, graph.to);
        assembly ("memory-safe") {
            for {
                let offset := records.offset
            } lt(node, end) {
                node := add(node, 32)
            } {
                let record := shr(200, calldataload(offset))
                if shr(48, record) {
                    offset := add(offset, LATCH_BYTES)
                    continue
                }
                // Only a dead gate reads a node that is still blank, and then it does not matter what it folds to.
                let a := add(first, shl(5, shr(24, record)))
                let b := add(first, shl(5, and(record, FIELD)))
                a := and(mload(a), FIELD)
                b := and(mload(b), FIELD)
                // The constants have the lowest literals, so after this only `a` need be tested for one.
                if gt(a, b) {
                    record := a
                    a := b
                    b := record
                }
                offset := add(offset, NAND_BYTES)
                if and(gt(xor(a, first), 1), gt(xor(a, b), 1)) {
                    mstore(node, or(add(node, 1), or(shl(LEFT, a), shl(RIGHT, b))))
                    continue
                }
                // No gate is needed: it is true with a false or an opposite operand, and otherwise inverts `b`.
                mstore(node, xor(b, 1))
                if or(eq(a, first), eq(a, xor(b, 1))) {
                    mstore(node, add(first, 1))
                }
            }
        }
    }

    /// @dev Finds the signal for each word of the image that the unit fills, and counts that use of it.
    function _readResults(Graph memory graph, bytes calldata netlist, Plan memory plan, Unit memory unit) private pure {
        unchecked {
            (uint256 nState, uint256 gates) = (graph.nState, graph.first + 32 * (2 + graph.nIn));
            uint256 results = nState + graph.nOut;
            uint256 slot = unit.slot;
            for (uint256 result = graph.results; result < graph.end; result += 32) {
                uint256 node;
                if (slot < nState) {
                    uint256 offset = Plans.offsetOf(plan.latches.entry(slot), slot);
                    assembly ("memory-safe") {
                        node := shl(5, and(shr(224, calldataload(add(netlist.offset, offset))), FIELD))
                    }
                    node += graph.first;
                } else if (slot < results) node = graph.results - 32 * (results - slot);
                else node = gates + 32 * plan.exports.entry(slot - results - graph.nIn - nState);
                assembly ("memory-safe") {
                    mstore(result, and(mload(node), FIELD))
                    node := and(mload(result), not(1))
                    mstore(node, add(mload(node), shl(USES, 1)))
                }
                ++slot;
            }
        }
    }

    /// @dev Walks back from the results. A gate that nothing reaches keeps a count of zero.
    function _countUses(Graph memory graph) private pure {
        (uint256 from, uint256 node) = (graph.from, graph.to);
        assembly ("memory-safe") {
            function use(literal) {
                let used := and(literal, sub(FIELD, 1))
                mstore(used, add(mload(used), shl(USES, 1)))
            }
            for {} gt(node, from) {} {
                node := sub(node, 32)
                let word := mload(node)
                if mul(and(word, shl(LEFT, FIELD)), shr(USES, word)) {
                    use(shr(LEFT, word))
                    use(shr(RIGHT, word))
                }
            }
        }
    }
}
