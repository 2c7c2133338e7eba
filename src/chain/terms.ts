import { type Address, encodeAbiParameters, getAbiItem, type Hex, keccak256 } from "viem";
import { getBit } from "../netlist/bits.ts";
import { fieldsOf } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { escrowAbi } from "./generated/abi.ts";

/** The `payLowPin` of a tablet with a single pay pin, which then means full pay. */
export const NO_PIN = 0xffff;

/** The outputs by which the escrow ends and pays a session. */
export interface JobPins {
  finishPin: number;
  abortPin: number;
  payHighPin: number;
  payLowPin: number;
}

/** A job's terms, as the escrow holds them. Amounts are in the token's smallest unit, and times in seconds. */
export interface Terms extends JobPins {
  client: Address;
  worker: Address;
  judge: Address;
  /** The zero address for none. */
  witness: Address;
  /** The zero address for the native coin. */
  token: Address;
  tablet: Hex;
  brief: Hex;
  salt: Hex;
  amount: bigint;
  partialAmount: bigint;
  bond: bigint;
  deadline: number;
  window: number;
}

/** A job's id: the hash of its terms, and of the judge's fee if there is one. */
export function jobId(terms: Terms, fee = 0n): Hex {
  const [termsType, feeType] = getAbiItem({ abi: escrowAbi, name: "openWith" }).inputs;
  return keccak256(
    fee === 0n ? encodeAbiParameters([termsType], [terms]) : encodeAbiParameters([termsType, feeType], [terms, fee]),
  );
}

/** The job pins of a tablet with outputs named `finish`, `abort` and `pay`; otherwise undefined. */
export function namedJobPins(tablet: Tablet): JobPins | undefined {
  const fields = fieldsOf(tablet.pins.outputs);
  const [finish, abort, pay] = ["finish", "abort", "pay"].map((name) => fields.get(name)?.pins ?? []);
  if (finish.length !== 1 || abort.length !== 1 || pay.length < 1 || pay.length > 2) return undefined;
  const [payHighPin, payLowPin = NO_PIN] = pay.toReversed();
  return { finishPin: finish[0], abortPin: abort[0], payHighPin, payLowPin };
}

/** The value of the pay pins in a tick's outputs, as the escrow reads them. */
export function payOf({ payHighPin, payLowPin }: JobPins, outputs: Uint8Array): number {
  return 2 * getBit(outputs, payHighPin) + (payLowPin === NO_PIN ? 0 : getBit(outputs, payLowPin));
}

/** What the worker gets for a pay of 0 (none), 1 (partial) or 2 (full). */
export function amountFor({ amount, partialAmount }: Terms, pay: number): bigint {
  return [0n, partialAmount, amount][pay];
}
