// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";
import {IEscrow, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {MockToken, NoReturnToken} from "./mocks/Tokens.sol";
import {CallsWhenPaid, FixedAnswer, MockWallet} from "./mocks/Wallets.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

/// @notice Tokens and wallets that misbehave.
contract HostileTest is Fixture {
    using Traces for Trace;

    function test_openAndClaim_tokenDeliversLessOrMore_revert() external {
        Work memory work = _work(_termsIn(address(token)), _honest(), 2);
        for (int256 skew = -1; skew <= 1; skew += 2) {
            token.setSkew(skew);
            vm.expectRevert(IEscrow.InexactTransfer.selector);
            _open(_termsIn(address(token)));
            vm.expectRevert(IEscrow.InexactTransfer.selector);
            _claim(work);
        }
    }

    function test_open_tokenSaysYesAndMovesNothing_reverts() external {
        Terms memory terms = _termsIn(address(new FixedAnswer(true, abi.encode(true))));
        vm.expectRevert(IEscrow.InexactTransfer.selector);
        _open(terms);
    }

    function test_open_tokenWithoutCode_reverts() external {
        (bool success, ) = _try(client, 0, abi.encodeCall(IEscrow.open, (_termsIn(stranger))));
        vm.assertFalse(success);
    }

    function test_openAndWithdraw_tokenReturnsFalse_revert() external {
        _prove(_work(_termsIn(address(token)), _honest(), 2));
        // PUSH1 32, PUSH0, RETURN
        vm.etch(address(token), hex"60205ff3");
        bytes memory reason = abi.encodeWithSelector(SafeERC20.SafeERC20FailedOperation.selector, token);
        vm.expectRevert(reason);
        _open(_termsIn(address(token)));
        vm.expectRevert(reason);
        _withdraw(worker, address(token), worker, AMOUNT);
    }

    function test_job_tokenReturnsNothing_isPaidOut() external {
        NoReturnToken mute = new NoReturnToken(6);
        for (uint256 i; i < 2; ++i) {
            mute.mint([client, worker][i], AMOUNT);
            vm.prank([client, worker][i]);
            mute.approve(address(escrow), AMOUNT);
        }
        _settle(_claimed(_termsIn(address(mute)), _honest()));
        _withdraw(worker, address(mute), worker, AMOUNT + BOND);
        vm.assertEq(mute.balanceOf(worker), 2 * AMOUNT);
    }

    function test_open_afterADonation_takesOnlyItsAmount() external {
        token.mint(address(escrow), 5);
        _prove(_work(_termsIn(address(token)), _honest(), 2));
        _assertCredits(address(token), AMOUNT, 0, 0);
        vm.assertEq(token.balanceOf(address(escrow)), AMOUNT + 5);
    }

    /// @dev One transfer could otherwise be counted by two calls, or a withdrawal hidden inside a deposit.
    function test_everyTransfer_tokenReentersAnyOther_reverts() external {
        _prove(_work(_termsIn(address(token)), _honest(), 2));
        Work memory work = _work(_termsIn(address(token)), _honest(), 2);
        bytes[5] memory calls = [
            abi.encodeCall(IEscrow.open, (_termsIn(address(token)))),
            _claimCall(work),
            abi.encodeCall(IEscrow.withdraw, (address(token), worker, 1)),
            _payCall(work, worker),
            _rejectCall(work.id)
        ];
        // The last two turn a failed transfer into credit, so they are tried only as the inner call.
        for (uint256 i; i < 15; ++i) {
            token.setHook(address(escrow), calls[i % 5]);
            (, bytes memory reason) = _try(i < 5 ? client : worker, 0, calls[i / 5]);
            vm.assertEq(reason, abi.encodePacked(ReentrancyGuardTransient.ReentrancyGuardReentrantCall.selector));
        }
    }

    function test_withdraw_recipientReenters_reverts() external {
        Terms memory terms = _terms();
        bytes memory again = abi.encodeCall(IEscrow.withdraw, (NATIVE, stranger, 1));
        terms.worker = address(new CallsWhenPaid(address(escrow), again));
        _prove(_work(terms, _honest(), 2));
        vm.expectRevert(ReentrancyGuardTransient.ReentrancyGuardReentrantCall.selector);
        _withdraw(terms.worker, NATIVE, terms.worker, 1);
    }

    /// @dev Closing has no lock. Credit that it writes before the money is in must stand or fall with the transfer.
    function test_claim_tokenChallengesBeforeTheBondArrives_staysCovered() external {
        Work memory work = _work(_termsIn(address(token)), _forged(), 2);
        token.setHook(address(escrow), _challengeCall(work, 1));
        token.setSkew(-int128(BOND));
        vm.expectRevert(IEscrow.InexactTransfer.selector);
        _claim(work);
        _assertStatus(work.id, Status.Open);

        token.setSkew(0);
        _claim(work);
        _assertStatus(work.id, Status.Fraud);
        (, uint256 claims) = escrow.listClaims(0, 1);
        vm.assertEq(claims, 0);
        _assertCredits(address(token), 0, AMOUNT + 51, 0);
        vm.assertEq(escrow.credit(address(token), address(token)), 50);
        vm.assertEq(token.balanceOf(address(escrow)), AMOUNT + BOND);
    }

    /// @dev Invariant 8, for each way to close.
    function test_closing_tokenRefusesEveryCall_succeeds() external {
        address frozen = address(token);
        Work memory proved = _work(_termsIn(frozen), _honest(), 2);
        (Work memory honest, Work memory forged) = (
            _claimed(_termsIn(frozen), _honest()),
            _claimed(_termsIn(frozen), _forged())
        );
        bytes32 expired = _open(_termsIn(frozen));
        vm.etch(frozen, hex"fe");

        _prove(proved);
        _challenge(forged, 1);
        _settle(honest);
        vm.warp(block.timestamp + 1 days);
        escrow.refund(expired);
        _assertCredits(frozen, 2 * AMOUNT + BOND, 2 * AMOUNT + 51, 50);
    }

    function test_withdraw_blockedHolder_keepsItsCreditForAnotherAddress() external {
        _prove(_work(_termsIn(address(token)), _honest(), 2));
        token.setBlocked(worker, true);
        vm.expectRevert(abi.encodeWithSelector(MockToken.Blocked.selector, worker));
        _withdraw(worker, address(token), worker, AMOUNT);
        _withdraw(worker, address(token), stranger, AMOUNT);
        vm.assertEq(token.balanceOf(stranger), AMOUNT);
    }

    function test_challenge_clientRefusesPayment_stillCloses() external {
        client = address(new FixedAnswer(false, "no"));
        vm.deal(client, AMOUNT);
        _challenge(_claimed(_terms(), _forged()), 1);
        vm.expectRevert(bytes("no"));
        _withdraw(client, NATIVE, client, AMOUNT);
        _withdraw(client, NATIVE, stranger, AMOUNT + 51);
        vm.assertEq(stranger.balance, AMOUNT + 51);
    }

    function test_claim_walletHidesItsCall_stillEmitsTheTrace() external {
        MockWallet wallet = new MockWallet(worker);
        Terms memory terms = _terms();
        terms.worker = address(wallet);
        Work memory work = _work(terms, _honest(), 2);
        bytes memory hidden = _claimCall(work);
        for (uint256 i; i < hidden.length; ++i) hidden[i] = ~hidden[i];

        vm.expectEmit(address(escrow));
        emit IEscrow.Claimed(work.id, 2, "deliverable", "evidence", work.trace.asClaim());
        vm.prank(worker, worker);
        wallet.executeInverted{value: BOND}(address(escrow), BOND, hidden);
        _settle(work);
        vm.assertEq(escrow.credit(NATIVE, address(wallet)), AMOUNT + BOND);
        _assertCredits(NATIVE, 0, 0, 0);
    }

    function test_challenge_throughAWallet_paysTheWalletAndNotItsRelayer() external {
        MockWallet wallet = new MockWallet(stranger);
        bytes memory data = _challengeCall(_claimed(_terms(), _forged()), 1);
        vm.prank(stranger, stranger);
        wallet.execute(address(escrow), 0, data);
        vm.assertEq(escrow.credit(NATIVE, address(wallet)), 50);
        _assertCredits(NATIVE, 0, AMOUNT + 51, 0);
    }

    function test_prove_workerIsOnlyTheOrigin_reverts() external {
        MockWallet wallet = new MockWallet(worker);
        bytes memory data = _proofCall(_work(_honest()));
        vm.expectRevert(IEscrow.NotWorker.selector);
        vm.prank(worker, worker);
        wallet.execute(address(escrow), 0, data);
    }
}
