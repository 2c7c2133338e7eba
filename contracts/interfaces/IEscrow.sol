// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {IRegistry, ITraceErrors} from "./IRegistry.sol";

/// @notice What client and worker agree on. The job's id is `keccak256(abi.encode(terms))`, or
/// `keccak256(abi.encode(terms, fee))` if the judge has a fee.
struct Terms {
    address client;
    address worker;
    address judge;
    /// @dev Zero for none: the session is then self-reported.
    address witness;
    /// @dev Zero for the native coin.
    address token;
    /// @dev The tablet's hash. An id could name another tablet after a reorg.
    bytes32 tablet;
    bytes32 brief;
    bytes32 salt;
    uint128 amount;
    uint128 partialAmount;
    uint128 bond;
    uint40 deadline;
    /// @dev Seconds in which a claim can be challenged. Zero allows proofs only.
    uint32 window;
    uint16 finishPin;
    uint16 abortPin;
    uint16 payHighPin;
    uint16 payLowPin;
}

enum Status {
    None,
    Open,
    Claimed,
    Paid,
    Fraud,
    /// @dev Expired, declined by the worker, or rejected by the judge.
    Refunded
}

/// @notice What has happened to a job.
struct Progress {
    Status status;
    /// @dev 0 none, 1 partial, 2 full: what the admitted trace earns.
    uint8 pay;
    uint16 ticks;
    /// @dev The job's place in the order of opening, from 1.
    uint48 number;
    /// @dev Its place among the open claims, while it is claimed.
    uint48 claimIndex;
    /// @dev The block whose `Claimed` event holds the trace.
    uint48 claimBlock;
    uint48 settleAt;
    /// @dev Of the claimed trace. A proof leaves it zero, and emits it.
    bytes32 traceHash;
}

struct Job {
    bytes32 id;
    Terms terms;
    Progress progress;
}

/// @notice A job with its fee, and with how it ended.
struct Details {
    Job job;
    uint128 fee;
    /// @dev Of the admitted verdict.
    uint8 grade;
    bool rejected;
    /// @dev The block whose events tell how the job closed.
    uint48 closedBlock;
    /// @dev Of a proof: the first half of the EIP-712 hash of its verdict. Whoever holds a verdict can tell by it, with
    /// no log, that the job was paid for that trace and deliverable.
    bytes16 verdictHash;
}

enum PermitKind {
    /// @dev The native coin, or a token that the client has approved.
    None,
    Eip2612,
    Eip3009
}

/// @notice The client's signature that lets the escrow take the amount and the fee together, until the job's deadline.
/// For EIP-3009 it is a `ReceiveWithAuthorization`, valid after 0, whose nonce is the job's id.
struct Permit {
    PermitKind kind;
    uint8 v;
    bytes32 r;
    bytes32 s;
}

/// @notice A verdict without its job and trace hash, which the escrow supplies. Judge and witness sign, under EIP-712,
/// `Verdict(bytes32 job,bytes32 traceHash,uint16 ticks,uint8 grade,bytes32 deliverable,bytes32 evidence)`.
struct SignedVerdict {
    uint16 ticks;
    uint8 grade;
    bytes32 deliverable;
    bytes32 evidence;
    bytes judgeSignature;
    bytes witnessSignature;
}

/// @title The job escrow
/// @notice Holds a client's money and pays it out by the pay pins of a session's last tick, up to the judge's grade.
/// It has no owner, pause or upgrade.
/// @dev What it assumes of a token:
/// - A transfer in raises the escrow's balance by exactly the amount. Fee-on-transfer tokens are refused.
/// - Balances change only by transfers. Rebasing tokens are not supported.
/// - It may return nothing, re-enter, or refuse some holders: a payment that fails becomes credit.
interface IEscrow is ITraceErrors {
    event Opened(bytes32 indexed job, address indexed client, address indexed worker);
    event Proved(bytes32 indexed job, uint8 pay, bytes32 traceHash, bytes32 deliverable, bytes32 evidence);
    /// @notice Follows `Proved`, unless the transaction's input is the call that proved it.
    event ProofTrace(bytes32 indexed job, bytes trace);
    event Claimed(bytes32 indexed job, uint8 pay, bytes32 deliverable, bytes32 evidence, bytes trace);
    event Settled(bytes32 indexed job);
    event FraudProved(bytes32 indexed job, address indexed challenger, uint256 tick);
    event Refunded(bytes32 indexed job);
    event Rejected(bytes32 indexed job);
    /// @notice A direct payment failed or was not tried, and `holder` has it as credit.
    event PaymentFailed(bytes32 indexed job, address indexed holder, uint256 amount);
    event Withdrawn(address indexed token, address indexed holder, address to, uint256 amount);

    error NotClient();
    error JobExists();
    error TabletNotStored();
    error BadPins();
    error BadAmounts();
    error BadParties();
    error BadDeadline();
    error BadWindow();
    error BadBond();
    error WrongValue(uint256 expected);
    error InexactTransfer();
    error UnknownJob();
    error WrongStatus(Status status);
    error NotWorker();
    error DeadlinePassed();
    error DeadlineNotReached();
    error ProofOnly();
    error GradeOutOfRange();
    /// @notice The pay pins read 3, which no grade allows.
    error PayAboveGrade(uint8 pay);
    error BadJudgeSignature();
    error BadWitnessSignature();
    error BadRejection();
    error TickOutOfRange();
    error PageNotInClaim();
    error TickIsRight();
    error WindowNotOver();
    error BadRecipient();
    error NotEnoughCredit(uint256 credit);
    error NotEnoughGas();
    error NotEscrow();

    /// @notice Opens a job and takes its amount from the client, who must be the caller.
    function open(Terms calldata terms) external payable returns (bytes32 id);

    /// @notice `open` with a fee for the judge, which is taken with the amount, and with a permit in place of an approval.
    /// The judge earns the fee, at any grade, when the job is paid or rejected. Otherwise it goes back to the client.
    function openWith(Terms calldata terms, uint128 fee, Permit calldata permit) external payable returns (bytes32 id);

    /// @notice The worker has every tick checked, and is credited the lower of the pay pins and the grade at once.
    /// @param trace Pages without their outputs, which are recomputed.
    function prove(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace) external;

    /// @notice `prove` that sends the worker's pay to `payee`. If that fails, or needs over 300,000 gas, it is the
    /// worker's credit.
    function proveAndPay(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace, address payee) external;

    /// @notice The worker posts the bond and a trace whose ticks are not checked. The window starts.
    /// @param trace Pages with their outputs.
    function claim(bytes32 id, SignedVerdict calldata verdict, bytes calldata trace) external payable;

    /// @notice Shows that one tick of a claim is wrong. The caller earns half the bond; the rest is the client's.
    /// @param page The page that holds `tick`, in full or in the short form of `Pages.examine`.
    /// @param carry The state carried into that page, one byte of 0 or 1 for each bit.
    /// @param path The Merkle path from the page to the root of the trace.
    function challenge(
        bytes32 id,
        uint256 tick,
        bytes calldata page,
        bytes calldata carry,
        bytes32[] calldata path
    ) external;

    /// @notice Pays a claim whose window is over, and returns its bond.
    function settle(bytes32 id) external;

    /// @notice Closes an open job before its deadline, by the judge's word. Anyone may submit it. The amount is sent to
    /// the client, or credited if that fails or if the client is a contract other than the caller. The judge is credited
    /// the fee.
    /// @param judgeSignature Of `Rejection(bytes32 job)`, in the domain of verdicts.
    function reject(bytes32 id, bytes calldata judgeSignature) external;

    /// @notice Credits an open job's amount and fee to the client: by the worker at any time, by anyone from the deadline.
    function refund(bytes32 id) external;

    /// @notice Sends some of the caller's credit to `to`.
    function withdraw(address token, address to, uint256 amount) external;

    /// @notice Only for the escrow itself. As a call of its own, a payment that fails in any way is undone whole.
    function sendPayment(address token, address to, uint256 amount) external;

    /// @notice The registry whose tablets jobs may use.
    function registry() external view returns (IRegistry);

    /// @notice What `holder` can withdraw.
    function credit(address token, address holder) external view returns (uint256);

    /// @notice One job. Its terms come from the chain's state, so no log is needed.
    function getJob(bytes32 id) external view returns (Job memory);

    /// @notice Up to `count` jobs from index `start`, oldest first, and how many there are in all.
    function listJobs(uint256 start, uint256 count) external view returns (Job[] memory jobs, uint256 total);

    /// @notice The same for claims that are still open. Closing one moves the last into its place, so read
    /// the pages at one block, or from the last down.
    function listClaims(uint256 start, uint256 count) external view returns (Job[] memory jobs, uint256 total);

    /// @notice `getJob` with the details.
    function getDetails(bytes32 id) external view returns (Details memory);

    /// @notice `listClaims`, or else `listJobs`, with the details.
    function listDetails(
        bool claims,
        uint256 start,
        uint256 count
    ) external view returns (Details[] memory list, uint256 total);
}
