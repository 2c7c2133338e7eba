import type { Command } from "commander";
import type { Hex } from "viem";
import { isWitnessed } from "../../chain/advice.ts";
import type { Signer } from "../../chain/send.ts";
import { payOf } from "../../chain/terms.ts";
import { type Verdict, verdictTypedData } from "../../chain/verdict.ts";
import { verdictJson } from "../../chain/verdict-file.ts";
import { within } from "../../errors.ts";
import { readVerdictFile, writeVerdictFile } from "../../files/verdicts.ts";
import { plural } from "../../format.ts";
import { hashDeliverable } from "../../judge/deliverable.ts";
import { readSessionFile } from "../../judge/session-file.ts";
import { signVerdict, witnessVerdict } from "../../judge/sign.ts";
import { parseHex, toHex } from "../../netlist/bits.ts";
import { GRADES } from "../../netlist/known.ts";
import { tickAt } from "../../trace/trace.ts";
import { signerFor, withSigner } from "../chain-options.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { wholeNumber } from "../options.ts";
import { note, report, toJson } from "../output.ts";
import { describeSigning, JOB_HELP, jobContext, type JobContext, type JobOptions, readingCommand } from "./context.ts";

interface Options extends JobOptions, DataOptions {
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

async function signatory(
  { contracts }: JobContext,
  { signature, ...options }: Options,
): Promise<Signer | Hex | undefined> {
  if (options.typedData) return undefined;
  if (signature === undefined) return signerFor(contracts.client, options);
  return within("--signature", () => toHex(parseHex(signature)));
}

const printTypedData = (verdict: Verdict): void => console.log(toJson(verdictTypedData(verdict)));

async function grade(
  id: string,
  file: string,
  options: Options & { grade: number; out: string; deliverable?: string },
): Promise<void> {
  const context = await jobContext(id, options);
  const { contracts, job, tablet } = context;
  const session = await readSessionFile(file, job.id, tablet);
  const deliverable = options.deliverable === undefined ? undefined : await hashDeliverable(options.deliverable);
  note(await describeSigning(contracts, job));
  const terms = { grade: options.grade, deliverable, force: options.force, directory: options.data };
  const verdict = await signVerdict(contracts, await signatory(context, options), job, session, terms);
  const pay = session.paused ? verdict.grade : payOf(job.terms, tickAt(session.trace, verdict.ticks - 1).outputs);
  if (pay !== verdict.grade)
    note(`warning: the session ends with pay ${pay}, and the worker gets the lower of the two`);
  if (options.typedData) return printTypedData(verdict);

  await writeVerdictFile(options.out, verdict);
  report(options, { ...verdictJson(verdict), out: options.out }, [
    `Signed grade ${verdict.grade} (${GRADES[verdict.grade]}) for ${plural(verdict.ticks, "tick")}, in ${options.out}.`,
    `Next, ${isWitnessed(job.terms) ? `the witness runs "tablet job cosign", and then ` : ""}the worker runs "tablet job prove".`,
  ]);
}

async function cosign(id: string, file: string, options: Options & { verdict: string; out?: string }): Promise<void> {
  const context = await jobContext(id, options);
  const { contracts, job, tablet } = context;
  const session = await readSessionFile(file, job.id, tablet);
  const terms = { verdict: await readVerdictFile(options.verdict), force: options.force, directory: options.data };
  note(await describeSigning(contracts, job));
  const verdict = await witnessVerdict(contracts, await signatory(context, options), job, session, terms);
  if (options.typedData) return printTypedData(verdict);

  const out = options.out ?? options.verdict;
  await writeVerdictFile(out, verdict);
  report(options, { ...verdictJson(verdict), out }, `Added the witness's signature to ${out}.`);
}

export function registerSigning(parent: Command): void {
  signingCommand(parent, "grade", "replay a session and sign its grade, as the judge")
    .requiredOption("--grade <n>", "0 none, 1 partial, 2 full", wholeNumber(0, 2))
    .requiredOption("--out <verdict>", "the verdict file to write")
    .option("--deliverable <path>", "the file or folder that was graded; the verdict names its hash")
    .action(grade);
  signingCommand(parent, "cosign", "add the witness's signature to a verdict")
    .requiredOption("--verdict <file>", "the judge's verdict")
    .option("--out <file>", "where to write it (default: in place)")
    .action(cosign);
}
