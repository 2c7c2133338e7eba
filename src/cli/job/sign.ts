import type { Command } from "commander";
import type { Hex } from "viem";
import { isWitnessed } from "../../chain/advice.ts";
import { DEV_CHAIN_ID } from "../../chain/connect.ts";
import type { Signer } from "../../chain/send.ts";
import { verdictJson } from "../../chain/verdict-file.ts";
import {
  checkWitnessed,
  cosignVerdict,
  draftVerdict,
  gradeJob,
  type Verdict,
  verdictTypedData,
} from "../../chain/verdict.ts";
import { within } from "../../errors.ts";
import { hashFile } from "../../files/io.ts";
import { keepFirstVerdict, readVerdictFile, writeVerdictFile } from "../../files/verdicts.ts";
import { plural } from "../../format.ts";
import { readSessionFile } from "../../judge/session-file.ts";
import { parseHex, toHex } from "../../netlist/bits.ts";
import { GRADES } from "../../netlist/known.ts";
import { signerFor, withSigner } from "../chain-options.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { wholeNumber } from "../options.ts";
import { report, toJson } from "../output.ts";
import { JOB_HELP, type JobContext, jobContext, type JobOptions, readingCommand } from "./context.ts";

interface SigningOptions extends JobOptions, DataOptions {
  force?: boolean;
  typedData?: boolean;
  signature?: string;
}

function signingCommand(parent: Command, name: string, summary: string): Command {
  return withData(withSigner(readingCommand(parent, name, summary)))
    .argument("<job>", JOB_HELP)
    .argument("<trace>", "the session")
    .option("--force", "skip the replay, to rehearse a dispute")
    .option("--typed-data", "sign nothing; print the EIP-712 data for a smart wallet to sign")
    .option("--signature <hex>", "that wallet's signature, in place of a key");
}

async function signatory({ contracts }: JobContext, { signature, ...options }: SigningOptions): Promise<Signer | Hex> {
  if (signature === undefined) return signerFor(contracts.client, options);
  return within("--signature", () => toHex(parseHex(signature)));
}

/**
 * Records a verdict before it, or the data to sign for it, leaves this process. A rehearsal on a development chain
 * is exempt.
 */
async function signOnce(verdict: Verdict, options: SigningOptions): Promise<void> {
  if (!options.force || verdict.chainId !== DEV_CHAIN_ID) await keepFirstVerdict(options.data, verdict);
}

const printTypedData = (verdict: Verdict): void => console.log(toJson(verdictTypedData(verdict)));

async function grade(
  id: string,
  file: string,
  options: SigningOptions & { grade: number; out: string; deliverable?: string },
): Promise<void> {
  const context = await jobContext(id, options);
  const { contracts, job, tablet } = context;
  const { trace, evidence } = await readSessionFile(file, job.id, tablet);
  const deliverable = options.deliverable === undefined ? undefined : await hashFile(options.deliverable);
  const grading = { grade: options.grade, force: options.force, tablet, deliverable, evidence };
  const verdict = options.typedData
    ? await draftVerdict(contracts, job, trace, grading)
    : await gradeJob(contracts, await signatory(context, options), job, trace, grading);
  await signOnce(verdict, options);
  if (options.typedData) return printTypedData(verdict);

  await writeVerdictFile(options.out, verdict);
  report(options, { ...verdictJson(verdict), out: options.out }, [
    `Signed grade ${verdict.grade} (${GRADES[verdict.grade]}) for ${plural(verdict.ticks, "tick")}, in ${options.out}.`,
    `Next, ${isWitnessed(job.terms) ? `the witness runs "tablet job cosign", and then ` : ""}the worker runs "tablet job prove".`,
  ]);
}

async function cosign(
  id: string,
  file: string,
  options: SigningOptions & { verdict: string; out?: string },
): Promise<void> {
  const context = await jobContext(id, options);
  const { contracts, job, tablet } = context;
  const { trace, evidence } = await readSessionFile(file, job.id, tablet);
  const graded = await readVerdictFile(options.verdict);
  const seen = { force: options.force, tablet, evidence };
  if (options.typedData) await checkWitnessed(contracts, job, trace, graded, seen);
  const verdict = options.typedData
    ? graded
    : await cosignVerdict(contracts, await signatory(context, options), job, trace, graded, seen);
  await signOnce(verdict, options);
  if (options.typedData) return printTypedData(verdict);

  const out = options.out ?? options.verdict;
  await writeVerdictFile(out, verdict);
  report(options, { ...verdictJson(verdict), out }, `Added the witness's signature to ${out}.`);
}

export function registerSigning(parent: Command): void {
  signingCommand(parent, "grade", "replay a session and sign its grade, as the judge")
    .requiredOption("--grade <n>", "0 none, 1 partial, 2 full", wholeNumber(0, 2))
    .requiredOption("--out <verdict>", "the verdict file to write")
    .option("--deliverable <file>", "the work that was graded; the verdict names its hash")
    .action(grade);
  signingCommand(parent, "cosign", "add the witness's signature to a verdict")
    .requiredOption("--verdict <file>", "the judge's verdict")
    .option("--out <file>", "where to write it (default: in place)")
    .action(cosign);
}
