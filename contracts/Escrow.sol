// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Details, IEscrow, Job, Permit, Progress, SignedVerdict, Status, Terms} from "./interfaces/IEscrow.sol";
import {EndingPins, IRegistry, NO_PIN, Tablet} from "./interfaces/IRegistry.sol";
import {Launched} from "./lib/Launched.sol";
import {Pages} from "./lib/Pages.sol";
import {Programs} from "./lib/Programs.sol";
import {StoredTerms, TabletRef, TermsStore} from "./lib/TermsStore.sol";
import {Transfers} from "./lib/Transfers.sol";
import {Verdicts} from "./lib/Verdicts.sol";

/// @title The job escrow
contract Escrow is IEscrow, Launched, ReentrancyGuardTransient {
    using TermsStore for TabletRef;

    /// @dev What changes about a job. All but `traceHash`, which only a claim writes, shares one slot.
    struct State {
        Status status;
        uint8 pay;
        uint8 grade;
        bool rejected;
        uint16 ticks;
        uint40 number;
        uint40 closedBlock;
        /// @dev Of a proof, `Details.verdictHash`. Of a claim, `settleAt`, `claimBlock` and `claimIndex`, in 40 bits each.
        uint128 admission;
        bytes32 traceHash;
    }

    uint8 private constant PARTIAL = 1;
    uint8 private constant FULL = 2;
    uint256 private constant MAX_DURATION = 365 days;
    uint256 private constant MIN_WINDOW = 2 hours;
    uint256 private constant MAX_WINDOW = 7 days;
    /// @dev What a direct payment may use, and what must be left before it for the call to be given all of that.
    uint256 private constant PAYMENT_GAS = 300_000;
    uint256 private constant GAS_BEFORE_PAYMENT = 310_000;
    /// @dev The code of an account that delegates (EIP-7702), and still has its key.
    uint256 private constant DELEGATION_BYTES = 23;

    /// @inheritdoc IEscrow
    IRegistry public immutable registry;

    /// @inheritdoc IEscrow
    mapping(address token => mapping(address holder => uint256)) public credit;
    mapping(bytes32 id => State) private _states;
    uint40 private _jobCount;
    uint40 private _claimCount;
    /// @dev The jobs that are claimed, in no order, so that the cost of listing them ignores closed jobs.
    mapping(uint256 index => bytes32 id) private _claims;
    /// @dev What the registry said of a tablet, which never changes. It spares each later job the call.
    mapping(bytes32 hash => TabletRef) private _tablets;

    constructor(IRegistry registry_) {
        registry = registry_;
    }

    /// @inheritdoc IEscrow
    function open(Terms calldata terms) external payable returns (bytes32 id) {
        Permit memory none;
        return openWith(terms, 0, none);
    }

    /// @inheritdoc IEscrow
    function openWith(
        Terms memory terms,
        uint128 fee,
        Permit memory permit
    ) public payable nonReentrant returns (bytes32 id) {
        // Otherwise anyone could spend the client's allowance, or a copy of its permit, on other terms.
        require(msg.sender == terms.client, NotClient());
        id = TermsStore.idOf(terms, fee);
        State storage job = _states[id];
        // An id is used once, so a verdict is spent with its job.
        require(job.status == Status.None, JobExists());
        TabletRef tablet = _find(terms.tablet);
        (, uint256 nOut, , ) = tablet.sizes();
        _checkPins(terms, nOut);
        _checkTerms(terms);

        uint40 number = ++_jobCount;
        (job.status, job.number) = (Status.Open, number);
        TermsStore.write(number, StoredTerms(terms, fee, tablet));
        emit Opened(id, terms.client, terms.worker);
        Transfers.take(terms.token, uint256(terms.amount) + fee, permit, id, terms.deadline);
    }

    /// @inheritdoc IEscrow
    function prove(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace) external {
        (address token, uint256 earned) = _prove(id, verdict, trace);
        _credit(token, msg.sender, earned);
    }

    /// @inheritdoc IEscrow
    function proveAndPay(
        bytes32 id,
        SignedVerdict calldata verdict,
        bytes calldata trace,
        address payee
    ) external nonReentrant {
        _checkRecipient(payee);
        (address token, uint256 earned) = _prove(id, verdict, trace);
        if (earned != 0) _sendOrCredit(id, token, msg.sender, payee, earned);
    }

    /// @inheritdoc IEscrow
    function claim(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace) external payable nonReentrant {
        State storage job = _expect(id, Status.Open);
        StoredTerms memory stored = TermsStore.read(job.number);
        Terms memory terms = stored.terms;
        require(terms.window != 0, ProofOnly());
        (uint8 pay, bytes32 traceHash, ) = _admit(id, stored, verdict, trace, false);

        uint40 index = _claimCount++;
        _claims[index] = id;
        uint128 admission = uint128(((block.timestamp + terms.window) << 80) | (block.number << 40) | index);
        (job.status, job.pay, job.grade, job.ticks) = (Status.Claimed, pay, verdict.grade, verdict.ticks);
        (job.admission, job.traceHash) = (admission, traceHash);
        // A smart wallet can hide the trace from the transaction's input, but not from this event.
        emit Claimed(id, pay, verdict.deliverable, verdict.evidence, trace);
        Permit memory none;
        Transfers.take(terms.token, terms.bond, none, 0, 0);
    }

    /// @inheritdoc IEscrow
    function challenge(
        bytes32 id,
        uint256 tick,
        bytes calldata page,
        bytes calldata carry,
        bytes32[] calldata path
    ) external {
        State storage job = _expect(id, Status.Claimed);
        StoredTerms memory stored = TermsStore.read(job.number);
        require(tick < job.ticks, TickOutOfRange());
        (bytes32 traceHash, bool wrong) = Pages.examine(_describe(stored.tablet), job.ticks, tick, page, carry, path);
        require(traceHash == job.traceHash, PageNotInClaim());
        require(wrong, TickIsRight());

        (job.status, job.pay, job.closedBlock) = (Status.Fraud, 0, uint40(block.number));
        _unlist(job);
        // The client's half cannot be won back by a cheat who challenges itself.
        Terms memory terms = stored.terms;
        uint256 bounty = terms.bond / 2;
        _credit(terms.token, msg.sender, bounty);
        _credit(terms.token, terms.client, stored.fee + terms.amount + terms.bond - bounty);
        emit FraudProved(id, msg.sender, tick);
    }

    /// @inheritdoc IEscrow
    function settle(bytes32 id) external {
        State storage job = _expect(id, Status.Claimed);
        StoredTerms memory stored = TermsStore.read(job.number);
        require(block.timestamp >= job.admission >> 80, WindowNotOver());

        (job.status, job.closedBlock) = (Status.Paid, uint40(block.number));
        _unlist(job);
        _credit(stored.terms.token, stored.terms.worker, _share(stored, job.pay) + stored.terms.bond);
        emit Settled(id);
    }

    /// @inheritdoc IEscrow
    function reject(bytes32 id, bytes calldata judgeSignature) external nonReentrant {
        State storage job = _expect(id, Status.Open);
        StoredTerms memory stored = TermsStore.read(job.number);
        Terms memory terms = stored.terms;
        // From the deadline the fee is the client's, so the judge cannot race the refund for it.
        require(block.timestamp < terms.deadline, DeadlinePassed());
        require(Verdicts.isSigned(Verdicts.rejectionDigest(id), terms.judge, judgeSignature), BadRejection());

        (job.status, job.rejected, job.closedBlock) = (Status.Refunded, true, uint40(block.number));
        _credit(terms.token, terms.judge, stored.fee);
        emit Rejected(id);
        // A contract may be unable to pass on what it is sent unasked, but it can withdraw to any address.
        if (terms.client.code.length <= DELEGATION_BYTES || msg.sender == terms.client) {
            _sendOrCredit(id, terms.token, terms.client, terms.client, terms.amount);
        } else _creditInstead(id, terms.token, terms.client, terms.amount);
    }

    /// @inheritdoc IEscrow
    function refund(bytes32 id) external {
        // A claimed job is never refundable, so a refund cannot overtake a claim's window.
        State storage job = _expect(id, Status.Open);
        StoredTerms memory stored = TermsStore.read(job.number);
        Terms memory terms = stored.terms;
        require(msg.sender == terms.worker || block.timestamp >= terms.deadline, DeadlineNotReached());

        (job.status, job.closedBlock) = (Status.Refunded, uint40(block.number));
        _credit(terms.token, terms.client, stored.fee + terms.amount);
        emit Refunded(id);
    }

    /// @inheritdoc IEscrow
    function withdraw(address token, address to, uint256 amount) external nonReentrant {
        _checkRecipient(to);
        uint256 held = credit[token][msg.sender];
        require(amount != 0 && amount <= held, NotEnoughCredit(held));

        credit[token][msg.sender] = held - amount;
        emit Withdrawn(token, msg.sender, to, amount);
        Transfers.send(token, to, amount);
    }

    /// @inheritdoc IEscrow
    function sendPayment(address token, address to, uint256 amount) external {
        require(msg.sender == address(this), NotEscrow());
        Transfers.send(token, to, amount);
    }

    /// @inheritdoc IEscrow
    function getJob(bytes32 id) external view returns (Job memory) {
        return getDetails(id).job;
    }

    /// @inheritdoc IEscrow
    function getDetails(bytes32 id) public view returns (Details memory) {
        require(_states[id].status != Status.None, UnknownJob());
        return _details(_states[id].number);
    }

    /// @inheritdoc IEscrow
    function listJobs(uint256 start, uint256 count) external view returns (Job[] memory, uint256 total) {
        return _listJobs(false, start, count);
    }

    /// @inheritdoc IEscrow
    function listClaims(uint256 start, uint256 count) external view returns (Job[] memory, uint256 total) {
        return _listJobs(true, start, count);
    }

    /// @inheritdoc IEscrow
    function listDetails(
        bool claims,
        uint256 start,
        uint256 count
    ) public view returns (Details[] memory list, uint256 total) {
        total = claims ? _claimCount : _jobCount;
        list = new Details[](Math.min(count, Math.saturatingSub(total, start)));
        for (uint256 i; i < list.length; ++i) {
            list[i] = _details(claims ? _states[_claims[start + i]].number : start + i + 1);
        }
    }

    function _expect(bytes32 id, Status expected) private view returns (State storage job) {
        job = _states[id];
        // Every action is gated on status, so none can act on a time that was never set.
        require(job.status == expected, WrongStatus(job.status));
    }

    /// @dev Closes a job by proof, and leaves it to the caller to hand over what the worker has `earned`.
    function _prove(
        bytes32 id,
        SignedVerdict calldata verdict,
        bytes calldata trace
    ) private returns (address token, uint256 earned) {
        State storage job = _expect(id, Status.Open);
        StoredTerms memory stored = TermsStore.read(job.number);
        (uint8 pay, bytes32 traceHash, bytes32 digest) = _admit(id, stored, verdict, trace, true);

        (job.status, job.pay, job.grade, job.ticks) = (Status.Paid, pay, verdict.grade, verdict.ticks);
        (job.closedBlock, job.admission) = (uint40(block.number), uint128(bytes16(digest)));
        emit Proved(id, pay, traceHash, verdict.deliverable, verdict.evidence);
        // Only a sender without code is sure to have made this very call its transaction's input.
        // solhint-disable-next-line avoid-tx-origin
        if (msg.sender != tx.origin || msg.sender.code.length != 0) emit ProofTrace(id, trace);
        return (stored.terms.token, _share(stored, pay));
    }

    /// @dev Everything that a proof and a claim share. What passes can be at fault only in a tick's results.
    /// @return pay The lower of the last tick's pay pins and the grade, or nothing if the session aborts.
    function _admit(
        bytes32 id,
        StoredTerms memory stored,
        SignedVerdict calldata verdict,
        bytes calldata trace,
        bool isProof
    ) private view returns (uint8 pay, bytes32 traceHash, bytes32 digest) {
        Terms memory terms = stored.terms;
        // Otherwise anyone could choose the payee, or get in first with a cheaper verdict.
        require(msg.sender == terms.worker, NotWorker());
        require(block.timestamp < terms.deadline, DeadlinePassed());
        require(verdict.grade <= FULL, GradeOutOfRange());

        EndingPins memory pins = EndingPins(terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin);
        bool aborted;
        (traceHash, pay, aborted) = Pages.admit(_describe(stored.tablet), pins, verdict.ticks, trace, isProof);
        require(pay <= FULL, PayAboveGrade(pay));
        // The worker writes the observations, so only the judge's signature can cap the pay.
        pay = aborted ? 0 : uint8(Math.min(pay, verdict.grade));

        digest = Verdicts.digest(verdict, id, traceHash);
        require(Verdicts.isSigned(digest, terms.judge, verdict.judgeSignature), BadJudgeSignature());
        require(
            terms.witness == address(0) || Verdicts.isSigned(digest, terms.witness, verdict.witnessSignature),
            BadWitnessSignature()
        );
    }

    /// @dev Credits the judge and the client their shares of a paid job, and returns the worker's.
    function _share(StoredTerms memory stored, uint8 pay) private returns (uint256 earned) {
        Terms memory terms = stored.terms;
        if (pay == FULL) earned = terms.amount;
        else if (pay == PARTIAL) earned = terms.partialAmount;
        _credit(terms.token, terms.judge, stored.fee);
        _credit(terms.token, terms.client, terms.amount - earned);
    }

    /// @dev A payment that fails becomes the credit of `holder`, so no token or recipient can keep a job open.
    function _sendOrCredit(bytes32 id, address token, address holder, address to, uint256 amount) private {
        uint256 gasBefore = gasleft();
        try this.sendPayment{gas: PAYMENT_GAS}(token, to, amount) {
            return;
        } catch {
            // Otherwise the sender's gas limit could decide between payment and credit.
            require(gasBefore >= GAS_BEFORE_PAYMENT, NotEnoughGas());
            _creditInstead(id, token, holder, amount);
        }
    }

    function _creditInstead(bytes32 id, address token, address holder, uint256 amount) private {
        _credit(token, holder, amount);
        emit PaymentFailed(id, holder, amount);
    }

    function _credit(address token, address holder, uint256 amount) private {
        if (amount != 0) credit[token][holder] += amount;
    }

    /// @dev Moves the last claim into this one's place. Its old entry stays, which makes the next claim cheaper.
    function _unlist(State storage job) private {
        uint40 index = uint40(job.admission);
        uint40 lastIndex = --_claimCount;
        if (index == lastIndex) return;
        State storage last = _states[_claims[index] = _claims[lastIndex]];
        last.admission = last.admission - lastIndex + index;
    }

    function _find(bytes32 hash) private returns (TabletRef ref) {
        ref = _tablets[hash];
        if (ref.tabletId() != 0) return ref;
        (uint256 id, Tablet memory tablet) = registry.find(hash);
        require(id != 0, TabletNotStored());
        return _tablets[hash] = TermsStore.refOf(id, tablet);
    }

    function _describe(TabletRef ref) private view returns (Tablet memory tablet) {
        tablet.program = Programs.addressOf(address(registry), ref.tabletId());
        (tablet.nIn, tablet.nOut, tablet.nState, tablet.gateCount) = ref.sizes();
    }

    function _details(uint256 number) private view returns (Details memory details) {
        StoredTerms memory stored = TermsStore.read(number);
        stored.terms.tablet = registry.hashOf(stored.tablet.tabletId());
        bytes32 id = TermsStore.idOf(stored.terms, stored.fee);
        State storage job = _states[id];
        (details.job.id, details.job.terms, details.fee) = (id, stored.terms, uint128(stored.fee));
        (details.grade, details.rejected, details.closedBlock) = (job.grade, job.rejected, job.closedBlock);

        Progress memory progress = details.job.progress;
        (progress.status, progress.pay, progress.ticks, progress.number) = (job.status, job.pay, job.ticks, job.number);
        uint128 admission = job.admission;
        if (job.traceHash == 0) details.verdictHash = bytes16(admission);
        else {
            (progress.claimIndex, progress.claimBlock) = (uint40(admission), uint40(admission >> 40));
            (progress.settleAt, progress.traceHash) = (uint40(admission >> 80), job.traceHash);
        }
    }

    function _listJobs(bool claims, uint256 start, uint256 count) private view returns (Job[] memory jobs, uint256) {
        (Details[] memory list, uint256 total) = listDetails(claims, start, count);
        jobs = new Job[](list.length);
        for (uint256 i; i < list.length; ++i) jobs[i] = list[i].job;
        return (jobs, total);
    }

    /// @dev Nobody could get money back from either address.
    function _checkRecipient(address to) private view {
        require(to != address(0) && to != address(this), BadRecipient());
    }

    function _checkTerms(Terms memory terms) private view {
        (address worker, address judge, address witness) = (terms.worker, terms.judge, terms.witness);
        (uint256 deadline, uint256 window) = (terms.deadline, terms.window);
        require(terms.amount != 0 && terms.partialAmount <= terms.amount, BadAmounts());
        require(worker != address(0) && judge != address(0), BadParties());
        require(worker != judge && witness != worker && witness != judge, BadParties());
        require(deadline > block.timestamp && deadline <= block.timestamp + MAX_DURATION, BadDeadline());
        require(window == 0 || (window >= MIN_WINDOW && window <= MAX_WINDOW), BadWindow());
        require((window == 0) == (terms.bond == 0), BadBond());
    }

    function _checkPins(Terms memory terms, uint256 nOut) private pure {
        (uint256 finish, uint256 abort) = (terms.finishPin, terms.abortPin);
        (uint256 high, uint256 low) = (terms.payHighPin, terms.payLowPin);
        require(finish < nOut && abort < nOut && high < nOut && (low < nOut || low == NO_PIN), BadPins());
        require(finish != abort && high != finish && high != abort, BadPins());
        require(low != finish && low != abort && low != high, BadPins());
    }
}
