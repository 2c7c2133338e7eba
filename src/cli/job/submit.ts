import type { Command } from "commander";
import { supports } from "../../chain/releases.ts";
import { claimJob, EarnsLessError, paymentFailed, proveJob, type Submission } from "../../chain/submit.ts";
import { readTraceFile, tabletChooser } from "../../files/traces.ts";
import { readVerdictFile } from "../../files/verdicts.ts";
import { formatTime, plural } from "../../format.ts";
import type { Signer } from "../../chain/send.ts";
import { partyAddress } from "../chain-options.ts";
import {
  asSigner,
  describeClosing,
  describePayouts,
  JOB_HELP,
  type JobContext,
  jobContext,
  type JobOptions,
  reportChange,
  sendingCommand,
} from "./context.ts";

interface Options extends JobOptions {
  verdict: string;
  force?: boolean;
  acceptLess?: boolean;
  to?: string;
}

async function prove(context: JobContext, worker: Signer, submission: Submission, options: Options): Promise<void> {
  const { contracts, job } = context;
  const own = supports(contracts, "directPay") ? worker.address : undefined;
  const payee = options.to === undefined ? own : partyAddress(contracts.client, "--to", options.to);
  const sent = await proveJob(contracts, worker, job, { ...submission, payee });
  const direct = payee && ({ share: "worker", to: payee, failed: paymentFailed(contracts, sent) } as const);
  await reportChange(
    context,
    options,
    sent,
    (paid, token) => [`Proved ${plural(paid.ticks, "tick")}.`, ...describeClosing(paid, token, direct)],
    { to: direct?.failed ? undefined : payee },
  );
}

async function claim(context: JobContext, worker: Signer, submission: Submission, options: Options): Promise<void> {
  const sent = await claimJob(context.contracts, worker, context.job, submission);
  await reportChange(context, options, sent, (job, token) => [
    `Claimed ${plural(job.ticks, "tick")}. Unless it is challenged, it gives ${describePayouts(job, token)}.`,
    `Run "tablet job settle" from ${formatTime(job.claim?.settleAt ?? 0)}.`,
  ]);
}

function submittingCommand(parent: Command, name: string, summary: string, submit: typeof prove): Command {
  return sendingCommand(parent, name, summary)
    .argument("<job>", JOB_HELP)
    .argument("<trace>", "the session")
    .requiredOption("--verdict <file>", "the signed verdict")
    .option("--accept-less", "submit a session that earns less than the signed grade")
    .option("--force", "skip the replay, to rehearse a dispute")
    .action(async (id: string, file: string, options: Options) => {
      const context = await jobContext(id, options);
      const { force, acceptLess } = options;
      const verdict = await readVerdictFile(options.verdict);
      const { trace, tablet } = await readTraceFile(file, tabletChooser(context.tablet));
      try {
        await asSigner(context.contracts, options, (signer) =>
          submit(context, signer, { trace, tablet, verdict, force, acceptLess }, options),
        );
      } catch (error) {
        if (error instanceof EarnsLessError) error.message += ". To close the job for that, add --accept-less";
        throw error;
      }
    });
}

export function registerSubmitting(parent: Command): void {
  submittingCommand(
    parent,
    "prove",
    "have every tick checked on chain and be paid at once, as the worker",
    prove,
  ).option("--to <address>", "who is sent the pay (default: you)");
  submittingCommand(parent, "claim", "post a bonded claim, as the worker", claim);
}
