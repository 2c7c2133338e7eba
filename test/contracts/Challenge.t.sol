// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {ITraceErrors} from "../../contracts/interfaces/IRegistry.sol";
import {Circuits} from "./support/Circuits.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {FINISH, PAY_FULL, Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

contract ChallengeTest is Fixture {
    using Traces for Trace;

    function testFuzz_challenge_wrongTick_splitsTheBond(uint128 amount, uint128 bond, bool native) external {
        Terms memory terms = _termsIn(native ? NATIVE : address(token));
        (terms.amount, terms.partialAmount, terms.bond) = (amount == 0 ? 1 : amount, 0, bond == 0 ? 1 : bond);
        Work memory work = _claimed(terms, _forged());
        vm.expectEmit(address(escrow));
        emit IEscrow.FraudProved(work.id, stranger, 1);
        _challenge(work, 1);

        _assertStatus(work.id, Status.Fraud);
        vm.assertEq(escrow.getJob(work.id).progress.pay, 0);
        uint256 half = terms.bond >> 1;
        _assertCredits(terms.token, 0, terms.amount + half + (terms.bond & 1), half);
    }

    function test_challenge_largestAmountAndBond_doesNotOverflow() external {
        Terms memory terms = _terms();
        (terms.amount, terms.bond) = (type(uint128).max, type(uint128).max);
        _challenge(_claimed(terms, _forged()), 1);
        _assertCredits(NATIVE, 0, 2 ** 128 - 1 + 2 ** 127, 2 ** 127 - 1);
    }

    function test_challenge_byTheCheat_winsBackOnlyHalf() external {
        (bool success, ) = _try(worker, 0, _challengeCall(_claimed(_terms(), _forged()), 1));
        vm.assertTrue(success);
        _assertCredits(NATIVE, 50, AMOUNT + 51, 0);
    }

    function test_challenge_rightTickBesideAWrongOne_reverts() external {
        Work memory work = _claimed(_terms(), _forged());
        for (uint256 tick; tick <= 2; tick += 2) {
            vm.expectRevert(IEscrow.TickIsRight.selector);
            _challenge(work, tick);
        }
    }

    /// @dev Past the last tick the fuse reads zero, which would be wrong if those lanes counted.
    function test_challenge_pastTheLastTick_reverts() external {
        Work memory work = _claimed(_terms(), _honest());
        uint256[5] memory ticks = [3, 4, 255, 256, type(uint256).max];
        for (uint256 i; i < ticks.length; ++i) {
            vm.expectRevert(IEscrow.TickOutOfRange.selector);
            escrow.challenge(work.id, ticks[i], work.trace.page(0), work.trace.carry(0), new bytes32[](0));
        }
    }

    function test_challenge_pageOfAnotherTrace_reverts() external {
        Work memory work = _claimed(_terms(), _honest());
        work.trace = _forged();
        vm.expectRevert(IEscrow.PageNotInClaim.selector);
        _challenge(work, 1);
    }

    function test_challenge_alteredCarryIndexOrPath_reverts() external {
        Work memory work = _claimed(_terms(), _session(768, FINISH));
        Trace memory trace = work.trace;
        (bytes memory page, bytes memory carry) = (trace.page(1), trace.carry(1));
        bytes32[] memory path = trace.path(1);

        _assertNotInClaim(work.id, 256, page, trace.carry(0), path);
        _assertNotInClaim(work.id, 256, page, "", path);
        _assertNotInClaim(work.id, 256, page, bytes.concat(carry, new bytes(1000)), path);
        _assertNotInClaim(work.id, 0, page, carry, path);
        _assertNotInClaim(work.id, 512, page, carry, path);
        _assertNotInClaim(work.id, 256, page, carry, new bytes32[](0));
        _assertNotInClaim(work.id, 256, page, carry, trace.path(0));
        carry[0] = 0x03; // The same lowest bit.
        _assertNotInClaim(work.id, 256, page, carry, path);
    }

    function test_challenge_pageTooShortOrTooLong_reverts() external {
        Work memory work = _claimed(_terms(), _forged());
        bytes memory page = work.trace.page(0);
        bytes[2] memory wrong = [work.trace.asProof(), bytes.concat(page, hex"00")];
        for (uint256 i; i < 2; ++i) {
            vm.expectRevert(abi.encodeWithSelector(ITraceErrors.WrongTraceLength.selector, page.length));
            escrow.challenge(work.id, 1, wrong[i], work.trace.carry(0), new bytes32[](0));
        }
    }

    /// hardhat-config: fuzz.runs = 24
    function testFuzz_challenge_shortPage_succeedsExactlyForAWrongTick(uint256 seed) external {
        Random memory random = Random(seed);
        Trace memory trace = _session(random.below(2) == 0 ? 100 : 356, FINISH);
        uint256 flipped = random.below(trace.rows.length - 1);
        Work memory work = _claimed(_terms(), trace.flip(flipped, 4 + random.below(trace.wires() - 8)));
        uint256 claimed = vm.snapshotState();
        for (uint256 tick = flipped - (flipped % 2); tick <= flipped + 1; ++tick) {
            (bytes memory page, bytes memory carry) = (trace.shortPage(tick / 256), trace.carry(tick / 256));
            bytes32[] memory path = trace.path(tick / 256);
            if (!trace.isWrong(tick)) vm.expectRevert(IEscrow.TickIsRight.selector);
            escrow.challenge(work.id, tick, page, carry, path);
            vm.revertToState(claimed);
        }
    }

    function test_challenge_shortPageThatChangesAnOutputAndBack_findsTheTickRight() external {
        Trace memory trace = _session(200, FINISH);
        Work memory work = _claimed(_terms(), trace);
        (bytes memory full, bytes memory lists) = (trace.page(0), trace.shortPage(0));
        (bytes memory right, bytes memory wrong) = (new bytes(25), new bytes(25));
        for (uint256 i; i < 25; ++i) {
            right[i] = full[25 * trace.firstOutput() + i];
            wrong[i] = ~right[i];
        }
        lists[lists.length - 1] = 0x02; // The count of the second list.
        bytes memory page = bytes.concat(lists, hex"0000", wrong, hex"0000", right);
        bytes memory carry = trace.carry(0);
        vm.expectRevert(IEscrow.TickIsRight.selector);
        escrow.challenge(work.id, 7, page, carry, new bytes32[](0));
    }

    function test_challenge_malformedShortPage_reverts() external {
        Work memory work = _claimed(_terms(), _forged());
        (bytes memory carry, bytes32[] memory path) = (work.trace.carry(0), new bytes32[](0));
        bytes memory wrongLength = abi.encodeWithSelector(ITraceErrors.WrongTraceLength.selector, work.trace.wires());
        bytes memory outOfRange = abi.encodePacked(ITraceErrors.ColumnOutOfRange.selector);
        bytes[2][5] memory cases = [
            [bytes(hex"0000_0000_00"), wrongLength],
            [abi.encodePacked(uint16(40), new bytes(122)), wrongLength],
            [abi.encodePacked(hex"0001", uint16(work.trace.firstOutput()), hex"80_0000"), outOfRange],
            [abi.encodePacked(hex"0000_0001", uint16(circuit.nOut), hex"80"), outOfRange],
            [bytes(hex"0000_0001_0000_80"), abi.encodePacked(IEscrow.PageNotInClaim.selector)]
        ];
        for (uint256 i; i < cases.length; ++i) {
            vm.expectRevert(cases[i][1]);
            escrow.challenge(work.id, 1, cases[i][0], carry, path);
        }
    }

    /// @dev Each page is right on its own, if it may start from the zero state.
    function test_challenge_stateResetBetweenPages_isFraud() external {
        Trace memory trace = _session(260, FINISH);
        Trace memory restarted = _session(4, FINISH);
        for (uint256 i; i < 4; ++i) trace.rows[256 + i] = restarted.rows[i];
        Work memory work = _work(trace);

        vm.expectRevert(abi.encodeWithSelector(ITraceErrors.WrongTick.selector, 256));
        _prove(work);
        _claim(work);
        _challenge(work, 256);
        _assertStatus(work.id, Status.Fraud);
    }

    function test_challenge_aroundTheWindowsEnd_succeedsUntilSettled() external {
        uint256[4] memory waits = [uint256(2 hours - 1), 2 hours, 2 hours + 1, 1000 days];
        for (uint256 i; i < waits.length; ++i) {
            Work memory work = _claimed(_terms(), _forged());
            vm.warp(block.timestamp + waits[i]);
            _challenge(work, 1);
            _assertStatus(work.id, Status.Fraud);
        }
    }

    /// @dev Invariant 3, with every tick tried and held to the reference.
    /// hardhat-config: fuzz.runs = 24
    function testFuzz_prove_admittedTrace_succeedsExactlyWhenNoTickCanBeChallenged(uint256 seed) external {
        Random memory random = Random(seed);
        Trace memory trace = _randomSession(random);
        for (uint256 flips = random.below(3); flips != 0; --flips) {
            // Any wire but the last four, so that the ending is still admitted.
            trace.flip(random.below(trace.rows.length), random.below(trace.wires() - 4));
        }
        Work memory work = _work(trace);
        uint256 open = vm.snapshotState();
        (bool proved, ) = _tryProve(work);
        vm.revertToState(open);

        _claim(work);
        vm.assertEq(proved, _challengeEveryTick(work) == 0);
    }

    /// @dev Invariant 4.
    function testFuzz_claim_stateOrOutputBitFlipped_isRefusedOrFraudAtThatTick(uint256 seed) external {
        Random memory random = Random(seed);
        Trace memory trace = _randomSession(random);
        uint256 wire = circuit.nIn + random.below(trace.wires() - circuit.nIn);
        _assertCaught(trace, random.below(trace.rows.length), wire);
    }

    function test_claim_everyStateAndOutputBitOfAShortTrace_isRefusedOrFraud() external {
        for (uint256 wire = circuit.nIn; wire < _honest().wires(); ++wire) {
            for (uint256 tick; tick < 3; ++tick) _assertCaught(_honest(), tick, wire);
        }
    }

    function _assertCaught(Trace memory trace, uint256 tick, uint256 wire) private {
        Work memory work = _work(trace.flip(tick, wire));
        (bool proved, ) = _tryProve(work);
        vm.assertFalse(proved);
        (bool admitted, ) = _tryClaim(work);
        // Only a change to the finish, abort or pay pins can fail admission.
        if (!admitted) return vm.assertLe(trace.wires() - 4, wire);
        _challenge(work, tick);
        _assertStatus(work.id, Status.Fraud);
    }

    function _challengeEveryTick(Work memory work) private returns (uint256 frauds) {
        uint256 claimed = vm.snapshotState();
        Trace memory trace = work.trace;
        for (uint256 start; start < trace.rows.length; start += 256) {
            bytes memory data = _challengeCall(work, start);
            for (uint256 tick = start; tick < start + 256 && tick < trace.rows.length; ++tick) {
                assembly ("memory-safe") {
                    mstore(add(data, 68), tick) // The second argument.
                }
                (bool fraud, ) = _try(stranger, 0, data);
                vm.assertEq(fraud, trace.isWrong(tick));
                if (!fraud) continue;
                ++frauds;
                vm.revertToState(claimed);
            }
        }
    }

    /// @dev On a new tablet: mostly short, and at times about a page long.
    function _randomSession(Random memory random) private returns (Trace memory) {
        _use(Circuits.forJobs(random));
        uint256 ticks = random.below(4) == 0 ? 250 + random.below(30) : 1 + random.below(40);
        return Traces.record(circuit, random, ticks, FINISH | PAY_FULL);
    }

    function _assertNotInClaim(
        bytes32 id,
        uint256 tick,
        bytes memory page,
        bytes memory carry,
        bytes32[] memory path
    ) private {
        vm.expectRevert(IEscrow.PageNotInClaim.selector);
        escrow.challenge(id, tick, page, carry, path);
    }
}
