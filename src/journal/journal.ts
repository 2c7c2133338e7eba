import { randomInt } from "node:crypto";
import { conflict, quote } from "../errors.ts";
import { formatTabletFile } from "../netlist/file.ts";
import { sameBehaviour } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { openStore } from "./database.ts";
import { firstHead } from "./hash-chain.ts";
import { type JournalReader, readerOf, type SpotChecks, unknownSession } from "./reader.ts";
import { eventRequest, type EventRequest, openRequest, type OpenRequest, parseRequest } from "./records.ts";
import {
  applyEvent,
  applyTick,
  type JournalRecord,
  newSession,
  type Observation,
  type Session,
  type TickRecord,
} from "./session.ts";

/** Changes that are written together or, if the function that makes them throws, not at all. */
export interface Draft {
  find(id: string): Session | undefined;
  /** The session, or a 404. */
  get(id: string): Session;
  /** Opens a session. Opening it again in the same way changes nothing. */
  open(request: OpenRequest): Session;
  /** Why a session takes no more ticks: it was stopped or, unless it is a shadow, one that it descends from was. */
  stopped(id: string): string | undefined;
  tick(id: string, observation: Observation): TickRecord;
  event(id: string, event: EventRequest): void;
  /** Keeps a value for {@link JournalReader.memo}. */
  remember(key: string, value: unknown): void;
  checked(tick: TickId, result: keyof SpotChecks): void;
}

export interface TickId {
  session: string;
  seq: number;
}

export interface JournalOptions {
  directory: string;
  /** The tablet of new sessions. Older ones keep the tablet that they opened with. */
  tablet: Tablet;
  /** Marks one tick in this many for a spot check. */
  sampleOneIn?: number;
}

/** The durable record of sessions. Nothing is cached, so memory does not grow with their number. */
export interface Journal extends JournalReader {
  readonly options: JournalOptions;
  /** Resolves once the changes are on disk. `change` must be synchronous, and sees every earlier write. */
  write<T>(change: (draft: Draft) => T): Promise<T>;
  /** Sampled ticks that have not been compared with the chain, in order, from after `after`. */
  unchecked(after: TickId, limit: number): TickId[];
}

/**
 * Opens the journal for writing, creating it if need be. A second writer is refused.
 * @example openJournal({ directory: ".tablet", tablet: bundledTablet("agents-v3") })
 */
export function openJournal(options: JournalOptions): Journal {
  const { directory, tablet, sampleOneIn } = options;
  const store = openStore(directory, true);
  const reader = readerOf(store);
  store.run("INSERT OR IGNORE INTO tablets VALUES (?, ?)", tablet.hash, formatTabletFile(tablet));

  function transact<T>(change: (draft: Draft) => T): T {
    const touched = new Map<string, { session: Session; added: JournalRecord[]; isNew?: boolean }>();
    const writes: Parameters<typeof store.run>[] = [];
    const add = (id: string, record: JournalRecord): void => void touched.get(id)?.added.push(record);

    function refuseIfStopped(id: string): void {
      const reason = draft.stopped(id);
      if (reason) throw conflict(`the session was stopped (${reason})`);
    }

    const draft: Draft = {
      find(id) {
        const session = touched.get(id)?.session ?? reader.find(id);
        if (session && !touched.has(id)) touched.set(id, { session, added: [] });
        return session;
      },
      get(id) {
        const session = draft.find(id);
        if (!session) throw unknownSession(id);
        return session;
      },
      open(raw) {
        const request = parseRequest(openRequest, raw);
        const known = draft.find(request.session);
        const hash = known?.tablet ?? tablet.hash;
        if (request.tablet && !sameBehaviour(request.tablet, hash)) {
          throw conflict(`the gateway runs ${reader.tablet(hash).name} (${hash}), not tablet ${request.tablet}`);
        }
        if (known && firstHead(known) === firstHead({ ...request, tablet: hash })) return known;
        if (known) throw conflict(`session ${quote(request.session)} is already open, with other settings`);
        const holder = request.job && store.value("SELECT id FROM sessions WHERE job = ?", request.job);
        if (holder) throw conflict(`job ${request.job} already has its session, ${quote(String(holder))}`);
        const session = newSession(tablet, request);
        touched.set(request.session, { session, added: [], isNew: true });
        return session;
      },
      stopped(id) {
        const { stopped, shadow, parent } = draft.get(id);
        if (stopped || shadow || !parent) return stopped;
        // Callers name their own parents, so the line may loop. A set visits what is added to it, once.
        const ancestors = new Set([parent]);
        for (const name of ancestors) {
          const ancestor = draft.find(name);
          if (ancestor?.stopped) return `along with ${name}: ${ancestor.stopped}`;
          if (ancestor?.parent) ancestors.add(ancestor.parent);
        }
        return undefined;
      },
      tick(id, observation) {
        refuseIfStopped(id);
        const session = draft.get(id);
        const record = applyTick(reader.tablet(session.tablet), session, observation);
        add(id, record);
        // Drawn after the inputs are fixed and stored with the tick, so that nobody can foresee or shed a check.
        if (sampleOneIn && randomInt(sampleOneIn) === 0) draft.checked({ session: id, seq: record.seq }, "unchecked");
        return record;
      },
      event(id, raw) {
        const [session, event] = [draft.get(id), parseRequest(eventRequest, raw)];
        if (event.kind === "grant" && !session.shadow) refuseIfStopped(id);
        add(id, applyEvent(session, event));
      },
      remember: (key, value) => void writes.push(["REPLACE INTO memos VALUES (?, ?)", key, JSON.stringify(value)]),
      checked: ({ session, seq }, result) =>
        void writes.push(["REPLACE INTO checks VALUES (?, ?, ?)", session, seq, result]),
    };

    const result = change(draft);
    for (const [id, { session, added, isNew }] of touched) {
      const { job = null, task = null, parent = null } = session;
      const body = JSON.stringify(session);
      if (isNew) store.run("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?)", id, job, task, parent, body);
      else if (added.length) store.run("UPDATE sessions SET body = ? WHERE id = ?", body, id);
      added.forEach((record, i) => {
        const sql = "INSERT INTO records VALUES ((SELECT n FROM sessions WHERE id = ?), ?, ?, ?)";
        store.run(sql, id, record.seq, session.records - added.length + i, JSON.stringify(record));
      });
    }
    for (const write of writes) store.run(...write);
    return result;
  }

  return {
    ...reader,
    options,
    write: (change) => store.commit(() => transact(change)),
    unchecked: (after, limit) =>
      store.json<TickId[]>(
        `SELECT json_group_array(json_object('session', session, 'seq', seq)) FROM (
           SELECT session, seq FROM checks INDEXED BY checks_waiting
           WHERE result = 'unchecked' AND (session, seq) > (?, ?) ORDER BY session, seq LIMIT ?)`,
        after.session,
        after.seq,
        limit,
      ) ?? [],
  };
}
