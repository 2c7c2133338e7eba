import { hashTypedData } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import { getJob } from "../chain/jobs.ts";
import type { Signer } from "../chain/send.ts";
import { cosignVerdict, type Verdict, verdictTypedData } from "../chain/verdict.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { conflict, RefusedError, RequestError, TabletError } from "../errors.ts";
import type { Journal } from "../journal/journal.ts";
import { payObstacle, type Session } from "../journal/session.ts";
import type { JsonObject } from "../netlist/json.ts";
import { parseTraceFile } from "../trace/file.ts";
import type { SpotChecker } from "./spot-checks.ts";

/** What a witness signs with, and where. */
export interface WitnessKey {
  contracts: Contracts;
  signer: Signer;
}

/** Signs the JSON of a verdict file for a session. */
export type Witness = (session: string, verdict: JsonObject) => Promise<JsonObject>;

function mismatch(session: Session, verdict: Verdict): string | undefined {
  const { job, ending, evidenceHead, deliverable } = session;
  if (job !== verdict.job) return job ? `it belongs to job ${job}` : "it did not open with a job";
  if (!ending) return "it has not ended";
  if (verdict.evidence !== evidenceHead) return `the verdict does not name its evidence head, ${evidenceHead}`;
  if (deliverable && verdict.deliverable !== deliverable) {
    return `the verdict does not name the deliverable that was graded, ${deliverable}`;
  }
  return verdict.grade < ending.pay ? `it ends with pay ${ending.pay}, above the verdict's grade` : undefined;
}

function checkSession(session: Session, verdict: Verdict): void {
  const reason = payObstacle(session) ?? mismatch(session, verdict);
  if (reason) throw conflict(`the witness does not sign for session ${session.session}: ${reason}`);
}

/** The gateway as witness. It signs one verdict for a job, and only for the session that opened with that job. */
export function createWitness(journal: Journal, key: () => Promise<WitnessKey>, checker?: SpotChecker): Witness {
  async function sign(id: string, verdict: Verdict): Promise<Verdict> {
    const { contracts, signer } = await key();
    const job = await getJob(contracts, verdict.job);
    await checker?.settle(id);
    const tablet = journal.tablet(journal.summary(id).tablet);
    const { trace } = await parseTraceFile([Buffer.from([...journal.traceLines(id)].join(""))], () => tablet);
    return cosignVerdict(contracts, signer, job, trace, verdict, {
      tablet,
      evidence: journal.summary(id).evidenceHead,
    });
  }

  return async (id, json) => {
    const session = journal.summary(id);
    const verdict = parseVerdict(json);
    checkSession(session, verdict);
    const signed = await sign(id, verdict).catch((error: unknown) => {
      if (error instanceof RequestError || !(error instanceof TabletError)) throw error;
      throw new RequestError(error instanceof RefusedError ? 409 : 502, error.message);
    });
    // The signature leaves only once it is on record, and only if nothing went wrong while the chain was being asked.
    await journal.write((draft) => {
      checkSession(draft.get(id), verdict);
      const [memo, digest] = [JSON.stringify(["verdict", verdict.job]), hashTypedData(verdictTypedData(verdict))];
      const earlier = journal.memo<string>(memo);
      if (earlier === digest) return;
      if (earlier) throw conflict(`the witness has already signed another verdict for job ${verdict.job}`);
      draft.remember(memo, digest);
      draft.event(id, { kind: "witnessed", note: `grade ${verdict.grade}` });
    });
    return verdictJson(signed);
  };
}
