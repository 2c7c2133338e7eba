// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Progress, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {ITraceErrors, NO_PIN} from "../../contracts/interfaces/IRegistry.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {ABORT, FINISH, PAY_FULL, PAY_PARTIAL, Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

contract AdmissionTest is Fixture {
    using Traces for Trace;

    function test_prove_honestTrace_paysAtOnce() external {
        Work memory work = _work(_honest());
        vm.expectEmit(address(escrow));
        emit IEscrow.Proved(work.id, 2, work.trace.hash(), "deliverable", "evidence");
        _prove(work);

        Progress memory progress = escrow.getJob(work.id).progress;
        vm.assertEq(abi.encode(progress.status, progress.pay, progress.ticks), abi.encode(Status.Paid, 2, 3));
        _assertCredits(NATIVE, AMOUNT, 0, 0);
    }

    function test_claim_honestTrace_takesTheBondAndStartsTheWindow() external {
        Work memory work = _work(_honest());
        vm.roll(777);
        vm.warp(block.timestamp + 99);
        _claim(work);

        uint48 settleAt = uint48(block.timestamp + 2 hours);
        Progress memory expected = Progress(Status.Claimed, 2, 3, 1, 0, 777, settleAt, work.trace.hash());
        vm.assertEq(abi.encode(escrow.getJob(work.id).progress), abi.encode(expected));
        vm.assertEq(address(escrow).balance, AMOUNT + BOND);
        _assertCredits(NATIVE, 0, 0, 0);
    }

    function test_claim_noWindow_reverts() external {
        Terms memory terms = _terms();
        (terms.window, terms.bond) = (0, 0);
        Work memory work = _work(terms, _honest(), 2);
        vm.expectRevert(IEscrow.ProofOnly.selector);
        _claim(work);
        _prove(work);
    }

    function test_claim_wrongBond_reverts() external {
        Work memory work = _work(_honest());
        for (uint256 value = BOND - 1; value <= BOND + 1; value += 2) {
            (, bytes memory reason) = _try(worker, value, _claimCall(work));
            vm.assertEq(reason, abi.encodeWithSelector(IEscrow.WrongValue.selector, BOND));
        }
    }

    /// @dev A judge who could submit could race its own verdict with a lower one.
    function test_admit_notTheWorker_reverts() external {
        Work memory work = _work(_honest());
        address[4] memory senders = [client, judge, witness, stranger];
        for (uint256 i; i < senders.length; ++i) {
            vm.deal(work.terms.worker = senders[i], BOND);
            _assertNotAdmitted(work, IEscrow.NotWorker.selector);
        }
    }

    function test_admit_deadlineEdges_takesOnlyBefore() external {
        (Work memory proved, Work memory claimed) = (_work(_honest()), _work(_honest()));
        for (uint256 late; late < 2; ++late) {
            vm.warp(proved.terms.deadline + late);
            _assertNotAdmitted(proved, IEscrow.DeadlinePassed.selector);
        }
        vm.warp(proved.terms.deadline - 1);
        _prove(proved);
        _claim(claimed);
    }

    function test_admit_noEnding_reverts() external {
        _assertNotAdmitted(_work(_session(3, PAY_FULL)), ITraceErrors.BadEnding.selector);
    }

    function test_admit_finishAndAbortTogether_reverts() external {
        _assertNotAdmitted(_work(_session(3, FINISH | ABORT)), ITraceErrors.BadEnding.selector);
    }

    /// @dev Tick 0 shares its lane with tick 256, the last.
    function test_admit_endingOnAnEarlierTick_reverts() external {
        uint16[2][5] memory cases = [
            [uint16(2), 0],
            [uint16(257), 0],
            [uint16(257), 255],
            [uint16(259), 256],
            [uint16(256), 254]
        ];
        for (uint256 i; i < 2 * cases.length; ++i) {
            Trace memory trace = _session(cases[i / 2][0], FINISH);
            trace.rows[cases[i / 2][1]] |= i % 2 == 0 ? FINISH : ABORT;
            trace.replay(cases[i / 2][1]);
            _assertNotAdmitted(_work(trace), ITraceErrors.BadEnding.selector);
        }
    }

    function test_admit_gradeAboveTwo_reverts() external {
        Trace memory reserved = _session(3, FINISH | PAY_FULL | PAY_PARTIAL);
        _assertNotAdmitted(_work(_terms(), reserved, 3), IEscrow.GradeOutOfRange.selector);
        _assertNotAdmitted(_work(_terms(), _honest(), 255), IEscrow.GradeOutOfRange.selector);
    }

    /// @dev Invariant 6, on every ending, value of the pay pins and grade, with one pay pin and two, by both paths.
    function test_admit_everyPayAndGrade_paysAtMostTheGradeAndNothingOnAbort() external {
        uint256 start = vm.snapshotState();
        for (uint256 i; i < 96; ++i) {
            (bool aborts, bool onePin, bool claims) = (i & 1 != 0, i & 2 != 0, i & 4 != 0);
            (uint256 pay, uint8 grade) = ((i >> 3) & 3, uint8(i >> 5));
            Terms memory terms = _terms();
            if (onePin) terms.payLowPin = NO_PIN;
            uint256 pins = (pay >> 1) * PAY_FULL + (pay & 1) * PAY_PARTIAL;
            Work memory work = _work(terms, _session(2, pins | (aborts ? ABORT : FINISH)), grade);
            if (onePin) pay &= 2;

            if (pay == 3) _assertNotAdmitted(work, abi.encodeWithSelector(IEscrow.PayAboveGrade.selector, pay));
            else _assertPays(work, claims, aborts ? 0 : [0, PARTIAL_AMOUNT, AMOUNT][pay < grade ? pay : grade]);
            vm.revertToState(start);
        }
    }

    function testFuzz_admit_payPinsOfEarlierTicks_earnNothing(uint256 seed, bool claims) external {
        Random memory random = Random(seed);
        Trace memory trace = Traces.record(circuit, random, 2 + random.below(20), FINISH);
        for (uint256 tick; tick < trace.rows.length - 1; ++tick) trace.rows[tick] |= PAY_FULL | PAY_PARTIAL;
        trace.replay(0);
        _assertPays(_work(trace), claims, 0);
    }

    /// @dev `NO_PIN` is no column. Reading it as one would cost millions of gas in memory.
    function test_prove_onePayPin_costsNoMoreThanTwo() external {
        Terms memory terms = _terms();
        Trace memory trace = _session(256, FINISH | PAY_FULL);
        bytes[2] memory calls;
        calls[0] = _proofCall(_work(terms, trace, 2));
        terms.payLowPin = NO_PIN;
        calls[1] = _proofCall(_work(terms, trace, 2));
        uint256[2] memory costs;
        for (uint256 i; i < 2; ++i) {
            uint256 before = gasleft();
            _try(worker, 0, calls[i]);
            costs[i] = before - gasleft();
        }
        _assertCredits(NATIVE, 2 * AMOUNT, 0, 0);
        vm.assertLe(costs[1], costs[0]);
    }

    function test_admit_pinsInAnotherOrder_followsTheTerms() external {
        Terms memory terms = _terms();
        (terms.finishPin, terms.payLowPin) = (terms.payLowPin, terms.finishPin);
        (terms.abortPin, terms.payHighPin) = (terms.payHighPin, terms.abortPin);
        // Read this way, the two pins say finish and partial pay.
        _assertPays(_work(terms, _session(3, PAY_PARTIAL | FINISH), 2), false, PARTIAL_AMOUNT);
    }

    function test_admit_noTicksOrTooMany_reverts() external {
        Work memory work = _work(_honest());
        uint256 most = registry.maxTicks(tabletId);
        bytes memory reason = abi.encodeWithSelector(ITraceErrors.TickCountOutOfRange.selector, most);
        work.verdict.ticks = 0;
        _assertNotAdmitted(work, reason);
        work.verdict.ticks = uint16(most + 1);
        _assertNotAdmitted(work, reason);
    }

    function test_admit_oneByteMoreOrTheOtherEncoding_reverts() external {
        Work memory work = _work(_honest());
        (bytes memory proof, bytes memory claim) = (work.trace.asProof(), work.trace.asClaim());
        bytes4 wrongLength = ITraceErrors.WrongTraceLength.selector;
        _assertProofRefused(work, bytes.concat(proof, hex"00"), abi.encodeWithSelector(wrongLength, proof.length));
        _assertProofRefused(work, claim, abi.encodeWithSelector(wrongLength, proof.length));
        _assertClaimRefused(work, bytes.concat(claim, hex"00"), abi.encodeWithSelector(wrongLength, claim.length));
        _assertClaimRefused(work, proof, abi.encodeWithSelector(wrongLength, claim.length));
    }

    function test_admit_bitPastTheLastTick_reverts() external {
        Work memory work = _work(_honest());
        (bytes memory proof, bytes memory claim) = (work.trace.asProof(), work.trace.asClaim());
        proof[proof.length - 1] |= 0x10;
        claim[claim.length - 1] |= 0x01;
        _assertProofRefused(work, proof, abi.encodePacked(ITraceErrors.PaddingNotZero.selector));
        _assertClaimRefused(work, claim, abi.encodePacked(ITraceErrors.PaddingNotZero.selector));
    }

    function test_prove_wrongTicks_revertsWithTheFirst() external {
        Trace memory trace = _session(300, FINISH).flip(290, circuit.nIn).flip(270, circuit.nIn);
        Work memory work = _work(trace);
        vm.expectRevert(abi.encodeWithSelector(ITraceErrors.WrongTick.selector, 270));
        _prove(work);
    }

    function _assertPays(Work memory work, bool claims, uint256 earned) private {
        if (claims) {
            _claim(work);
            _settle(work);
        } else _prove(work);
        _assertCredits(NATIVE, earned + (claims ? BOND : 0), AMOUNT - earned, 0);
    }

    function _assertProofRefused(Work memory work, bytes memory pages, bytes memory reason) private {
        vm.expectRevert(reason);
        vm.prank(worker);
        escrow.prove(work.id, work.verdict, pages);
    }

    function _assertClaimRefused(Work memory work, bytes memory pages, bytes memory reason) private {
        vm.expectRevert(reason);
        vm.prank(worker);
        escrow.claim{value: BOND}(work.id, work.verdict, pages);
    }
}
