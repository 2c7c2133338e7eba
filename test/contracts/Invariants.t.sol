// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Details, IEscrow, Job, Permit, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {CallsWhenPaid, FixedAnswer} from "./mocks/Wallets.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {ABORT, FINISH, PAY_FULL, PAY_PARTIAL, Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

/// @notice Random sequences of actions by parties who change roles, in a coin and in a token that blocks holders
/// or denies its transfers, with payees that refuse, burn all gas or re-enter. A model says whether each action must
/// succeed, and whom it pays or credits.
contract InvariantsTest is Fixture {
    using Traces for Trace;

    struct Entry {
        Work work;
        Status status;
        /// @dev What the trace earns, by the table of outcomes.
        uint256 earned;
        uint256 fee;
        uint256 settleAt;
        /// @dev The hash of the job as it was when it closed.
        bytes32 closedAs;
    }

    struct Target {
        address target;
        bytes4[] selectors;
    }

    Entry[] private _entries;
    /// @dev The last is the judge, who takes no other role.
    address[4] private _parties;
    /// @dev None of these takes the coin.
    address[3] private _hostile;
    bool private _denies;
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
        (_parties, _now) = ([client, worker, stranger, judge], block.timestamp);
        bytes memory again = abi.encodeCall(IEscrow.sendPayment, (NATIVE, stranger, 1));
        _hostile = [
            address(new FixedAnswer(false, "no")),
            address(new CallsWhenPaid(address(escrow), again)),
            address(0xb042)
        ];
        vm.etch(_hostile[2], hex"fe");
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
        uint256 action = random.below(21);
        address sender = _parties[random.below(3)];
        if (action < 4 || _entries.length == 0) return _actOpen(random);

        // One of the latest jobs, which are the likeliest to be live.
        Entry storage entry = _entries[_entries.length - 1 - random.below(_entries.length < 4 ? _entries.length : 4)];
        if (action < 5) _actProve(entry);
        else if (action < 8) _actProveAndPay(entry, random.below(2) == 0 ? sender : _hostile[random.below(3)]);
        else if (action < 11) _actClaim(entry);
        else if (action < 13) _actChallenge(entry, sender, random.below(2));
        else if (action < 15) _actSettle(entry, sender);
        else if (action < 16) _actRefund(entry, sender);
        else if (action < 17) _actReject(entry, sender);
        else if (action < 19) _actWithdraw(entry.work.terms.token, _parties[random.below(4)], random);
        else if (action < 20) _now += random.below(3 hours);
        else if (random.below(4) == 0) token.setDenies(_denies = !_denies);
        else _actBlock(random.below(4) == 0 ? address(escrow) : sender);
    }

    /// @dev Invariant 1. Nothing is donated here, so the balance is exact.
    function invariant_balance_coversEscrowBondsAndCredits() external view {
        for (uint256 i; i < 2; ++i) {
            address currency = [NATIVE, address(token)][i];
            uint256 held;
            for (uint256 j; j < 4; ++j) held += escrow.credit(currency, _parties[j]);
            (Details[] memory list, ) = escrow.listDetails(false, 0, type(uint256).max);
            for (uint256 j; j < list.length; ++j) {
                Job memory job = list[j].job;
                if (job.terms.token != currency || job.progress.status > Status.Claimed) continue;
                held += uint256(job.terms.amount) + list[j].fee;
                if (job.progress.status == Status.Claimed) held += job.terms.bond;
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
        token.setDenies(false);
        for (uint256 i; i < 8; ++i) {
            (address currency, address holder) = ([NATIVE, address(token)][i % 2], _parties[i / 2]);
            if (_owed[currency][holder] != 0) _withdraw(holder, currency, witness, _owed[currency][holder]);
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
        fee = random.below(3) == 0 ? 0 : uint128(random.below(1 << random.below(128)));
        if (!_moves(terms.token, terms.client)) {
            Permit memory none;
            (bool opened, ) = _try(terms.client, 0, abi.encodeCall(IEscrow.openWith, (terms, fee, none)));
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
        uint256 grade = [0, 1, 2, 2][random.below(4)];
        entry.work = _work(terms, trace, uint8(grade));
        (entry.status, entry.fee) = (Status.Open, fee);
        entry.earned = aborts ? 0 : [0, terms.partialAmount, terms.amount][pay < grade ? pay : grade];
    }

    function _actProve(Entry storage entry) private {
        Work memory work = entry.work;
        (bool success, ) = _tryProve(work);
        vm.assertEq(success, _proves(entry));
        if (success) _close(entry, Status.Paid, entry.earned, work.terms.amount - entry.earned, true);
    }

    function _actProveAndPay(Entry storage entry, address payee) private {
        Terms storage terms = entry.work.terms;
        uint256 before = _balance(terms.token, payee);
        (bool success, ) = _try(terms.worker, 0, _payCall(entry.work, payee));
        vm.assertEq(success, _proves(entry));
        if (!success) return;
        uint256 sent = _arrives(terms.token, payee) ? entry.earned : 0;
        vm.assertEq(_balance(terms.token, payee), before + sent);
        _close(entry, Status.Paid, entry.earned - sent, terms.amount - entry.earned, true);
    }

    function _actReject(Entry storage entry, address sender) private {
        Terms storage terms = entry.work.terms;
        uint256 before = _balance(terms.token, terms.client);
        (bool success, ) = _try(sender, 0, _rejectCall(entry.work.id));
        vm.assertEq(success, _admits(entry));
        if (!success) return;
        uint256 sent = _arrives(terms.token, terms.client) ? terms.amount : 0;
        vm.assertEq(_balance(terms.token, terms.client), before + sent);
        _close(entry, Status.Refunded, 0, terms.amount - sent, true);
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
        _close(entry, Status.Fraud, 0, work.terms.amount + (uint256(work.terms.bond) + 1) / 2, false);
    }

    function _actSettle(Entry storage entry, address sender) private {
        Terms storage terms = entry.work.terms;
        (bool success, ) = _try(sender, 0, abi.encodeCall(IEscrow.settle, (entry.work.id)));
        vm.assertEq(success, entry.status == Status.Claimed && _now >= entry.settleAt);
        if (success) _close(entry, Status.Paid, entry.earned + terms.bond, terms.amount - entry.earned, true);
    }

    function _actRefund(Entry storage entry, address sender) private {
        Terms storage terms = entry.work.terms;
        (bool success, ) = _try(sender, 0, abi.encodeCall(IEscrow.refund, (entry.work.id)));
        vm.assertEq(success, entry.status == Status.Open && (sender == terms.worker || _now >= terms.deadline));
        if (success) _close(entry, Status.Refunded, 0, terms.amount, false);
    }

    function _actWithdraw(address currency, address holder, Random memory random) private {
        (uint256 owed, address to) = (_owed[currency][holder], _parties[random.below(3)]);
        uint256 amount = [owed, owed + 1, random.below(owed + 1)][random.below(3)];
        uint256 before = _balance(currency, to);
        (bool success, ) = _try(holder, 0, abi.encodeCall(IEscrow.withdraw, (currency, to, amount)));
        vm.assertEq(success, amount != 0 && amount <= owed && _arrives(currency, to));
        if (!success) return;
        _owed[currency][holder] -= amount;
        vm.assertEq(_balance(currency, to), before + amount);
    }

    function _actBlock(address holder) private {
        token.setBlocked(holder, _blocked[holder] = !_blocked[holder]);
    }

    function _close(Entry storage entry, Status status, uint256 toWorker, uint256 toClient, bool feeEarned) private {
        Terms storage terms = entry.work.terms;
        _owed[terms.token][terms.worker] += toWorker;
        _owed[terms.token][terms.client] += toClient;
        _owed[terms.token][feeEarned ? judge : terms.client] += entry.fee;
        (entry.status, entry.closedAs) = (status, _hashOfJob(entry));
    }

    function _assertOwed() private view {
        for (uint256 i; i < 8; ++i) {
            (address currency, address holder) = ([NATIVE, address(token)][i % 2], _parties[i / 2]);
            vm.assertEq(escrow.credit(currency, holder), _owed[currency][holder]);
        }
    }

    function _hashOfJob(Entry storage entry) private view returns (bytes32) {
        return keccak256(abi.encode(escrow.getDetails(entry.work.id)));
    }

    function _admits(Entry storage entry) private view returns (bool) {
        return entry.status == Status.Open && _now < entry.work.terms.deadline;
    }

    function _proves(Entry storage entry) private view returns (bool) {
        Trace memory trace = entry.work.trace;
        return _admits(entry) && !trace.isWrong(0) && !trace.isWrong(1);
    }

    /// @dev Whether a payment out of the escrow succeeds.
    function _arrives(address currency, address to) private view returns (bool) {
        return currency == NATIVE ? to.code.length == 0 : _moves(currency, to) && !_denies;
    }

    /// @dev Whether money can pass between the escrow and `party`.
    function _moves(address currency, address party) private view returns (bool) {
        return currency == NATIVE || !(_blocked[party] || _blocked[address(escrow)]);
    }
}
