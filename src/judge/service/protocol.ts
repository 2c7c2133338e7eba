import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Hex, TypedDataDefinition } from "viem";
import { z } from "zod";
import { RequestError } from "../../errors.ts";
import { formatSize } from "../../format.ts";
import type { Format } from "../../netlist/json.ts";

export const SERVICE_FORMAT: Format = { format: "agent-tablet/judge", version: 1 };

const hexOf = (pattern: RegExp): z.ZodType<Hex> => z.custom<Hex>((it) => typeof it === "string" && pattern.test(it));
export const hashSchema = hexOf(/^0x[0-9a-f]{64}$/);
const [address, signature] = [hexOf(/^0x[0-9a-f]{40}$/i), hexOf(/^0x([0-9a-f]{2})+$/i)];

/** Who a service is, and what it takes. `signature` is of {@link identityTypedData}. */
export const identitySchema = z.object({
  judge: address,
  chainId: z.number(),
  escrow: address,
  id: hexOf(/^0x[0-9a-f]{8}$/),
  url: z.string(),
  maxTimeMs: z.number(),
  clients: z.array(address).optional(),
  signature,
});
export type JudgeIdentity = z.output<typeof identitySchema>;

/** What a service signs to prove its key. It names the service's own URL, so no other can pass the proof on as its own. */
export function identityTypedData(chainId: number, url: string, id: Hex, challenge: Hex): TypedDataDefinition {
  const types = {
    Service: [
      { name: "url", type: "string" },
      { name: "id", type: "bytes4" },
      { name: "challenge", type: "bytes32" },
    ],
  };
  const domain = { name: "agent-tablet judge", version: "1", chainId };
  return { domain, types, primaryType: "Service", message: { url, id, challenge } };
}

/** What tells one submission from another: the hashes of its deliverable and of its session's ticks. */
export const submissionSchema = z.object({ deliverable: hashSchema, trace: hashSchema });
export type SubmissionId = z.output<typeof submissionSchema>;

/** Where a job's grading stands. A rejection is the judge's signature, for a grade of 0 or a job that was cancelled. */
export const outcomeSchema = z.discriminatedUnion("status", [
  z.object({ status: z.enum(["none", "grading"]) }),
  z.object({ status: z.literal("ungraded"), reason: z.string() }),
  z.object({ status: z.literal("graded"), verdict: z.record(z.string(), z.unknown()) }),
  z.object({ status: z.literal("rejected"), rejection: signature, submission: submissionSchema.optional() }),
]);
export type GradingOutcome = z.output<typeof outcomeSchema>;

/** The status of an answer that asks for patience: the payment has too few confirmations, or the job is busy. */
export const TOO_EARLY = 425;

export function isLoopback(url: string): boolean {
  return /^(127(\.\d+){3}|localhost|\[::1\])$/.test(new URL(url).hostname);
}

/** Writes a stream to a file, and waits until it is on disk. */
export async function saveStream(source: AsyncIterable<Uint8Array>, path: string, most: number): Promise<void> {
  async function* limited(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of source) {
      if ((bytes += chunk.length) > most) throw new RequestError(413, `the archive is over ${formatSize(most)}`);
      yield chunk;
    }
  }
  await pipeline(limited, createWriteStream(path, { flush: true, mode: 0o600 }));
}
