import { hashTypedData } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import { getJob } from "../chain/jobs.ts";
import type { Signer } from "../chain/signer.ts";
import { type Verdict, verdictTypedData } from "../chain/verdict.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { conflict, RefusedError, RequestError, TabletError } from "../errors.ts";
import { takeGrade } from "../govern/ticks.ts";
import type { Journal } from "../journal/journal.ts";
import type { JournalReader } from "../journal/reader.ts";
import { payObstacle, type Session } from "../journal/session.ts";
import { parseSessionFile, type SessionFile } from "../judge/session-file.ts";
import { witnessVerdict } from "../judge/sign.ts";
import type { Hex } from "../netlist/bits.ts";
import type { JsonObject } from "../netlist/json.ts";
import type { SpotChecker } from "./spot-checks.ts";

/** What a witness signs with, and the contracts that hold the job. */
export interface WitnessKey {
  contracts: Contracts;
  signer: Signer;
}

/** Signs the JSON of a verdict file for a session. */
export type Witness = (session: string, verdict: JsonObject) => Promise<JsonObject>;

/** Whether the session once paused just before the verdict's last tick. Its agent may have gone on since. */
function pausedFor(journal: JournalReader, id: string, { ticks }: Verdict): boolean {
  for (const record of journal.records(id, { seq: ticks - 1, n: 0 })) {
    if (record.kind === "paused" || record.kind === "tick") return record.kind === "paused";
  }
  return false;
}

function mismatch(journal: JournalReader, session: Session, verdict: Verdict): string | undefined {
  const { job, ending, evidenceHead, pausedAt, deliverable } = session;
  if (job !== verdict.job) return job ? `it belongs to job ${job}` : "it did not open with a job";
  if (![evidenceHead, pausedAt].includes(verdict.evidence)) {
    if (pausedFor(journal, session.session, verdict)) return undefined;
    return ending || pausedAt
      ? `the verdict does not name its evidence head, ${evidenceHead ?? pausedAt}`
      : "it has not ended";
  }
  const other = deliverable && verdict.deliverable !== deliverable;
  return other ? `the verdict does not name the deliverable that was graded, ${deliverable}` : undefined;
}

/** The gateway as witness. It signs one verdict for a job, and only for the session that opened with that job. */
export function createWitness(
  journal: Journal,
  key: (job: Hex) => Promise<WitnessKey>,
  checker?: SpotChecker,
): Witness {
  function checkSession(session: Session, verdict: Verdict): void {
    const reason = payObstacle(session) ?? mismatch(journal, session, verdict);
    if (reason) throw conflict(`the witness does not sign for session ${session.session}: ${reason}`);
  }

  async function sign(id: string, verdict: Verdict): Promise<Verdict> {
    const { contracts, signer } = await key(verdict.job);
    const job = await getJob(contracts, verdict.job);
    const read = (): Promise<SessionFile> =>
      parseSessionFile(
        Buffer.from([...journal.traceLines(id)].join("")),
        job.id,
        journal.tablet(journal.summary(id).tablet),
      );
    if (journal.summary(id).head === verdict.evidence && journal.summary(id).paused) {
      await witnessVerdict(contracts, undefined, job, await read(), { verdict });
      await journal.write((draft) => draft.get(id).head === verdict.evidence && takeGrade(draft, id, verdict));
    }
    await checker?.settle(id);
    checkSession(journal.summary(id), verdict);
    return witnessVerdict(contracts, signer, job, await read(), {
      verdict,
      pausedThere: pausedFor(journal, id, verdict),
    });
  }

  return async (id, json) => {
    const verdict = parseVerdict(json);
    checkSession(journal.summary(id), verdict);
    const [kept, digest] = [JSON.stringify(["verdict", verdict.job]), hashTypedData(verdictTypedData(verdict))];
    // A journal may come from another machine, whose record of signatures did not come with it.
    if ((journal.kept<string>(kept) ?? digest) !== digest)
      throw conflict(`the witness has already signed another verdict for job ${verdict.job}`);
    const signed = await sign(id, verdict).catch((error: unknown) => {
      if (error instanceof RequestError || !(error instanceof TabletError)) throw error;
      throw new RequestError(error instanceof RefusedError ? 409 : 502, error.message);
    });
    // The signature leaves only if nothing went wrong while the chain was being asked.
    await journal.write((draft) => {
      checkSession(draft.get(id), verdict);
      if (journal.kept(kept)) return;
      draft.keep(kept, digest);
      draft.event(id, { kind: "witnessed", note: `grade ${verdict.grade}` });
    });
    return verdictJson(signed);
  };
}
