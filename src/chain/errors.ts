import {
  BaseError,
  ContractFunctionRevertedError,
  ExecutionRevertedError,
  HttpRequestError,
  InsufficientFundsError,
  TimeoutError,
} from "viem";
import { RefusedError, TabletError, UNPRINTABLE } from "../errors.ts";

/** A job's status, by its number in the escrow. */
export const STATUSES = ["unknown", "open", "claimed", "paid", "fraud", "refunded"] as const;

/** A contract reverted. `reason` is the name of its error, such as `WrongStatus`. */
export class ContractRefusedError extends RefusedError {
  override name = "ContractRefusedError";
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** A node is down, or failed a request. The same request may succeed later. */
export class NodeError extends TabletError {
  override name = "NodeError";
}

/** The contracts' errors in plain words. `$` stands for the error's argument. */
const REASONS: Readonly<Record<string, string>> = {
  UnknownOpcode: "the netlist has an unknown opcode at byte $",
  RefNotFlattened: "the netlist has a REF record at byte $; the registry takes only flattened netlists",
  TruncatedRecord: "the netlist is truncated at byte $",
  SignalNotAvailable: "the record at byte $ reads a signal that does not exist",
  TooManyGates: "the registry takes at most $ gates",
  TooManyInputs: "the registry takes at most $ inputs",
  OutputCountOutOfRange: "this netlist can have 1 to $ outputs",
  TickCountOutOfRange: "a trace of this tablet must have 1 to $ ticks",
  WrongTraceLength: "the encoded trace must have $ bytes",
  PaddingNotZero: "the encoded trace has bits set after its last tick",
  ColumnOutOfRange: "the encoded trace names a column that the tablet does not have",
  DescriptionTooLong: "the registry takes at most $ bytes of pin names, legend and rules",
  PinOutOfRange: "the finish, abort and pay pins must be outputs of the tablet",
  NotClient: "only the client named in the terms can open the job",
  JobExists: "a job with exactly these terms exists already",
  TabletNotStored: `the tablet is not in this registry; store it with "tablet deploy"`,
  BadPins: "the finish, abort and pay pins must be different outputs of the tablet",
  BadAmounts: "the amount must be above 0, and the partial amount no more than the amount",
  BadParties: "worker, judge and witness must all differ, and neither worker nor judge may be the zero address",
  BadDeadline: "the deadline must be in the future, and at most a year away",
  BadWindow: "the window must be 2 hours to 7 days",
  BadBond: "a window needs a bond, and a bond needs a window",
  WrongValue: "the call must carry exactly $ wei",
  InexactTransfer: "the token did not deliver the exact amount; tokens that take a fee cannot be used",
  UnknownJob: "there is no such job",
  NotWorker: "only the job's worker can submit a trace",
  DeadlinePassed: "the job's deadline has passed",
  DeadlineNotReached: "until the deadline only the worker can refund the job",
  ProofOnly: `the job has no window, so it takes no claims; use "tablet job prove"`,
  WrongTick: "tick $ breaks the tablet's rules",
  BadEnding: "the session must finish or abort on its last tick, on no other, and not both",
  GradeOutOfRange: "the grade must be 0, 1 or 2",
  PayAboveGrade: "the session ends with pay $, which is above the signed grade",
  BadJudgeSignature: "the job's judge did not sign this verdict for this trace",
  BadWitnessSignature: `the job's witness did not sign this verdict; see "tablet job cosign"`,
  BadRejection: "the job's judge did not sign this rejection",
  NotEnoughGas: "the transaction needs a higher gas limit, so that a payment that fails can become credit",
  TickOutOfRange: "the claimed trace has no such tick",
  PageNotInClaim: "the page is not part of the claimed trace",
  TickIsRight: "the tick is right",
  WindowNotOver: "the claim's window is not over",
  BadRecipient: "the recipient may be neither the zero address nor the escrow",
  NotEnoughCredit: "the amount must be above 0 and at most the credit, which is $ in the token's smallest unit",
  SafeERC20FailedOperation: "the token at $ refused the transfer",
  FailedCall: "the recipient refused the transfer",
  AlreadyAnchored: "this sender has anchored this session already",
  EmptyLog: "an empty log cannot be anchored",
};

/** Nodes and contracts choose their own messages, so they are cut short and kept to one printable line. */
function printable(text: string): string {
  return text.replace(UNPRINTABLE, " ").slice(0, 300);
}

function refusal({ data, reason, signature }: ContractFunctionRevertedError): ContractRefusedError {
  const name = data?.errorName ?? "unknown";
  const argument = data?.args?.[0];
  if (name === "WrongStatus") {
    const status = STATUSES[Number(argument)];
    return new ContractRefusedError(name, `the contract refuses: the job's status is "${status}"`);
  }
  const words = REASONS[name]?.replace("$", () => String(argument)) ?? reason ?? data?.errorName ?? signature;
  return new ContractRefusedError(name, `the contract refuses: ${printable(words ?? "it gives no reason")}`);
}

/** The names of viem's errors for an answer that is empty, or is not of the type that was asked for. */
const UNDECODABLE = /ZeroData|AbiDecoding|OutOfBounds|OutOfRange|NegativeOffset/;

/** Turns viem's errors into one plain sentence, without the node's URL. Other errors are left as they are. */
export function explain(error: unknown): unknown {
  if (!(error instanceof BaseError)) return error;
  const find = <T>(type: abstract new (...args: never[]) => T): T | null =>
    error.walk((cause) => cause instanceof type) as T | null;
  if (find(InsufficientFundsError) ?? /insufficient funds|OutOfFunds|enough funds/i.test(error.details)) {
    return new TabletError("the sender does not have enough of the native coin for the amount and the gas");
  }
  const reverted = find(ContractFunctionRevertedError);
  // viem also takes a node's "internal error" for a revert. A real one has data, or says so.
  if (reverted && (reverted.raw !== undefined || /revert/i.test(error.details))) return refusal(reverted);
  if (find(ExecutionRevertedError)) return new ContractRefusedError("unknown", "the contract refuses the call");
  if (error.walk((cause) => cause instanceof Error && UNDECODABLE.test(cause.name))) {
    return new ContractRefusedError("NoAnswer", "the address does not answer the call");
  }
  if (find(TimeoutError)) return new NodeError("the node did not answer in time");
  const failed = find(HttpRequestError);
  if (failed?.status) return new NodeError(`the node answered HTTP ${failed.status}: ${printable(failed.details)}`);
  if (failed) return new NodeError("the node is down");
  return new NodeError(`the request failed: ${printable(error.details || error.shortMessage)}`);
}

/** Runs a request to a node, and explains its failure. */
export async function explained<T>(request: () => Promise<T>): Promise<T> {
  try {
    return await request();
  } catch (error) {
    throw explain(error);
  }
}

/** A read of a function that the contract need not have. Undefined if it refuses, or gives no fitting answer. */
export async function ifAnswered<T>(read: () => Promise<T>): Promise<T | undefined> {
  try {
    return await explained(read);
  } catch (error) {
    if (error instanceof RefusedError) return undefined;
    throw error;
  }
}
