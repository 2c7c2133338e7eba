// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IEscrow, Job, NO_PIN, Progress, SignedVerdict, Status, Terms} from "./interfaces/IEscrow.sol";
import {IRegistry, Tablet} from "./interfaces/IRegistry.sol";
import {Launched} from "./lib/Launched.sol";
import {Page, Pages} from "./lib/Pages.sol";
import {TermsStore} from "./lib/TermsStore.sol";
import {Verdicts} from "./lib/Verdicts.sol";

/// @title The job escrow
contract Escrow is IEscrow, Launched, ReentrancyGuardTransient {
    using Pages for Page;
    using SafeERC20 for IERC20;

    address private constant NATIVE = address(0);
    uint8 private constant PARTIAL = 1;
    uint8 private constant FULL = 2;
    uint256 private constant MAX_DURATION = 365 days;
    uint256 private constant MIN_WINDOW = 2 hours;
    uint256 private constant MAX_WINDOW = 7 days;

    /// @inheritdoc IEscrow
    IRegistry public immutable registry;

    /// @inheritdoc IEscrow
    mapping(address token => mapping(address holder => uint256)) public credit;
    mapping(bytes32 id => Progress) private _progress;
    uint48 private _jobCount;
    uint48 private _claimCount;
    /// @dev The jobs that are claimed, in no order, so that the cost of listing them ignores closed jobs.
    mapping(uint256 index => bytes32 id) private _claims;

    constructor(IRegistry registry_) {
        registry = registry_;
    }

    /// @inheritdoc IEscrow
    function open(Terms calldata terms) external payable nonReentrant returns (bytes32 id) {
        require(msg.sender == terms.client, NotClient());
        id = keccak256(abi.encode(terms));
        // An id is used once, so a verdict is spent with its job.
        require(_progress[id].status == Status.None, JobExists());
        uint256 tabletId = registry.idOf(terms.tablet);
        require(tabletId != 0, TabletNotStored());
        Tablet memory tablet = registry.describe(tabletId);
        _checkPins(terms, tablet.nOut);
        _checkTerms(terms);

        _progress[id].status = Status.Open;
        _progress[id].number = ++_jobCount;
        TermsStore.write(terms, tablet);
        emit Opened(id, terms.client, terms.worker);
        _take(terms.token, terms.amount);
    }

    /// @inheritdoc IEscrow
    function prove(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace) external {
        (Progress storage job, uint256 number) = _expect(id, Status.Open);
        (Terms memory terms, Tablet memory tablet) = TermsStore.read(number);
        Page memory page = Pages.first(tablet, verdict.ticks, trace, false);
        (uint8 pay, bytes32 traceHash) = _admit(id, terms, page, verdict, trace, true);

        (job.status, job.pay, job.ticks) = (Status.Paid, pay, verdict.ticks);
        _pay(terms, pay, 0);
        emit Proved(id, pay, traceHash, verdict.deliverable, verdict.evidence);
    }

    /// @inheritdoc IEscrow
    function claim(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace) external payable nonReentrant {
        (Progress storage job, uint256 number) = _expect(id, Status.Open);
        (Terms memory terms, Tablet memory tablet) = TermsStore.read(number);
        require(terms.window != 0, ProofOnly());
        Page memory page = Pages.first(tablet, verdict.ticks, trace, true);
        (job.pay, job.traceHash) = _admit(id, terms, page, verdict, trace, false);

        (job.status, job.ticks) = (Status.Claimed, verdict.ticks);
        (job.claimBlock, job.settleAt) = (uint48(block.number), uint48(block.timestamp) + terms.window);
        job.claimIndex = _claimCount++;
        _claims[job.claimIndex] = id;
        // A smart wallet can hide the trace from the transaction's input, but not from this event.
        emit Claimed(id, job.pay, verdict.deliverable, verdict.evidence, trace);
        _take(terms.token, terms.bond);
    }

    /// @inheritdoc IEscrow
    function challenge(
        bytes32 id,
        uint256 tick,
        bytes calldata columns,
        bytes calldata carry,
        bytes32[] calldata path
    ) external {
        (Progress storage job, uint256 number) = _expect(id, Status.Claimed);
        (Terms memory terms, Tablet memory tablet) = TermsStore.read(number);
        require(tick < job.ticks, TickOutOfRange());
        Page memory page = Pages.single(tablet, job.ticks, tick, columns, carry);
        require(page.traceHashBy(path) == job.traceHash, PageNotInClaim());
        require(page.wrongTicks() & Pages.laneOf(tick) != 0, TickIsRight());

        (job.status, job.pay) = (Status.Fraud, 0);
        _unlist(job);
        // The client's half cannot be won back by a cheat who challenges itself.
        uint256 bounty = terms.bond / 2;
        _credit(terms.token, msg.sender, bounty);
        _credit(terms.token, terms.client, uint256(terms.amount) + terms.bond - bounty);
        emit FraudProved(id, msg.sender, tick);
    }

    /// @inheritdoc IEscrow
    function settle(bytes32 id) external {
        (Progress storage job, uint256 number) = _expect(id, Status.Claimed);
        (Terms memory terms, ) = TermsStore.read(number);
        require(block.timestamp >= job.settleAt, WindowNotOver());

        job.status = Status.Paid;
        _unlist(job);
        _pay(terms, job.pay, terms.bond);
        emit Settled(id);
    }

    /// @inheritdoc IEscrow
    function refund(bytes32 id) external {
        // A claimed job is never refundable, so a refund cannot overtake a claim's window.
        (Progress storage job, uint256 number) = _expect(id, Status.Open);
        (Terms memory terms, ) = TermsStore.read(number);
        require(msg.sender == terms.worker || block.timestamp >= terms.deadline, DeadlineNotReached());

        job.status = Status.Refunded;
        _credit(terms.token, terms.client, terms.amount);
        emit Refunded(id);
    }

    /// @inheritdoc IEscrow
    function withdraw(address token, address to, uint256 amount) external nonReentrant {
        // Nobody could get it back from either.
        require(to != address(0) && to != address(this), BadRecipient());
        uint256 held = credit[token][msg.sender];
        require(amount != 0 && amount <= held, NotEnoughCredit(held));

        credit[token][msg.sender] = held - amount;
        emit Withdrawn(token, msg.sender, to, amount);
        if (token == NATIVE) Address.sendValue(payable(to), amount);
        else IERC20(token).safeTransfer(to, amount);
    }

    /// @inheritdoc IEscrow
    function getJob(bytes32 id) public view returns (Job memory job) {
        job.id = id;
        job.progress = _progress[id];
        require(job.progress.status != Status.None, UnknownJob());
        (job.terms, ) = TermsStore.read(job.progress.number);
    }

    /// @inheritdoc IEscrow
    function listJobs(uint256 start, uint256 count) external view returns (Job[] memory jobs, uint256 total) {
        total = _jobCount;
        jobs = new Job[](Math.min(count, Math.saturatingSub(total, start)));
        for (uint256 i; i < jobs.length; ++i) {
            (Terms memory terms, ) = TermsStore.read(start + i + 1);
            bytes32 id = keccak256(abi.encode(terms));
            jobs[i] = Job(id, terms, _progress[id]);
        }
    }

    /// @inheritdoc IEscrow
    function listClaims(uint256 start, uint256 count) external view returns (Job[] memory jobs, uint256 total) {
        total = _claimCount;
        jobs = new Job[](Math.min(count, Math.saturatingSub(total, start)));
        for (uint256 i; i < jobs.length; ++i) jobs[i] = getJob(_claims[start + i]);
    }

    function _expect(bytes32 id, Status expected) private view returns (Progress storage job, uint256 number) {
        job = _progress[id];
        number = job.number;
        // Every action is gated on status, so none can act on a time that was never set.
        require(job.status == expected, WrongStatus(job.status));
    }

    /// @dev Everything that a proof and a claim share. What passes can be at fault only in a tick's results.
    /// @return pay What the trace earns: its last tick's pay pins, or nothing if it aborts.
    function _admit(
        bytes32 id,
        Terms memory terms,
        Page memory page,
        SignedVerdict calldata verdict,
        bytes calldata trace,
        bool checkTicks
    ) private view returns (uint8 pay, bytes32 traceHash) {
        // Otherwise the judge could get in first with a second, cheaper verdict.
        require(msg.sender == terms.worker, NotWorker());
        require(block.timestamp < terms.deadline, DeadlinePassed());
        require(verdict.grade <= FULL, GradeOutOfRange());

        uint256 lastLane = Pages.laneOf(page.ticks - 1);
        uint256 abort;
        do {
            uint256 wrong = checkTicks ? page.wrongTicks() : 0;
            if (wrong != 0) revert WrongTick(page.firstTick(wrong));
            uint256 finish = page.output(terms.finishPin);
            abort = page.output(terms.abortPin);
            // The session ends on its last tick, on no other, and in one way.
            require(finish | abort == (page.isLast() ? lastLane : 0) && finish & abort == 0, BadEnding());
        } while (page.next(trace));

        if (page.output(terms.payHighPin) & lastLane != 0) pay = FULL;
        if (terms.payLowPin != NO_PIN && page.output(terms.payLowPin) & lastLane != 0) pay |= PARTIAL;
        // The worker writes the observations, so only the judge's signature can cap the pay.
        require(pay <= verdict.grade, PayAboveGrade(pay));
        if (abort != 0) pay = 0;

        traceHash = page.traceHash();
        bytes32 digest = Verdicts.digest(verdict, id, traceHash);
        require(Verdicts.isSigned(digest, terms.judge, verdict.judgeSignature), BadJudgeSignature());
        require(
            terms.witness == address(0) || Verdicts.isSigned(digest, terms.witness, verdict.witnessSignature),
            BadWitnessSignature()
        );
    }

    function _pay(Terms memory terms, uint8 pay, uint256 bond) private {
        uint256 earned =
            pay == FULL
                ? terms.amount
                : pay == PARTIAL
                    ? terms.partialAmount
                    : 0;
        _credit(terms.token, terms.worker, earned + bond);
        _credit(terms.token, terms.client, terms.amount - earned);
    }

    /// @dev Closing a job only writes credit, so no token or recipient can hold it up.
    function _credit(address token, address holder, uint256 amount) private {
        if (amount != 0) credit[token][holder] += amount;
    }

    /// @dev Moves the last claim into this one's place. Its old entry stays, which makes the next claim cheaper.
    function _unlist(Progress storage job) private {
        bytes32 last = _claims[--_claimCount];
        _claims[job.claimIndex] = last;
        _progress[last].claimIndex = job.claimIndex;
    }

    /// @dev Takes exactly `amount` from the caller.
    function _take(address token, uint256 amount) private {
        uint256 value = token == NATIVE ? amount : 0;
        require(msg.value == value, WrongValue(value));
        if (token == NATIVE) return;
        uint256 before = IERC20(token).balanceOf(address(this));
        IERC20(token).safeTransferFrom(msg.sender, address(this), amount);
        require(IERC20(token).balanceOf(address(this)) == before + amount, InexactTransfer());
    }

    function _checkTerms(Terms calldata terms) private view {
        require(terms.amount != 0 && terms.partialAmount <= terms.amount, BadAmounts());
        require(terms.worker != address(0) && terms.judge != address(0), BadParties());
        require(
            terms.worker != terms.judge && terms.witness != terms.worker && terms.witness != terms.judge,
            BadParties()
        );
        require(terms.deadline > block.timestamp && terms.deadline <= block.timestamp + MAX_DURATION, BadDeadline());
        require(terms.window == 0 || (terms.window >= MIN_WINDOW && terms.window <= MAX_WINDOW), BadWindow());
        require((terms.window == 0) == (terms.bond == 0), BadBond());
    }

    function _checkPins(Terms calldata terms, uint256 nOut) private pure {
        uint16[4] memory pins = [terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin];
        uint256 count = terms.payLowPin == NO_PIN ? 3 : 4;
        for (uint256 i; i < count; ++i) {
            require(pins[i] < nOut, BadPins());
            for (uint256 j; j < i; ++j) require(pins[i] != pins[j], BadPins());
        }
    }
}
