import { randomInt } from "node:crypto";
import { conflict, quote } from "../errors.ts";
import { formatTabletFile } from "../netlist/file.ts";
import { sameBehaviour } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { openStore } from "./database.ts";
import { firstHead } from "./hash-chain.ts";
import { type JournalReader, readerOf, type SpotChecks, unknownSession } from "./reader.ts";
import { eventRequest, openRequest, type OpenRequest, parseRequest, type SessionEvent } from "./records.ts";
import {
  applyEvent,
  applyTick,
  type JournalRecord,
  newSession,
  type Session,
  type TickRecord,
  type TickRequest,
} from "./session.ts";

/** Changes that are written together or, if the function that makes them throws, not at all. */
export interface Draft {
  /** The journal as it was before this draft. */
  readonly journal: JournalReader;
  find(id: string): Session | undefined;
  /** The session, or a 404. */
  get(id: string): Session;
  /** Opens a session, by default on the journal's own tablet. Opening it again in the same way changes nothing. */
  open(request: OpenRequest, tablet?: Tablet): Session;
  tabletOf(id: string): Tablet;
  /** A session's ticks from number `from` on, those of this draft included. */
  ticks(id: string, from?: number): Generator<TickRecord>;
  /** Why a session takes no more ticks: it was stopped or, unless it is a shadow, one that it descends from was. */
  stopped(id: string): string | undefined;
  tick(id: string, request: TickRequest): TickRecord;
  event(id: string, event: SessionEvent): void;
  /** Keeps a value for {@link JournalReader.kept}, until the conversation `owner` is pruned. */
  keep(key: string, value: unknown, owner?: string): void;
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
  const { directory, sampleOneIn } = options;
  const store = openStore(directory, "writer");
  const reader = readerOf(store);

  function addTablet(tablet: Tablet): void {
    if (store.value("SELECT 1 FROM tablets WHERE hash = ?", tablet.hash)) return;
    store.run("INSERT INTO tablets VALUES (?, ?)", tablet.hash, formatTabletFile(tablet));
  }

  function transact<T>(change: (draft: Draft) => T): T {
    const touched = new Map<string, { session: Session; added: JournalRecord[]; isNew?: boolean }>();
    const writes: Parameters<typeof store.run>[] = [];
    const add = (id: string, record: JournalRecord): void => void touched.get(id)?.added.push(record);

    function refuseIfStopped(id: string): void {
      const reason = draft.stopped(id);
      if (reason) throw conflict(`the session was stopped (${reason})`);
    }

    const draft: Draft = {
      journal: reader,
      tabletOf: (id) => reader.tablet(draft.get(id).tablet),
      *ticks(id, from = 0) {
        for (const records of [reader.records(id, { seq: from, n: 0 }), touched.get(id)?.added ?? []]) {
          for (const record of records) if (record.kind === "tick" && record.seq >= from) yield record;
        }
      },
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
      open(raw, tablet = options.tablet) {
        const request = parseRequest(openRequest, raw);
        const known = draft.find(request.session);
        if (!known) addTablet(tablet);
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
      tick(id, request) {
        refuseIfStopped(id);
        const session = draft.get(id);
        const record = applyTick(reader.tablet(session.tablet), session, request);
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
      keep: (key, value, owner) =>
        void writes.push(["REPLACE INTO kept VALUES (?, ?, ?)", key, owner ?? null, JSON.stringify(value)]),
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
