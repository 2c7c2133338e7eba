// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {IProcessor} from "../../contracts/interfaces/IProcessor.sol";
import {IRegistry} from "../../contracts/interfaces/IRegistry.sol";
import {Programs} from "../../contracts/lib/Programs.sol";
import {MockWallet} from "./mocks/Wallets.sol";
import {Circuit, Circuits} from "./support/Circuits.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {vm} from "./support/Vm.sol";

/// @notice A sender's gas limit may make a call fail, and may change nothing else.
contract GasLimitsTest is Fixture {
    using Circuits for Circuit;

    /// @dev PUSH0, PUSH0, REVERT: fails as a call that ran out of gas does, yet leaves its caller enough to go on.
    bytes private constant FAILS = hex"5f5ffd";

    struct Call {
        address sender;
        address target;
        uint256 value;
        bytes data;
    }

    /// @dev The job whose record is part of a call's outcome.
    bytes32 private _job;

    function test_open_anyGasLimit_failsOrHasTheSameOutcome() external {
        Terms memory terms = _terms();
        _job = keccak256(abi.encode(terms));
        _assertOneOutcome(Call(client, address(escrow), AMOUNT, abi.encodeCall(IEscrow.open, (terms))), 100);
    }

    function test_proveAndClaim_anyGasLimit_failOrHaveTheSameOutcome() external {
        Terms memory terms = _termsIn(address(token));
        terms.judge = address(new MockWallet(judge));
        Work memory work = _work(terms, _honest(), 2);
        _job = work.id;
        _assertOneOutcome(Call(worker, address(escrow), 0, _proofCall(work)), 100);
        _assertOneOutcome(Call(worker, address(escrow), 0, _claimCall(work)), 100);
    }

    /// @dev Gas estimation would otherwise settle on a call that only writes credit.
    function test_proveAndPayAndReject_anyGasLimit_failOrHaveTheSameOutcome() external {
        Work memory work = _work(_termsIn(address(token)), _honest(), 2);
        _job = work.id;
        _assertOneOutcome(Call(worker, address(escrow), 0, _payCall(work, stranger)), 100);
        _assertOneOutcome(Call(stranger, address(escrow), 0, _rejectCall(_job)), 100);
    }

    function test_challengeSettleAndWithdraw_anyGasLimit_failOrHaveTheSameOutcome() external {
        Work memory work = _claimed(_termsIn(address(token)), _forged());
        _job = work.id;
        vm.warp(block.timestamp + 2 hours);
        _assertOneOutcome(Call(stranger, address(escrow), 0, _challengeCall(work, 1)), 100);
        _assertOneOutcome(Call(stranger, address(escrow), 0, abi.encodeCall(IEscrow.settle, (_job))), 100);
        escrow.settle(_job);
        bytes memory withdrawal = abi.encodeCall(IEscrow.withdraw, (address(token), stranger, AMOUNT));
        _assertOneOutcome(Call(worker, address(escrow), 0, withdrawal), 100);
    }

    function test_challengeAndProve_anyGasLimit_neverTurnARefusal() external {
        bytes memory challenge = _challengeCall(_claimed(_terms(), _honest()), 1);
        bytes memory proof = _proofCall(_work(_forged()));
        for (uint256 limit; limit < 400_000; limit += 997) {
            vm.assertFalse(_succeeds(Call(stranger, address(escrow), 0, challenge), limit));
            vm.assertFalse(_succeeds(Call(worker, address(escrow), 0, proof), limit));
        }
    }

    function test_tapeout_anyGasLimit_failsOrHasTheSameOutcome() external {
        _assertOneOutcome(_tapeout(Circuits.any(Random(3))), 100);
    }

    /// @dev Otherwise whoever stores a tablet first could make it dear to use for good.
    function test_tapeout_largeTabletAtAnyGasLimit_endsInTheSameCode() external {
        Circuit memory dense = Circuits.dense();
        bytes memory records = dense.netlist();
        (, , uint256 dearest) = dense.stepCosts(registry, "");
        uint256 before = vm.snapshotState();
        bytes memory expected = registry.describe(dense.store(registry)).program.code;
        for (uint256 limit = dearest + dearest / 5; limit < 3 * dearest; limit += (2 * dearest) / 3) {
            vm.revertToState(before);
            uint256 id;
            for (uint256 calls; id == 0 && calls < 20; ++calls) {
                id = registry.tapeout{gas: limit}(records, dense.nIn, dense.nOut);
            }
            vm.assertEq(registry.describe(id).program.code, expected);
        }
    }

    /// @dev The description is cheap, so the call goes on to the netlist and program, for which it lacks the gas.
    function test_publish_laterStepRunsOutOfGas_keepsTheStepsBefore() external {
        Circuit memory small = Circuits.generate(Random(0), Circuits.Shape(8, 300, 600, 0, 9));
        (uint256[32] memory costs, , ) = small.stepCosts(registry, "names");
        vm.assertGt(costs[1], 2 * costs[0]);
        bytes memory records = small.netlist();
        uint256 deployed = vm.getNonce(address(registry));
        vm.assertEq(registry.publish{gas: costs[0] + (9 * costs[1]) / 10}(records, 8, 300, "names"), 0);
        vm.assertEq(vm.getNonce(address(registry)), deployed + 1);
        vm.assertEq(registry.publishStep(records, 8, 300, "names"), 2);
    }

    function test_publish_gasTooLowForAnotherStep_isNotBurnt() external {
        bytes memory twoPieces = abi.encodePacked(Random(0).words(1000));
        (uint256[32] memory costs, , ) = circuit.stepCosts(registry, twoPieces);
        (bytes memory records, uint32 nIn, uint32 nOut) = (circuit.netlist(), circuit.nIn, circuit.nOut);
        uint256 before = gasleft();
        vm.assertEq(registry.publish{gas: (19 * costs[0]) / 10}(records, nIn, nOut, twoPieces), 0);
        vm.assertLe(before - gasleft(), (12 * costs[0]) / 10);
    }

    function test_step_tabletInPartsAtAnyGasLimit_failsOrGivesTheSameAnswer() external {
        Circuit memory dense = Circuits.dense();
        (uint256 id, Random memory random) = (dense.store(registry), Random(0));
        bytes memory lanes = abi.encodeCall(IRegistry.stepLanes, (id, random.words(dense.nState), random.words(64)));
        _assertOneOutcome(Call(stranger, address(registry), 0, lanes), 20);
        _assertOneOutcome(Call(stranger, address(registry), 0, abi.encodeCall(IProcessor.step, (id, "a", "b"))), 20);
    }

    /// @dev Going on with unwritten results would make an honest tick look wrong.
    function test_stepAndChallenge_programFails_revert() external {
        Work memory work = _claimed(_terms(), _honest());
        vm.etch(registry.describe(tabletId).program, FAILS);
        vm.expectRevert(Programs.EvaluationOutOfGas.selector);
        registry.step(tabletId, "", "");
        vm.expectRevert(Programs.EvaluationOutOfGas.selector);
        _challenge(work, 1);
    }

    function test_step_partOfAProgramFails_reverts() external {
        uint256 id = Circuits.dense().store(registry);
        bytes memory code = registry.describe(id).program.code;
        // PUSH20 part, GAS, STATICCALL
        uint256 start;
        while (code[start] != 0x73 || code[start + 21] != 0x5a || code[start + 22] != 0xfa) ++start;
        address part;
        assembly ("memory-safe") {
            part := shr(96, mload(add(add(code, 33), start)))
        }
        vm.assertGt(part.code.length, 0);
        vm.etch(part, FAILS);
        vm.expectRevert(Programs.EvaluationOutOfGas.selector);
        registry.step(id, "", "");
    }

    /// @dev Bisects for the least gas that the call succeeds with, where a starved inner call would show, and then
    /// tries `steps` limits up to there.
    function _assertOneOutcome(Call memory call, uint256 steps) private {
        (uint256 low, uint256 high) = (0, gasleft() / 2);
        uint256 spent = gasleft();
        bytes32 expected = _outcome(call, high);
        high = 2 * (spent - gasleft());
        vm.assertTrue(expected != 0);
        vm.assertEq(_outcome(call, high), expected);
        while (high - low > high / 4096) {
            uint256 limit = (low + high) / 2;
            if (_failsOrGives(call, limit, expected)) low = limit;
            else high = limit;
        }
        for (uint256 i; i < steps; ++i) _failsOrGives(call, (high * i) / steps, expected);
    }

    function _failsOrGives(Call memory call, uint256 limit, bytes32 expected) private returns (bool failed) {
        bytes32 outcome = _outcome(call, limit);
        failed = outcome == 0;
        if (!failed) vm.assertEq(outcome, expected);
    }

    /// @dev A hash of what the call returns and changes, or zero if it fails. The call is then undone.
    function _outcome(Call memory call, uint256 limit) private returns (bytes32 outcome) {
        uint256 before = vm.snapshotState();
        vm.prank(call.sender);
        (bool success, bytes memory answer) = call.target.call{gas: limit, value: call.value}(call.data);
        if (success) outcome = keccak256(abi.encode(answer, _observed()));
        vm.revertToState(before);
    }

    function _observed() private view returns (bytes memory state) {
        // The registry's nonce counts the contracts that it has deployed.
        state = abi.encode(vm.getNonce(address(registry)), token.balanceOf(address(escrow)));
        for (uint256 i; i < 3; ++i)
            state = abi.encode(state, escrow.credit(address(token), [client, worker, stranger][i]));
        if (_job != 0) state = abi.encode(state, escrow.getJob(_job));
    }

    function _succeeds(Call memory call, uint256 limit) private returns (bool success) {
        vm.prank(call.sender);
        (success, ) = call.target.call{gas: limit}(call.data);
    }

    function _tapeout(Circuit memory chosen) private view returns (Call memory) {
        bytes memory data = abi.encodeCall(IProcessor.tapeout, (chosen.netlist(), chosen.nIn, chosen.nOut));
        return Call(stranger, address(registry), 0, data);
    }
}
