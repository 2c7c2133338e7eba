import type { Command } from "commander";
import type { Job } from "../../chain/jobs.ts";
import { claimJob, proveJob } from "../../chain/submit.ts";
import { readTraceFile, tabletChooser } from "../../files/traces.ts";
import { readVerdictFile } from "../../files/verdicts.ts";
import { formatTime, plural } from "../../format.ts";
import { asSigner, credited, JOB_HELP, jobContext, type JobOptions, reportChange, sendingCommand } from "./context.ts";

const PATHS = [
  {
    name: "prove",
    summary: "have every tick checked on chain and be paid at once, as the worker",
    submit: proveJob,
    describe: (job: Job, money: string): string[] => [`Proved ${plural(job.ticks, "tick")}. ${credited(money)}`],
  },
  {
    name: "claim",
    summary: "post a bonded claim, as the worker",
    submit: claimJob,
    describe: (job: Job, money: string): string[] => [
      `Claimed ${plural(job.ticks, "tick")}. Unless it is challenged, it gives ${money}.`,
      `Run "tablet job settle" from ${formatTime(job.claim?.settleAt ?? 0)}.`,
    ],
  },
];

export function registerSubmitting(parent: Command): void {
  for (const { name, summary, submit, describe } of PATHS) {
    sendingCommand(parent, name, summary)
      .argument("<job>", JOB_HELP)
      .argument("<trace>", "the session")
      .requiredOption("--verdict <file>", "the signed verdict")
      .option("--force", "skip the replay, to rehearse a dispute")
      .action(async (id: string, file: string, options: JobOptions & { verdict: string; force?: boolean }) => {
        const context = await jobContext(id, options);
        const { contracts, job } = context;
        const { trace, tablet } = await readTraceFile(file, tabletChooser(context.tablet));
        const submission = { trace, tablet, verdict: await readVerdictFile(options.verdict), force: options.force };
        await asSigner(contracts, options, async (signer) => {
          await reportChange(context, options, await submit(contracts, signer, job, submission), describe);
        });
      });
  }
}
