// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {vm} from "./support/Vm.sol";

contract ClosingTest is Fixture {
    function test_settle_windowEdges_paysFromItsEnd() external {
        (Work memory first, Work memory second) = (_claimed(_terms(), _honest()), _claimed(_terms(), _honest()));
        uint256 end = block.timestamp + 2 hours;
        vm.warp(end - 1);
        vm.expectRevert(IEscrow.WindowNotOver.selector);
        escrow.settle(first.id);

        vm.warp(end);
        vm.expectEmit(address(escrow));
        emit IEscrow.Settled(first.id);
        escrow.settle(first.id);
        _assertCredits(NATIVE, AMOUNT + BOND, 0, 0);
        vm.warp(end + 1);
        escrow.settle(second.id);
        _assertCredits(NATIVE, 2 * (AMOUNT + BOND), 0, 0);
    }

    function test_settle_largestAmountAndBond_doesNotOverflow() external {
        Terms memory terms = _terms();
        (terms.amount, terms.bond) = (type(uint128).max, type(uint128).max);
        _settle(_claimed(terms, _honest()));
        _assertCredits(NATIVE, 2 ** 129 - 2, 0, 0);
    }

    function test_refund_deadlineEdges_refundsFromIt() external {
        Terms memory terms = _terms();
        (bytes32 first, bytes32 second) = (_open(terms), _open(_terms()));
        vm.warp(terms.deadline - 1);
        address[3] memory senders = [client, judge, stranger];
        for (uint256 i; i < senders.length; ++i) {
            vm.expectRevert(IEscrow.DeadlineNotReached.selector);
            vm.prank(senders[i], worker);
            escrow.refund(first);
        }

        vm.warp(terms.deadline);
        vm.expectEmit(address(escrow));
        emit IEscrow.Refunded(first);
        vm.prank(stranger);
        escrow.refund(first);
        _assertCredits(NATIVE, 0, AMOUNT, 0);
        vm.warp(terms.deadline + 1);
        escrow.refund(second);
        _assertCredits(NATIVE, 0, 2 * AMOUNT, 0);
    }

    function test_refund_byTheWorker_succeedsAtAnyTime() external {
        bytes32 id = _open(_termsIn(address(token)));
        vm.prank(worker);
        escrow.refund(id);
        _assertStatus(id, Status.Refunded);
        _assertCredits(address(token), 0, AMOUNT, 0);
        _assertCredits(NATIVE, 0, 0, 0);
    }

    function test_refund_claimMadeInTheLastSecond_cannotOvertakeIt() external {
        Work memory work = _work(_honest());
        vm.warp(work.terms.deadline - 1);
        _claim(work);
        vm.warp(work.terms.deadline);
        vm.expectRevert(abi.encodeWithSelector(IEscrow.WrongStatus.selector, Status.Claimed));
        escrow.refund(work.id);
        vm.expectRevert(IEscrow.WindowNotOver.selector);
        escrow.settle(work.id);
        _settle(work);
        _assertCredits(NATIVE, AMOUNT + BOND, 0, 0);
    }

    /// @dev An open job has no time of settlement and an unknown one no deadline, so only the status holds them back.
    function test_everyAction_inEveryOtherStatus_reverts() external {
        for (uint8 status; status <= uint8(type(Status).max); ++status) {
            Work memory work = _inStatus(Status(status));
            bytes memory expected = abi.encodeWithSelector(IEscrow.WrongStatus.selector, status);
            if (Status(status) != Status.Open) {
                _assertNotAdmitted(work, expected);
                vm.expectRevert(expected);
                vm.prank(worker);
                escrow.refund(work.id);
                (, bytes memory reason) = _try(stranger, 0, _rejectCall(work.id));
                vm.assertEq(reason, expected);
            }
            if (Status(status) != Status.Claimed) {
                vm.expectRevert(expected);
                _challenge(work, 1);
                vm.expectRevert(expected);
                _settle(work);
            }
        }
    }

    function testFuzz_withdraw_anyPart_goesToTheChosenRecipient(uint256 part, bool native) external {
        address currency = native ? NATIVE : address(token);
        _prove(_work(_termsIn(currency), _honest(), 2));
        part = 1 + (part % AMOUNT);
        vm.expectEmit(address(escrow));
        emit IEscrow.Withdrawn(currency, worker, stranger, part);
        _withdraw(worker, currency, stranger, part);

        _assertCredits(currency, AMOUNT - part, 0, 0);
        vm.assertEq(_balance(currency, stranger), part);
        vm.assertEq(_balance(currency, address(escrow)), AMOUNT - part);
    }

    function test_withdraw_nothingOrMoreThanIsHeld_reverts() external {
        _prove(_work(_honest()));
        _open(_terms());
        _open(_termsIn(address(token)));
        vm.expectRevert(abi.encodeWithSelector(IEscrow.NotEnoughCredit.selector, AMOUNT));
        _withdraw(worker, NATIVE, worker, AMOUNT + 1);
        vm.expectRevert(abi.encodeWithSelector(IEscrow.NotEnoughCredit.selector, AMOUNT));
        _withdraw(worker, NATIVE, worker, 0);
        vm.expectRevert(abi.encodeWithSelector(IEscrow.NotEnoughCredit.selector, 0));
        _withdraw(worker, address(token), worker, 1);
        vm.expectRevert(abi.encodeWithSelector(IEscrow.NotEnoughCredit.selector, 0));
        vm.prank(stranger, worker);
        escrow.withdraw(NATIVE, stranger, 1);
    }

    function test_withdraw_toNobodyOrTheEscrow_reverts() external {
        _prove(_work(_termsIn(address(token)), _honest(), 2));
        vm.expectRevert(IEscrow.BadRecipient.selector);
        _withdraw(worker, address(token), address(0), 1);
        vm.expectRevert(IEscrow.BadRecipient.selector);
        _withdraw(worker, address(token), address(escrow), 1);
    }

    function test_receive_plainPayment_reverts() external {
        (bool success, ) = _try(client, 1, "");
        vm.assertFalse(success);
    }

    function _inStatus(Status status) private returns (Work memory work) {
        work = _work(_forged());
        if (status == Status.None) work.id = "unknown";
        else if (status == Status.Refunded) _try(worker, 0, abi.encodeCall(IEscrow.refund, (work.id)));
        else if (status != Status.Open) _claim(work);
        if (status == Status.Paid) _settle(work);
        if (status == Status.Fraud) _challenge(work, 1);
    }
}
