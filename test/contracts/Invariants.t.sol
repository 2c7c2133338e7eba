// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Job, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {ABORT, FINISH, PAY_FULL, PAY_PARTIAL, Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

/// @notice Random sequences of actions by parties who change roles, in a coin and in a token that blocks holders.
/// A model says whether each action must succeed and whom it credits.
contract InvariantsTest is Fixture {
    using Traces for Trace;

    struct Entry {
        Work work;
        Status status;
        /// @dev What the trace earns, by the table of outcomes.
        uint256 earned;
        uint256 settleAt;
        /// @dev The hash of the job as it was when it closed.
        bytes32 closedAs;
    }

    struct Target {
        address target;
        bytes4[] selectors;
    }

    Entry[] private _entries;
    address[3] private _parties;
    mapping(address currency => mapping(address holder => uint256)) private _owed;
    mapping(address holder => bool) private _blocked;
    uint256 private _now;

    /// @dev The runner does not carry the time from one call to the next.
    modifier inTime() {
        vm.warp(_now);
        _;
    }

    function setUp() public override {
        super.setUp();
        _fund(stranger);
        (_parties, _now) = ([client, worker, stranger], block.timestamp);
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(this);
    }

    function targetSelectors() external view returns (Target[] memory targets) {
        targets = new Target[](1);
        targets[0] = Target(address(this), new bytes4[](1));
        targets[0].selectors[0] = this.act.selector;
    }

    /// @dev The count of jobs is mixed in, since the runner often repeats a seed.
    function act(uint256 seed) external inTime {
        Random memory random = Random(uint256(keccak256(abi.encode(seed, _entries.length, _now))));
        uint256 action = random.below(16);
        address sender = _parties[random.below(3)];
        if (action < 3 || _entries.length == 0) return _actOpen(random);

        // One of the latest jobs, which are the likeliest to be live.
        Entry storage entry = _entries[_entries.length - 1 - random.below(_entries.length < 4 ? _entries.length : 4)];
        if (action < 4) _actProve(entry);
        else if (action < 7) _actClaim(entry);
        else if (action < 9) _actChallenge(entry, sender, random.below(2));
        else if (action < 11) _actSettle(entry, sender);
        else if (action < 12) _actRefund(entry, sender);
        else if (action < 14) _actWithdraw(entry.work.terms.token, sender, random);
        else if (action < 15) _now += random.below(3 hours);
        else _actBlock(random.below(4) == 0 ? address(escrow) : sender);
    }

    /// @dev Invariant 1. Nothing is donated here, so the balance is exact.
    function invariant_balance_coversEscrowBondsAndCredits() external view {
        for (uint256 i; i < 2; ++i) {
            address currency = [NATIVE, address(token)][i];
            uint256 held;
            for (uint256 j; j < 3; ++j) held += escrow.credit(currency, _parties[j]);
            (Job[] memory jobs, ) = escrow.listJobs(0, type(uint256).max);
            for (uint256 j; j < jobs.length; ++j) {
                if (jobs[j].terms.token != currency) continue;
                if (jobs[j].progress.status == Status.Open) held += jobs[j].terms.amount;
                if (jobs[j].progress.status == Status.Claimed)
                    held += uint256(jobs[j].terms.amount) + jobs[j].terms.bond;
            }
            vm.assertEq(_balance(currency, address(escrow)), held);
        }
    }

    /// @dev Invariants 2 and 6.
    function invariant_closing_creditsByTheTableOnceAndForGood() external view {
        _assertOwed();
        uint256 claimed;
        for (uint256 i; i < _entries.length; ++i) {
            Entry storage entry = _entries[i];
            _assertStatus(entry.work.id, entry.status);
            if (entry.closedAs != 0) vm.assertEq(_hashOfJob(entry), entry.closedAs);
            if (entry.status == Status.Claimed) ++claimed;
        }
        (Job[] memory claims, ) = escrow.listClaims(0, type(uint256).max);
        vm.assertEq(claims.length, claimed);
        for (uint256 i; i < claimed; ++i) {
            vm.assertTrue(claims[i].progress.status == Status.Claimed && claims[i].progress.claimIndex == i);
        }
    }

    /// @dev Invariant 8: wherever a sequence ends, an outsider closes every job while the token refuses all
    /// transfers. Once it relents, all that is left can be withdrawn.
    function afterInvariant() external {
        vm.warp(_now += 365 days);
        token.setBlocked(address(escrow), true);
        for (uint256 i; i < _entries.length; ++i) {
            if (_entries[i].status == Status.Open) _actRefund(_entries[i], address(this));
            if (_entries[i].status == Status.Claimed) _actSettle(_entries[i], address(this));
            vm.assertTrue(escrow.getJob(_entries[i].work.id).progress.status >= Status.Paid);
        }
        _assertOwed();

        token.setBlocked(address(escrow), false);
        for (uint256 i; i < 6; ++i) {
            (address currency, address holder) = ([NATIVE, address(token)][i % 2], _parties[i / 2]);
            if (_owed[currency][holder] != 0) _withdraw(holder, currency, judge, _owed[currency][holder]);
        }
        vm.assertEq(address(escrow).balance + token.balanceOf(address(escrow)), 0);
    }

    function _actOpen(Random memory random) private {
        Terms memory terms = _termsIn(random.below(2) == 0 ? NATIVE : address(token));
        (terms.client, terms.worker) = (_parties[random.below(3)], _parties[random.below(3)]);
        terms.amount = uint128(1 + random.below(1 << random.below(128)));
        terms.partialAmount = uint128(random.below(uint256(terms.amount) + 1));
        terms.bond = uint128(1 + random.below(1 << random.below(128)));
        terms.deadline = uint40(_now + 1 + random.below(8 hours));
        if (random.below(6) == 0) (terms.window, terms.bond) = (0, 0);
        if (!_moves(terms.token, terms.client)) {
            (bool opened, ) = _try(terms.client, 0, abi.encodeCall(IEscrow.open, (terms)));
            return vm.assertFalse(opened);
        }

        (uint256 pay, bool aborts) = (random.below(3), random.below(5) == 0);
        Trace memory trace = Traces.record(
            circuit,
            random,
            2,
            [0, PAY_PARTIAL, PAY_FULL][pay] | (aborts ? ABORT : FINISH)
        );
        if (random.below(2) == 0) trace.flip(random.below(2), trace.firstOutput());
        Entry storage entry = _entries.push();
        entry.work = _work(terms, trace, uint8(pay + random.below(3 - pay)));
        entry.status = Status.Open;
        entry.earned = aborts ? 0 : [0, terms.partialAmount, terms.amount][pay];
    }

    function _actProve(Entry storage entry) private {
        Work memory work = entry.work;
        (bool success, ) = _tryProve(work);
        vm.assertEq(success, _admits(entry) && !work.trace.isWrong(0) && !work.trace.isWrong(1));
        if (success) _close(entry, Status.Paid, entry.earned, work.terms.amount - entry.earned);
    }

    function _actClaim(Entry storage entry) private {
        Terms storage terms = entry.work.terms;
        (bool success, ) = _tryClaim(entry.work);
        vm.assertEq(success, _admits(entry) && terms.window != 0 && _moves(terms.token, terms.worker));
        if (success) (entry.status, entry.settleAt) = (Status.Claimed, _now + terms.window);
    }

    function _actChallenge(Entry storage entry, address sender, uint256 tick) private {
        Work memory work = entry.work;
        (bool success, ) = _try(sender, 0, _challengeCall(work, tick));
        vm.assertEq(success, entry.status == Status.Claimed && work.trace.isWrong(tick));
        if (!success) return;
        _owed[work.terms.token][sender] += work.terms.bond / 2;
        _close(entry, Status.Fraud, 0, work.terms.amount + (uint256(work.terms.bond) + 1) / 2);
    }

    function _actSettle(Entry storage entry, address sender) private {
        Terms storage terms = entry.work.terms;
        (bool success, ) = _try(sender, 0, abi.encodeCall(IEscrow.settle, (entry.work.id)));
        vm.assertEq(success, entry.status == Status.Claimed && _now >= entry.settleAt);
        if (success) _close(entry, Status.Paid, entry.earned + terms.bond, terms.amount - entry.earned);
    }

    function _actRefund(Entry storage entry, address sender) private {
        Terms storage terms = entry.work.terms;
        (bool success, ) = _try(sender, 0, abi.encodeCall(IEscrow.refund, (entry.work.id)));
        vm.assertEq(success, entry.status == Status.Open && (sender == terms.worker || _now >= terms.deadline));
        if (success) _close(entry, Status.Refunded, 0, terms.amount);
    }

    function _actWithdraw(address currency, address holder, Random memory random) private {
        (uint256 owed, address to) = (_owed[currency][holder], _parties[random.below(3)]);
        uint256 amount = [owed, owed + 1, random.below(owed + 1)][random.below(3)];
        uint256 before = _balance(currency, to);
        (bool success, ) = _try(holder, 0, abi.encodeCall(IEscrow.withdraw, (currency, to, amount)));
        vm.assertEq(success, amount != 0 && amount <= owed && _moves(currency, to));
        if (!success) return;
        _owed[currency][holder] -= amount;
        vm.assertEq(_balance(currency, to), before + amount);
    }

    function _actBlock(address holder) private {
        token.setBlocked(holder, _blocked[holder] = !_blocked[holder]);
    }

    function _close(Entry storage entry, Status status, uint256 toWorker, uint256 toClient) private {
        Terms storage terms = entry.work.terms;
        _owed[terms.token][terms.worker] += toWorker;
        _owed[terms.token][terms.client] += toClient;
        (entry.status, entry.closedAs) = (status, _hashOfJob(entry));
    }

    function _assertOwed() private view {
        for (uint256 i; i < 6; ++i) {
            (address currency, address holder) = ([NATIVE, address(token)][i % 2], _parties[i / 2]);
            vm.assertEq(escrow.credit(currency, holder), _owed[currency][holder]);
        }
    }

    function _hashOfJob(Entry storage entry) private view returns (bytes32) {
        return keccak256(abi.encode(escrow.getJob(entry.work.id)));
    }

    function _admits(Entry storage entry) private view returns (bool) {
        return entry.status == Status.Open && _now < entry.work.terms.deadline;
    }

    /// @dev Whether money can pass between the escrow and `party`.
    function _moves(address currency, address party) private view returns (bool) {
        return currency == NATIVE || !(_blocked[party] || _blocked[address(escrow)]);
    }
}
