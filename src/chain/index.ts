/** Tablets, jobs and disputes on chain. Everything here also runs in a browser. */
export { isWitnessed, jobWarnings, type NextStep, nextSteps, type Payouts, payouts } from "./advice.ts";
export { type Anchor, readAnchor, sessionKey, writeAnchor } from "./anchors.ts";
export { ReplacedError, UnconfirmedError } from "./confirm.ts";
export { chainTime, type Client, connect, connectTransport, DEV_CHAIN_ID, LOCAL_RPC } from "./connect.ts";
export {
  attachContracts,
  type Contracts,
  deployContracts,
  type Launch,
  NotDeployedError,
  standardAddresses,
  standardContracts,
} from "./contracts.ts";
export {
  type Credit,
  creditsOf,
  remainingSteps,
  tokenToWithdraw,
  withdraw,
  type Withdrawal,
  withdrawEverywhere,
} from "./credit.ts";
export { devAccount, devSigner, skipTime } from "./dev.ts";
export { auditClaim, challengeCall, challengeJob, type ReplayedClaim, settleJob } from "./dispute.ts";
export { ContractRefusedError, NodeError } from "./errors.ts";
export { DEFAULT_DURATION, draftJob, fundJob, type JobDraft, type JobOffer, openJob, refundJob } from "./funding.ts";
export { type Admission, fetchJobTrace, findAdmission, findClosing, isPaidFor } from "./history.ts";
export {
  creditOf,
  escrowCall,
  findJob,
  getJob,
  getJobByNumber,
  type Job,
  jobsOf,
  type JobStatus,
  listClaims,
  listJobs,
  UnknownJobError,
} from "./jobs.ts";
export { readTablet, stepOnChain } from "./processor.ts";
export {
  checkStorable,
  fetchPublishedTablet,
  fetchTablet,
  locateTablet,
  REGISTRY_LIMITS,
  type Stored,
  storeTablet,
} from "./registry.ts";
export { draftRejection, rejectJob, signRejection } from "./rejection.ts";
export { type Addresses, type Feature, type Release, supports } from "./releases.ts";
export {
  type ContractCall,
  createSigner,
  externalSigner,
  GAS_CAP,
  keepingRecords,
  send,
  sendCreation,
  sendOnce,
  type Sent,
  type Signer,
  simulate,
  type Transaction,
  UnsignedTransaction,
  waitForTransaction,
} from "./send.ts";
export { jobTablet, type ReplayOptions } from "./session.ts";
export { formatSolidity } from "./solidity.ts";
export { claimJob, EarnsLessError, paymentFailed, proveJob, type Submission } from "./submit.ts";
export { jobId, type JobPins, namedJobPins, NO_PIN, type Terms } from "./terms.ts";
export { displayToken, formatAmount, NATIVE, parseAmount, readToken, type Token } from "./tokens.ts";
export { parseAddress, parseHash } from "./values.ts";
export { cosignVerdict, draftVerdict, gradeJob, isSignedBy, type Verdict, verdictTypedData } from "./verdict.ts";
export { parseVerdict, verdictJson } from "./verdict-file.ts";
