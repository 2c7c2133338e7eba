import { digestOf } from "../journal/hash-chain.ts";

/** Starts the name of the file that `hooks doctor` has an agent try to write. */
export const PROBE_PREFIX = "tablet-doctor-";
export const PROBE_REFUSAL = "refused, as tablet hooks doctor expects. Do not try again";
const PROBE = new RegExp(`${PROBE_PREFIX}([0-9a-f]{16})`);

/** All that is kept of a tool's input: its hash, and whether it is the doctor's probe. */
export function describeInput(input: unknown): { digest: string; probe?: string } {
  const text = JSON.stringify(input ?? null);
  return { digest: digestOf(text), probe: PROBE.exec(text)?.[1] };
}
