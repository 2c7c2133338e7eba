// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {INetlistErrors} from "../interfaces/IRegistry.sol";

// A node is one word of memory, and is named by its address. A literal is a node's address, plus 1 if it is inverted.
// Signal `s` has node `first + 32 * s`. The node of a NAND is the AND of its operands, so the signal is its inverse.
//
// The word's fields, by their lowest bit:
uint256 constant SIGNAL = 0; // 24 bits: the literal that this signal equals, once inverters and constants are folded
uint256 constant LEFT = 24; // 24 bits: an operand's literal; zero in a node that is no gate
uint256 constant RIGHT = 48; // 24 bits: the other operand
uint256 constant USES = 72; // 24 bits: how many live gates and results have yet to read this node
uint256 constant FIELD = 0xffffff;
// The compiler fills in the rest:
uint256 constant SLOT = 96; // 24 bits: where compiled code keeps the node in memory
uint256 constant SIZE = 120; // 8 bits: the gates in its expression, while it is not stored
uint256 constant CHEAP = 128; // 2 bits: whether the node (1), its inverse (2) or both can be had without a NOT
uint256 constant STORED = 1 << 130; // It is in its slot, in the polarity that `CHEAP` gives.
uint256 constant RESULT = 1 << 131; // Its slot is a result's, and is never reused.

/// @notice A validated netlist as an and-inverter graph.
struct Graph {
    uint256 nIn;
    uint256 nOut;
    uint256 nState;
    uint256 gateCount;
    /// @dev Where compiled code keeps the inputs and then the state: after the results.
    uint256 sources;
    /// @dev The node of signal 0, which is the literal for false.
    uint256 first;
    /// @dev The node of the first record.
    uint256 records;
    /// @dev After the records' nodes stands one word for each result: the literals of the new state, then the outputs.
    uint256 results;
    uint256 end;
    /// @dev The node of each LATCH.
    uint256[] latches;
}

/// @title Validates TAP-02 bytes and reads them into a graph
library Graphs {
    uint256 internal constant MAX_GATES = 4000;
    /// @dev More than `MAX_GATES` gates can read. Each input takes a word of memory in every evaluation.
    uint256 internal constant MAX_INPUTS = 8192;

    uint256 private constant LATCH = 1;
    uint256 private constant REF = 2;
    uint256 private constant NAND_BYTES = 7;
    uint256 private constant LATCH_BYTES = 4;

    /// @notice Reverts with a named error unless the netlist is well formed and within the limits.
    function read(bytes calldata netlist, uint256 nIn, uint256 nOut) internal pure returns (Graph memory graph) {
        require(nIn <= MAX_INPUTS, INetlistErrors.TooManyInputs(MAX_INPUTS));
        (uint256 gateCount, uint256 nState) = _count(netlist);
        require(gateCount <= MAX_GATES, INetlistErrors.TooManyGates(MAX_GATES));
        // Outputs are the last signals, and must all come from records.
        require(nOut != 0 && nOut <= gateCount, INetlistErrors.OutputCountOutOfRange(gateCount));

        uint256[] memory nodes = new uint256[](2 + nIn + gateCount + nState + nOut);
        uint256 first;
        assembly ("memory-safe") {
            first := add(nodes, 32)
        }
        graph = Graph({
            nIn: nIn,
            nOut: nOut,
            nState: nState,
            gateCount: gateCount,
            sources: 32 * (nState + nOut),
            first: first,
            records: first + 32 * (2 + nIn),
            results: first + 32 * (2 + nIn + gateCount),
            end: first + 32 * nodes.length,
            latches: new uint256[](nState)
        });
        _readRecords(graph, netlist);
        _countUses(graph);
        assembly ("memory-safe") {
            mstore(first, 0) // The constant is the one node that is left blank.
        }
    }

    /// @dev Checks the framing of the records, and counts them.
    function _count(bytes calldata netlist) private pure returns (uint256 gateCount, uint256 nState) {
        uint256 offset;
        uint256 opcode;
        assembly ("memory-safe") {
            let next := netlist.offset
            for {
                let end := add(next, netlist.length)
            } lt(next, end) {
                next := add(next, NAND_BYTES)
            } {
                opcode := byte(0, calldataload(next))
                if opcode {
                    if gt(opcode, LATCH) {
                        break
                    }
                    nState := add(nState, 1)
                    next := sub(next, sub(NAND_BYTES, LATCH_BYTES))
                }
            }
            offset := sub(next, netlist.offset)
        }
        require(opcode != REF, INetlistErrors.RefNotFlattened(offset));
        require(opcode <= LATCH, INetlistErrors.UnknownOpcode(offset));
        if (offset != netlist.length)
            revert INetlistErrors.TruncatedRecord(offset - (opcode == LATCH ? LATCH_BYTES : NAND_BYTES));
        gateCount = nState + (offset - LATCH_BYTES * nState) / NAND_BYTES;
    }

    /// @dev Fills in the nodes, and for each LATCH its node and the node that it stores.
    function _readRecords(Graph memory graph, bytes calldata netlist) private pure {
        (uint256 first, uint256 records, uint256 end) = (graph.first, graph.records, graph.results);
        (uint256[] memory latches, uint256 result) = (graph.latches, end);
        uint256 offset;
        assembly ("memory-safe") {
            let node := first
            for {} lt(node, records) {
                node := add(node, 32)
            } {
                mstore(node, node)
            }
            mstore(add(first, 32), add(first, 1)) // True is false, inverted.

            for {} lt(node, end) {
                node := add(node, 32)
            } {
                let record := shr(200, calldataload(add(netlist.offset, offset)))
                let a := add(first, shl(5, and(shr(24, record), FIELD)))
                if shr(48, record) {
                    if iszero(lt(a, end)) {
                        break
                    }
                    mstore(node, node)
                    latches := add(latches, 32)
                    mstore(latches, node)
                    mstore(result, a)
                    result := add(result, 32)
                    offset := add(offset, LATCH_BYTES)
                    continue
                }
                let b := add(first, shl(5, and(record, FIELD)))
                if iszero(and(lt(a, node), lt(b, node))) {
                    break
                }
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
        // An early return keeps solc from inlining this, and so from spilling its variables to memory.
        if (offset == netlist.length) return;
        revert INetlistErrors.SignalNotAvailable(offset);
    }

    /// @dev Resolves the results, then walks back from them. A gate that nothing reaches keeps a count of zero.
    function _countUses(Graph memory graph) private pure {
        (uint256 records, uint256 results, uint256 end) = (graph.records, graph.results, graph.end);
        assembly ("memory-safe") {
            function use(literal) {
                let node := and(literal, not(1))
                mstore(node, add(mload(node), shl(USES, 1)))
            }
            for {
                let result := results
            } lt(result, end) {
                result := add(result, 32)
            } {
                // A LATCH has left the node that it stores here. The outputs are the last signals.
                let node := mload(result)
                if iszero(node) {
                    node := sub(results, sub(end, result))
                }
                mstore(result, and(mload(node), FIELD))
                use(mload(result))
            }
            for {
                let node := results
            } gt(node, records) {} {
                node := sub(node, 32)
                let word := mload(node)
                let left := and(shr(LEFT, word), FIELD)
                if mul(left, shr(USES, word)) {
                    use(left)
                    use(and(shr(RIGHT, word), FIELD))
                }
            }
        }
    }
}
