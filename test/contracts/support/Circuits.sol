// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IRegistry} from "../../../contracts/interfaces/IRegistry.sol";
import {Random} from "./Random.sol";
import {vm} from "./Vm.sol";

/// @dev Stands for the second operand of a LATCH, which has none.
uint256 constant LATCH = type(uint256).max;

/// @notice A netlist as the two operands of each record.
struct Circuit {
    uint32 nIn;
    uint32 nOut;
    uint32 nState;
    uint256[] left;
    uint256[] right;
}

/// @title Builds circuits, and evaluates them by a plain loop that shares nothing with the compiler
library Circuits {
    /// @param latchOdds One record in this many is a LATCH; none if it is zero.
    /// @param reach How far back most operands are. A short reach makes a circuit deep, and most of it live.
    struct Shape {
        uint256 nIn;
        uint256 nOut;
        uint256 gates;
        uint256 latchOdds;
        uint256 reach;
    }

    function blank(uint256 nIn, uint256 nOut, uint256 gates) internal pure returns (Circuit memory) {
        return Circuit(uint32(nIn), uint32(nOut), 0, new uint256[](gates), new uint256[](gates));
    }

    function set(Circuit memory circuit, uint256 gate, uint256 left, uint256 right) internal pure {
        if (circuit.right[gate] == LATCH) --circuit.nState;
        if (right == LATCH) ++circuit.nState;
        (circuit.left[gate], circuit.right[gate]) = (left, right);
    }

    function generate(Random memory random, Shape memory shape) internal pure returns (Circuit memory circuit) {
        circuit = blank(shape.nIn, shape.nOut, shape.gates);
        for (uint256 i; i < shape.gates; ++i) {
            uint256 signals = 2 + shape.nIn + i;
            if (shape.latchOdds != 0 && random.below(shape.latchOdds) == 0) {
                set(circuit, i, random.below(2 + shape.nIn + shape.gates), LATCH);
                continue;
            }
            uint256 reach = shape.reach < signals ? shape.reach : signals;
            uint256 left = signals - 1 - random.below(reach);
            set(circuit, i, left, signals - 1 - random.below(random.below(3) == 0 ? signals : reach));
        }
    }

    /// @notice A small circuit of any form, with no inputs or no state at times.
    function any(Random memory random) internal pure returns (Circuit memory) {
        uint256 gates = 1 + random.below(120);
        uint256 nOut = 1 + random.below(random.below(2) == 0 ? gates : 1 + gates / 16);
        return generate(random, Shape(random.below(20), nOut, gates, random.below(12), 1 + random.below(12)));
    }

    /// @notice A random circuit that a job can use: its last four outputs (finish, abort, high and low pay) copy its
    /// first four inputs. State bit 0 is a fuse, which the first tick sets for good; bit 1 follows a tick later.
    function forJobs(Random memory random) internal pure returns (Circuit memory circuit) {
        uint256 gates = 16 + random.below(12);
        circuit = generate(random, Shape(5 + random.below(3), 5 + random.below(3), gates, 5, 6));
        for (uint256 i; i < 4; ++i) {
            set(circuit, i, 2 + i, 2 + i);
            set(circuit, gates - 4 + i, 2 + circuit.nIn + i, 1);
        }
        set(circuit, 4, 1, LATCH);
        set(circuit, 5, 2 + circuit.nIn + 4, LATCH);
    }

    /// @notice A circuit whose gates are all outputs: too large for one contract or one transaction.
    function dense() internal pure returns (Circuit memory) {
        return generate(Random(1), Shape(64, 4000, 4000, 8, 4000));
    }

    function netlist(Circuit memory circuit) internal pure returns (bytes memory records) {
        records = new bytes(7 * circuit.left.length - 3 * circuit.nState);
        uint256 end;
        for (uint256 i; i < circuit.left.length; ++i) {
            (uint256 left, uint256 right) = (circuit.left[i], circuit.right[i]);
            (uint256 record, uint256 size) = right == LATCH ? ((1 << 24) | left, 4) : ((left << 24) | right, 7);
            while (size != 0) records[end++] = bytes1(uint8(record >> (8 * --size)));
        }
    }

    function hash(Circuit memory circuit) internal pure returns (bytes32) {
        return keccak256(bytes.concat(bytes4(circuit.nIn), bytes4(circuit.nOut), netlist(circuit)));
    }

    /// @notice Stores a circuit, in as many calls as it takes.
    function store(Circuit memory circuit, IRegistry registry) internal returns (uint256 id) {
        bytes memory records = netlist(circuit);
        for (uint256 calls; id == 0; ++calls) {
            vm.assertLe(calls, 32);
            id = registry.tapeout(records, circuit.nIn, circuit.nOut);
        }
    }

    /// @notice The gas of each step of storing a circuit. It is not stored afterwards.
    function stepCosts(
        Circuit memory circuit,
        IRegistry registry,
        bytes memory description
    ) internal returns (uint256[32] memory costs, uint256 steps, uint256 dearest) {
        bytes memory records = netlist(circuit);
        uint256 snapshot = vm.snapshotState();
        for (uint256 id; id == 0; ++steps) {
            uint256 before = gasleft();
            id = registry.publishStep(records, circuit.nIn, circuit.nOut, description);
            costs[steps] = before - gasleft();
            if (costs[steps] > dearest) dearest = costs[steps];
        }
        vm.revertToState(snapshot);
    }

    /// @notice One word for each pin, and one tick in each bit position.
    function step(
        Circuit memory circuit,
        uint256[] memory state,
        uint256[] memory inputs
    ) internal pure returns (uint256[] memory newState, uint256[] memory outputs) {
        (uint256[] memory left, uint256[] memory right) = (circuit.left, circuit.right);
        uint256[] memory signals = new uint256[](2 + inputs.length + left.length);
        (newState, outputs) = (new uint256[](circuit.nState), new uint256[](circuit.nOut));
        unchecked {
            signals[1] = type(uint256).max;
            for (uint256 i; i < inputs.length; ++i) signals[2 + i] = inputs[i];
            uint256 latch;
            for (uint256 i; i < left.length; ++i) {
                uint256 value = right[i] == LATCH ? state[latch++] : ~(signals[left[i]] & signals[right[i]]);
                signals[2 + inputs.length + i] = value;
            }
            latch = 0;
            for (uint256 i; i < left.length; ++i) if (right[i] == LATCH) newState[latch++] = signals[left[i]];
            for (uint256 i; i < outputs.length; ++i) outputs[i] = signals[signals.length - outputs.length + i];
        }
    }

    /// @notice One tick on TAP-02 vectors, whose missing bytes are zero and whose extra bits are ignored.
    function stepVectors(
        Circuit memory circuit,
        bytes memory state,
        bytes memory inputs
    ) internal pure returns (bytes memory, bytes memory) {
        (uint256[] memory newState, uint256[] memory outputs) = step(
            circuit,
            _pins(state, circuit.nState),
            _pins(inputs, circuit.nIn)
        );
        return (vector(newState, 0), vector(outputs, 0));
    }

    /// @notice One bit position of each word, as a TAP-02 vector.
    function vector(uint256[] memory pins, uint256 lane) internal pure returns (bytes memory packed) {
        packed = new bytes((pins.length + 7) / 8);
        for (uint256 i; i < pins.length; ++i) packed[i / 8] |= bytes1(uint8(((pins[i] >> lane) & 1) << (i % 8)));
    }

    function _pins(bytes memory packed, uint256 count) private pure returns (uint256[] memory pins) {
        pins = new uint256[](count);
        for (uint256 i; i < count && i / 8 < packed.length; ++i) pins[i] = (uint8(packed[i / 8]) >> (i % 8)) & 1;
    }
}
