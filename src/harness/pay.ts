import { existsSync } from "node:fs";
import { RefusedError } from "../errors.ts";
import { readVerdictFile, writeVerdictFile } from "../files/verdicts.ts";
import type { GatewayClient } from "../gateway/client.ts";
import { payObstacle } from "../journal/session.ts";
import { hashDeliverable, hashWork } from "../judge/deliverable.ts";
import { type JobParties, type Payment, paySession } from "../judge/pay.ts";
import { readSessionFile } from "../judge/session-file.ts";
import { signGrading } from "../judge/sign.ts";
import { readRecord, type RunFolder, type RunRecord } from "./folder.ts";
import type { RunResult } from "./run.ts";

/** Refuses to go on with a grade whose deliverable has been edited since. */
async function checkFresh(folder: RunFolder, { grading, source }: RunRecord): Promise<void> {
  const hashes = [await hashDeliverable(folder.deliverable), ...(source ? [await hashWork(source)] : [])];
  if (hashes.every((hash) => hash === grading?.deliverable)) return;
  throw new RefusedError("the deliverable has changed since it was graded, so the grade is void");
}

/**
 * Takes a finished or paused run to payment. The verdict is signed here if the judge's key is, and is otherwise the
 * one that the judge has left in the run's folder. It stops where a signature is missing, and is safe to repeat.
 */
export async function payRun(
  parties: JobParties,
  { summary, folder }: RunResult,
  { directory, gateway }: { directory: string; gateway?: GatewayClient },
): Promise<Payment> {
  const { contracts, job, tablet, judge } = parties;
  const obstacle = payObstacle(summary);
  if (obstacle) throw new RefusedError(`the session cannot be paid: ${obstacle}`);
  const file = await readSessionFile(folder.trace, job.id, tablet);
  return paySession(parties, {
    file,
    async verdict() {
      if (existsSync(folder.verdict)) return readVerdictFile(folder.verdict);
      const record = await readRecord(folder);
      if (!judge || !record?.grading) return undefined;
      await checkFresh(folder, record);
      return signGrading(contracts, judge, job, { file, grading: record.grading }, directory);
    },
    cosign: gateway && ((verdict) => gateway.cosign(summary.session, verdict)),
    onSigned: (verdict) => writeVerdictFile(folder.verdict, verdict),
  });
}
