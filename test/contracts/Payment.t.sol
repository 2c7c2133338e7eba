// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Details, IEscrow, Permit, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {CallsWhenPaid, FixedAnswer, MockWallet} from "./mocks/Wallets.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

/// @notice The judge's fee, the rejection, the direct payment, and what a closed job tells.
contract PaymentTest is Fixture {
    using Traces for Trace;

    function setUp() public override {
        super.setUp();
        fee = FEE;
    }

    function test_openWith_aFee_takesItAndMakesItPartOfTheId() external {
        Terms memory terms = _terms();
        Permit memory none;
        vm.expectRevert(abi.encodeWithSelector(IEscrow.WrongValue.selector, AMOUNT + FEE));
        vm.prank(client);
        escrow.openWith{value: AMOUNT}(terms, FEE, none);

        bytes32 id = _open(terms);
        vm.assertEq(id, keccak256(abi.encode(terms, FEE)));
        Details memory details = escrow.getDetails(id);
        vm.assertEq(abi.encode(details.job.id, details.job.terms, details.fee), abi.encode(id, terms, FEE));
        vm.prank(client);
        vm.assertEq(escrow.openWith{value: AMOUNT}(terms, 0, none), keccak256(abi.encode(terms)));
    }

    function test_proveAndSettle_everyGrade_earnTheSameFee() external {
        for (uint8 grade; grade < 3; ++grade) {
            _prove(_work(_terms(), _honest(), grade));
            Work memory work = _work(_terms(), _honest(), grade);
            _claim(work);
            vm.assertEq(escrow.credit(NATIVE, judge), (2 * grade + 1) * FEE);
            _settle(work);
            vm.assertEq(escrow.credit(NATIVE, judge), (2 * grade + 2) * FEE);
            vm.assertEq(escrow.getDetails(work.id).grade, grade);
        }
    }

    function test_refundAndChallenge_largestAmounts_returnTheFee() external {
        Terms memory terms = _terms();
        (fee, terms.amount, terms.bond) = (type(uint128).max, type(uint128).max, type(uint128).max);
        _challenge(_claimed(terms, _forged()), 1);
        terms.salt = "again";
        bytes32 id = _open(terms);
        vm.prank(worker);
        escrow.refund(id);
        _assertCredits(NATIVE, 0, 4 * uint256(fee) + 2 ** 127, 2 ** 127 - 1);
        vm.assertEq(escrow.credit(NATIVE, judge), 0);
    }

    function test_reject_byAnyone_paysTheClientAndCreditsTheFee() external {
        for (uint256 i; i < 2; ++i) {
            address currency = [NATIVE, address(token)][i];
            bytes32 id = _open(_termsIn(currency));
            bytes memory signature = _rejection(id, JUDGE_KEY);
            vm.expectEmit(address(escrow));
            emit IEscrow.Rejected(id);
            vm.prank(stranger);
            escrow.reject(id, signature);

            _assertStatus(id, Status.Refunded);
            vm.assertTrue(escrow.getDetails(id).rejected);
            vm.assertEq(_balance(currency, client), FUNDS - FEE);
            vm.assertEq(escrow.credit(currency, judge), FEE);
            _assertCredits(currency, 0, 0, 0);
        }
    }

    function test_reject_anotherSignerJobOrMessage_reverts() external {
        (Work memory work, bytes32 other) = (_work(_terms(), _honest(), 0), _open(_terms()));
        bytes[4] memory signatures = [
            _rejection(work.id, WITNESS_KEY),
            _rejection(other, JUDGE_KEY),
            work.verdict.judgeSignature,
            bytes("")
        ];
        for (uint256 i; i < signatures.length; ++i) {
            vm.expectRevert(IEscrow.BadRejection.selector);
            vm.prank(judge);
            escrow.reject(work.id, signatures[i]);
        }
    }

    function test_reject_deadlineEdges_takesOnlyBefore() external {
        Terms memory terms = _terms();
        terms.judge = address(new MockWallet(judge));
        bytes32 id = _open(terms);
        bytes memory signature = _rejection(id, JUDGE_KEY);
        vm.warp(terms.deadline);
        vm.expectRevert(IEscrow.DeadlinePassed.selector);
        escrow.reject(id, signature);
        vm.warp(terms.deadline - 1);
        escrow.reject(id, signature);
    }

    function test_reject_clientRefusesPayment_creditsIt() external {
        client = address(new FixedAnswer(false, "no"));
        vm.deal(client, AMOUNT + FEE);
        bytes32 id = _open(_terms());
        _try(client, 0, _rejectCall(id));
        _assertCredits(NATIVE, 0, AMOUNT, 0);
    }

    /// @dev A vault that only opens and withdraws would keep for good any tokens that it was sent.
    function test_reject_clientHasCode_isSentOnlyWhatItAsksForOrHasAKeyTo() external {
        for (uint256 i; i < 3; ++i) {
            bytes32 id = _open(_termsIn(address(token)));
            uint256 before = token.balanceOf(client);
            vm.etch(client, new bytes(i == 0 ? 23 : 24));
            _try(i == 1 ? client : stranger, 0, _rejectCall(id));
            vm.assertEq(token.balanceOf(client) - before, i < 2 ? AMOUNT : 0);
            _assertCredits(address(token), 0, i < 2 ? 0 : AMOUNT, 0);
        }
    }

    function test_proveAndPay_everyGrade_sendsTheWorkersShareToThePayee() external {
        for (uint256 i; i < 2; ++i) {
            address currency = [NATIVE, address(token)][i];
            for (uint8 grade; grade < 3; ++grade) _proveAndPay(_work(_termsIn(currency), _honest(), grade), stranger);
            vm.assertEq(_balance(currency, stranger), AMOUNT + PARTIAL_AMOUNT);
            _assertCredits(currency, 0, 2 * AMOUNT - PARTIAL_AMOUNT, 0);
            vm.assertEq(escrow.credit(currency, judge), 3 * FEE);
        }
    }

    function test_proveAndPay_toNobodyOrTheEscrow_reverts() external {
        Work memory work = _work(_honest());
        for (uint256 i; i < 2; ++i) {
            vm.expectRevert(IEscrow.BadRecipient.selector);
            _proveAndPay(work, [address(0), address(escrow)][i]);
        }
    }

    function test_proveAndPay_payeeRefusesBurnsGasOrReenters_creditsTheWorker() external {
        bytes memory reentry = _rejectCall(_open(_terms()));
        address[3] memory payees = [
            address(new FixedAnswer(false, "no")),
            address(new CallsWhenPaid(address(escrow), reentry)),
            stranger
        ];
        vm.etch(stranger, hex"fe");
        for (uint256 i; i < payees.length; ++i) {
            Work memory work = _work(_honest());
            vm.expectEmit(address(escrow));
            emit IEscrow.PaymentFailed(work.id, worker, AMOUNT);
            _proveAndPay(work, payees[i]);
            _assertCredits(NATIVE, (i + 1) * AMOUNT, 0, 0);
        }
    }

    /// @dev The worker would otherwise have both the tokens and the credit, at the cost of other jobs.
    function test_proveAndPay_tokenMovesAndReturnsFalse_undoesTheTransfer() external {
        Work memory work = _work(_termsIn(address(token)), _honest(), 2);
        token.setDenies(true);
        _proveAndPay(work, stranger);
        vm.assertEq(token.balanceOf(stranger), 0);
        _assertCredits(address(token), AMOUNT, 0, 0);
    }

    function test_proveAndPay_paymentFailsOnLessThanItsFullGas_reverts() external {
        bytes memory data = _payCall(_work(_honest()), address(new FixedAnswer(false, "no")));
        vm.prank(worker);
        (, bytes memory reason) = address(escrow).call{gas: 300_000}(data);
        vm.assertEq(reason, abi.encodePacked(IEscrow.NotEnoughGas.selector));
    }

    function test_sendPayment_anotherCaller_reverts() external {
        _open(_terms());
        vm.expectRevert(IEscrow.NotEscrow.selector);
        vm.prank(client);
        escrow.sendPayment(NATIVE, client, 1);
    }

    function test_getDetails_eachWayToClose_givesItsBlock() external {
        (Work memory proved, Work memory rejected, Work memory declined) = (
            _work(_honest()),
            _work(_honest()),
            _work(_honest())
        );
        (Work memory settled, Work memory forged) = (_claimed(_terms(), _honest()), _claimed(_terms(), _forged()));
        vm.assertEq(escrow.getDetails(settled.id).closedBlock, 0);
        vm.roll(777);
        _prove(proved);
        _try(stranger, 0, _rejectCall(rejected.id));
        _try(worker, 0, abi.encodeCall(IEscrow.refund, (declined.id)));
        _challenge(forged, 1);
        _settle(settled);

        (Details[] memory list, ) = escrow.listDetails(false, 0, 5);
        for (uint256 i; i < 5; ++i) {
            vm.assertEq(list[i].closedBlock, 777);
            vm.assertEq(list[i].rejected, i == 1);
            vm.assertEq(bytes32(list[i].verdictHash), i == 0 ? bytes32(bytes16(_digest(proved))) : bytes32(0));
        }
    }

    function test_prove_byAPlainAccount_leavesTheTraceToItsInput() external {
        bytes memory data = _proofCall(_work(_honest()));
        vm.recordLogs();
        vm.prank(worker, worker);
        (bool success, ) = address(escrow).call(data);
        vm.assertTrue(success);
        vm.assertEq(vm.getRecordedLogs().length, 1);
    }

    /// @dev A contract has no code while it is being created, and an account that delegates (EIP-7702) is its own origin.
    function test_prove_callMayNotBeTheInput_emitsTheTrace() external {
        for (uint256 i; i < 2; ++i) {
            Work memory work = _work(_honest());
            if (i == 1) vm.etch(worker, hex"00");
            vm.expectEmit(address(escrow));
            emit IEscrow.ProofTrace(work.id, work.trace.asProof());
            vm.prank(worker, i == 1 ? worker : stranger);
            escrow.prove(work.id, work.verdict, work.trace.asProof());
        }
    }
}
