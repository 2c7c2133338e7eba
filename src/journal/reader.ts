import { quote, RequestError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import { parseTabletJson } from "../netlist/file.ts";
import type { JsonObject } from "../netlist/json.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { formatTraceHeader } from "../trace/file.ts";
import { openStore, type Store } from "./database.ts";
import type { PublicTick } from "./hash-chain.ts";
import { listRequest, type ListRequest, parseRequest } from "./records.ts";
import { isTick, type JournalRecord, type Session, statusOf, type TickRecord } from "./session.ts";

/** What became of the ticks that were sampled for comparison with the chain. */
export type SpotChecks = Record<"matched" | "mismatched" | "unchecked", number>;

/** A session as it is shown. */
export interface SessionSummary extends Session {
  status: ReturnType<typeof statusOf>;
  spotChecks: SpotChecks;
}

/** Reads a journal. It needs no lock, so it works beside a running gateway. */
export interface JournalReader {
  find(id: string): Session | undefined;
  /** The session, or a 404. */
  summary(id: string): SessionSummary;
  /** Newest first. */
  list(request?: ListRequest): SessionSummary[];
  tick(id: string, seq: number): TickRecord | undefined;
  /** Every tick and event, in order, with its private evidence; from the `n`th, which has this `seq`. */
  records(id: string, from?: { seq: number; n: number }): Generator<JournalRecord>;
  /** The lines of the trace file. They hold no evidence but its salted hash. */
  traceLines(id: string): Generator<string>;
  tablet(hash: Hex): Tablet;
  memo<T>(key: string): T | undefined;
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
    tick(id, seq) {
      const sql = `SELECT body FROM records WHERE session = ${SESSION_NUMBER} AND seq = ? ORDER BY n DESC LIMIT 1`;
      const record = store.json<JournalRecord>(sql, id, seq);
      return record && isTick(record) ? record : undefined;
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
      const { session, job, shadow, client, bits, head, ticks, evidenceHead, status, spotChecks } = summary;
      const header = { session, job, shadow, client, bits, head, length: ticks, evidenceHead, status, spotChecks };
      yield formatTraceHeader(reader.tablet(summary.tablet), header);
      for (const record of reader.records(id)) {
        // Ticks that arrive during the export are not covered by the header's head.
        if (record.seq >= ticks) return;
        if (!isTick(record)) continue;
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
    memo: (key) => store.json("SELECT body FROM memos WHERE key = ?", key),
    close: () => store.close(),
  };
  return reader;
}

/**
 * Opens a journal for reading.
 * @example readJournal(".tablet").list({ limit: 10 })
 */
export function readJournal(directory: string): JournalReader {
  return readerOf(openStore(directory, false));
}
