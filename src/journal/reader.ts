import { quote, RequestError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import { parseTabletJson } from "../netlist/file.ts";
import type { JsonObject } from "../netlist/json.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { formatTraceHeader, SEALED_TRACE_VERSION, TRACE_FORMAT } from "../trace/file.ts";
import { openStore, type Store } from "./database.ts";
import { type PublicTick, sealHead } from "./hash-chain.ts";
import { listRequest, type ListRequest, parseRequest } from "./records.ts";
import { isPaused, type JournalRecord, type Session, statusOf, type TickRecord } from "./session.ts";

/** What became of the ticks that were sampled for comparison with the chain. */
export type SpotChecks = Record<"matched" | "mismatched" | "unchecked", number>;

/** A session as it is shown. */
export interface SessionSummary extends Session {
  status: ReturnType<typeof statusOf>;
  /** The agent is done, and the session lacks only its grade. */
  paused: boolean;
  spotChecks: SpotChecks;
}

/** Reads a journal. It needs no lock, so it works beside a running gateway. */
export interface JournalReader {
  find(id: string): Session | undefined;
  /** The session, or a 404. */
  summary(id: string): SessionSummary;
  /** Newest first. */
  list(request?: ListRequest): SessionSummary[];
  /** The id of the main agent's session that was written to last, or a 404. */
  latest(): string;
  tick(id: string, seq: number): TickRecord | undefined;
  /** Every tick and event, in order, with its private evidence; from the `n`th, which has this `seq`. */
  records(id: string, from?: { seq: number; n: number }): Generator<JournalRecord>;
  /** The lines of the trace file. They hold no evidence but its salted hash. */
  traceLines(id: string): Generator<string>;
  tablet(hash: Hex): Tablet;
  /** A value that a writer kept beside the records. */
  kept<T>(key: string): T | undefined;
  close(): void;
}

const PAGE = 512;
const SESSION_NUMBER = "(SELECT n FROM sessions WHERE id = ?)";

export function unknownSession(id: string): RequestError {
  return new RequestError(404, `there is no session ${quote(id)}: nothing under that id was governed`);
}

/** The reading half of a journal. */
export function readerOf(store: Store): JournalReader {
  const tablets = new Map<Hex, Tablet>();
  // SQLite joins the rows, because each native cursor holds memory until the garbage collector happens to run.
  const rows = <T>(select: string, ...values: (string | number)[]): T[] =>
    store.json<T[]>(`SELECT '[' || group_concat(body) || ']' FROM (${select})`, ...values) ?? [];

  function summarise(session: Session): SessionSummary {
    const counts = store.json<Partial<SpotChecks>>(
      "SELECT json_group_object(result, n) FROM (SELECT result, count(*) n FROM checks WHERE session = ? GROUP BY 1)",
      session.session,
    );
    return {
      ...session,
      status: statusOf(session),
      paused: isPaused(session),
      spotChecks: { matched: 0, mismatched: 0, unchecked: 0, ...counts },
    };
  }

  const reader: JournalReader = {
    find: (id) => store.json("SELECT body FROM sessions WHERE id = ?", id),
    summary(id) {
      const session = reader.find(id);
      if (!session) throw unknownSession(id);
      return summarise(session);
    },
    list(request = {}) {
      const { limit, ...wanted } = parseRequest(listRequest, request);
      const filters = Object.entries(wanted).filter(([, value]) => value !== undefined);
      const conditions = filters.map(([key]) => (key === "before" ? `n < ${SESSION_NUMBER}` : `${key} = ?`));
      const where = ["1", ...conditions].join(" AND ");
      const values = filters.map(([, value]) => value);
      return rows<Session>(`SELECT body FROM sessions WHERE ${where} ORDER BY n DESC LIMIT ?`, ...values, limit).map(
        summarise,
      );
    },
    latest() {
      const id = store.value(
        "SELECT id FROM sessions WHERE parent IS NULL ORDER BY body ->> 'updated' DESC, n DESC LIMIT 1",
      );
      if (typeof id !== "string") throw new RequestError(404, "the journal has no session: nothing was governed");
      return id;
    },
    tick(id, seq) {
      const sql = `SELECT body FROM records WHERE session = ${SESSION_NUMBER} AND seq = ? ORDER BY n DESC LIMIT 1`;
      const record = store.json<JournalRecord>(sql, id, seq);
      return record?.kind === "tick" ? record : undefined;
    },
    *records(id, from = { seq: 0, n: 0 }) {
      const sql = `SELECT body FROM records WHERE session = ${SESSION_NUMBER} AND (seq, n) >= (?, ?) ORDER BY seq, n LIMIT ${PAGE}`;
      for (let { seq, n } = from; ; n += PAGE) {
        const page = rows<JournalRecord>(sql, id, seq, n);
        yield* page;
        if (page.length < PAGE) return;
        seq = page[PAGE - 1].seq;
      }
    },
    *traceLines(id) {
      const summary = reader.summary(id);
      const { session, job, shadow, client, bits, ticks, spotChecks } = summary;
      const status = summary.paused ? "paused" : summary.status;
      const [head, evidenceHead] = [summary.head, summary.evidenceHead].map((it) => it && sealHead(it, status));
      const version = head === summary.head ? TRACE_FORMAT.version : SEALED_TRACE_VERSION;
      const header = {
        version,
        session,
        job,
        shadow,
        client,
        bits,
        head,
        length: ticks,
        evidenceHead,
        status,
        spotChecks,
      };
      yield formatTraceHeader(reader.tablet(summary.tablet), header);
      for (const record of reader.records(id)) {
        // Ticks that arrive during the export are not covered by the header's head.
        if (record.seq >= ticks) return;
        if (record.kind !== "tick") continue;
        const { state, inputs, newState, outputs, log } = record;
        yield `${JSON.stringify({ state, inputs, newState, outputs, evidence: log, bits: record.bits } satisfies PublicTick)}\n`;
      }
    },
    tablet(hash) {
      const file = (): JsonObject => store.json("SELECT file FROM tablets WHERE hash = ?", hash) as JsonObject;
      const tablet = tablets.get(hash) ?? createTablet(parseTabletJson(file()));
      tablets.set(hash, tablet);
      return tablet;
    },
    kept: (key) => store.json("SELECT body FROM kept WHERE key = ?", key),
    close: () => store.close(),
  };
  return reader;
}

/**
 * Opens a journal for reading.
 * @example readJournal(".tablet").list({ limit: 10 })
 */
export function readJournal(directory: string): JournalReader {
  return readerOf(openStore(directory, "reader"));
}

/** A session's trace file in large pieces, since a write for each line would cost more than reading it. */
export function* traceChunks(journal: JournalReader, id: string): Generator<string> {
  let chunk = "";
  for (const line of journal.traceLines(id)) {
    chunk += line;
    if (chunk.length < 1 << 16) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}
