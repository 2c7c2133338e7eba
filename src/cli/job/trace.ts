import type { Command } from "commander";
import { fetchJobTrace } from "../../chain/history.ts";
import { writeFileWhole } from "../../files/io.ts";
import { plural } from "../../format.ts";
import { formatTraceFile } from "../../trace/file.ts";
import type { ContractOptions } from "../options.ts";
import { report } from "../output.ts";
import { JOB_HELP, jobContext, readingCommand } from "./context.ts";

async function saveTrace(id: string, options: ContractOptions & { out: string }): Promise<void> {
  const { contracts, job, tablet } = await jobContext(id, options);
  const { trace, transaction, traceHash, deliverable, evidence, grade } = await fetchJobTrace(contracts, job, tablet);
  await writeFileWhole(options.out, formatTraceFile(tablet, trace));
  const { out } = options;
  report(options, { job: job.id, out, ticks: trace.ticks, transaction, traceHash, deliverable, evidence, grade }, [
    `Wrote the ${job.claim ? "claimed" : "proved"} session, ${plural(trace.ticks, "tick")}, to ${out}.`,
    `It is from transaction ${transaction}, and has the hash that the judge signed: ${traceHash}`,
  ]);
}

export function registerTrace(parent: Command): void {
  readingCommand(parent, "trace", "get the session of a proved or claimed job from the chain")
    .argument("<job>", JOB_HELP)
    .requiredOption("--out <file>", "the trace file to write")
    .action(saveTrace);
}
