// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IProcessor} from "../../contracts/interfaces/IProcessor.sol";
import {IRegistry} from "../../contracts/interfaces/IRegistry.sol";
import {Circuit, Circuits, LATCH} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {vm} from "./support/Vm.sol";

/// @notice Invariant 5: compiled code agrees with the reference, in which lanes cannot affect each other.
contract EvaluationTest is Fixture {
    using Circuits for Circuit;

    /// hardhat-config: fuzz.runs = 200
    function testFuzz_step_anySmallCircuit_agreesWithTheReference(uint256 seed) external {
        Random memory random = Random(seed);
        _assertAgrees(Circuits.any(random), random);
    }

    /// @dev A loop moves all but the last word of a vector, and straight-line code the rest.
    function test_step_vectorsAroundWholeWords_agreeWithTheReference() external {
        uint16[7] memory counts = [255, 256, 257, 512, 513, 768, 769];
        for (uint256 i; i < counts.length; ++i) {
            (uint256 nIn, uint256 nState, uint256 nOut) = (counts[i], counts[(i + 2) % 7], counts[(i + 4) % 7]);
            Random memory random = Random(i);
            Circuit memory wide = Circuits.generate(random, Circuits.Shape(nIn, nOut, nState + nOut, 0, 4000));
            for (uint256 j; j < nState; ++j) wide.set(j, random.below(2 + nIn + nState + nOut), LATCH);
            _assertAgrees(wide, random);
        }
    }

    function test_step_circuitSplitOverContracts_agreesWithTheReference() external {
        _assertAgrees(Circuits.dense(), Random(0));
    }

    /// @dev Most gates are live, and many are read by a later part, or are a result that a later part repeats.
    /// hardhat-config: fuzz.runs = 6
    function testFuzz_step_anyCircuitInParts_agreesWithTheReference(uint256 seed) external {
        Random memory random = Random(seed);
        uint256 gates = 1000 + random.below(3000);
        uint256 nOut = 1 + random.below(random.below(2) == 0 ? 300 : gates);
        Circuits.Shape memory shape = Circuits.Shape(
            random.below(300),
            nOut,
            gates,
            random.below(40),
            1 + random.below(9)
        );
        _assertAgrees(Circuits.generate(random, shape), random);
    }

    /// @dev The most gates and inputs, with slots that all need the longer PUSH: the largest code that there can be.
    function test_step_largestCircuits_agreeWithTheReference() external {
        Random memory random = Random(0);
        _assertAgrees(Circuits.generate(random, Circuits.Shape(8192, 8192, 8192, 0, 16_000)), random);
        _assertAgrees(Circuits.generate(random, Circuits.Shape(8192, 256, 8192, 32, 3)), random);
    }

    /// @dev A rule tablet carries its digest in such gates.
    function test_tapeout_gatesThatNothingReads_addNoCode() external {
        Circuit memory plain = Circuits.blank(2, 1, 1);
        plain.set(0, 2, 3);
        Circuit memory padded = Circuits.generate(Random(0), Circuits.Shape(2, 1, 3000, 0, 5));
        padded.set(2999, 2, 3);
        bytes memory code = registry.describe(plain.store(registry)).program.code;
        vm.assertEq(registry.describe(padded.store(registry)).program.code, code);
    }

    /// @dev No gate computes a result, and the copies alone fill several contracts.
    function test_step_onlyLatches_agreesWithTheReference() external {
        _assertAgrees(Circuits.generate(Random(0), Circuits.Shape(8, 4000, 4000, 1, 1)), Random(1));
    }

    /// @dev The results and inputs alone pass 64 KiB of memory, where slots need a longer PUSH.
    function test_step_mostInputs_agreesWithTheReference() external {
        Random memory random = Random(0);
        _assertAgrees(Circuits.generate(random, Circuits.Shape(8192, 300, 1500, 6, 9000)), random);
    }

    /// @dev Each gate is read once, so without a bound the expression would overflow the stack.
    function test_step_longestChainOfGates_agreesWithTheReference() external {
        Circuit memory chain = Circuits.blank(64, 1, 8192);
        for (uint256 i; i < 8192; ++i) chain.set(i, 65 + i, 2 + (i % 63));
        _assertAgrees(chain, Random(0));
    }

    function testFuzz_step_shortLongAndDirtyVectors_areReadLeniently(
        bytes memory state,
        bytes memory inputs
    ) external view {
        (bytes memory newState, bytes memory outputs) = Circuits.stepVectors(circuit, state, inputs);
        bytes memory data = abi.encodeCall(IProcessor.step, (tabletId, state, inputs));
        // The ABI's padding behind both vectors is not theirs to read.
        uint256 inputsAt = data.length - 32 * ((inputs.length + 31) / 32);
        for (uint256 i = 132 + state.length; i < inputsAt - 32; ++i) data[i] = 0xff;
        for (uint256 i = inputsAt + inputs.length; i < data.length; ++i) data[i] = 0xff;
        (, bytes memory answer) = address(registry).staticcall(bytes.concat(data, bytes32(type(uint256).max)));
        vm.assertEq(answer, abi.encode(newState, outputs));
    }

    function test_step_missingBytesOfLongVectors_areZero() external {
        Random memory random = Random(0);
        Circuit memory wide = Circuits.generate(random, Circuits.Shape(600, 600, 1200, 3, 4000));
        uint256 id = wide.store(registry);
        uint8[6] memory sizes = [0, 1, 31, 33, 64, 90];
        for (uint256 i; i < sizes.length; ++i) {
            (bytes memory state, bytes memory inputs) = (_ones(sizes[i]), _ones(sizes[5 - i]));
            (bytes memory newState, bytes memory outputs) = wide.stepVectors(state, inputs);
            (, bytes memory answer) = address(registry).staticcall(
                abi.encodeCall(IProcessor.step, (id, state, inputs))
            );
            vm.assertEq(answer, abi.encode(newState, outputs));
        }
    }

    function test_eval_circuitWithState_reverts() external {
        vm.expectRevert(bytes("has latch: use step"));
        registry.eval(tabletId, "");
    }

    function test_stepLanes_wrongNumberOfWords_reverts() external {
        (uint256 nState, uint256 nIn) = (circuit.nState, circuit.nIn);
        for (uint256 i; i < 9; ++i) {
            if (i != 4) vm.expectRevert(abi.encodeWithSelector(IRegistry.WrongPinCount.selector, nState, nIn));
            registry.stepLanes(tabletId, new uint256[](nState + i / 3 - 1), new uint256[](nIn + (i % 3) - 1));
        }
    }

    function _assertAgrees(Circuit memory chosen, Random memory random) private {
        uint256 id = chosen.store(registry);
        (uint256[] memory state, uint256[] memory inputs) = (random.words(chosen.nState), random.words(chosen.nIn));
        (uint256[] memory newState, uint256[] memory outputs) = chosen.step(state, inputs);
        (, bytes memory answer) = address(registry).staticcall(
            abi.encodeCall(IRegistry.stepLanes, (id, state, inputs))
        );
        vm.assertEq(answer, abi.encode(newState, outputs));

        for (uint256 lane = random.below(128); lane < 256; lane += 128) {
            bytes memory observed = Circuits.vector(inputs, lane);
            (, answer) = address(registry).staticcall(
                abi.encodeCall(IProcessor.step, (id, Circuits.vector(state, lane), observed))
            );
            vm.assertEq(answer, abi.encode(Circuits.vector(newState, lane), Circuits.vector(outputs, lane)));
            if (state.length == 0) vm.assertEq(registry.eval(id, observed), Circuits.vector(outputs, lane));
        }
    }

    function _ones(uint256 size) private pure returns (bytes memory ones) {
        ones = new bytes(size);
        for (uint256 i; i < size; ++i) ones[i] = 0xff;
    }
}
