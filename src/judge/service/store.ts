import { randomInt } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, open, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import Database from "libsql";
import { type Address, type Hex, numberToHex } from "viem";
import type { Contracts } from "../../chain/contracts.ts";
import { SERVICE_ID_BYTES } from "../../chain/funding.ts";
import type { Job } from "../../chain/jobs.ts";
import { messageOf, RequestError, TabletError } from "../../errors.ts";
import { createDataFolder } from "../../files/folder.ts";
import { holdLock } from "../../journal/database.ts";
import type { Grade } from "../judge.ts";
import type { GradingOutcome, SubmissionId } from "./protocol.ts";

const VERSION = 1;
const SCHEMA = `
  CREATE TABLE jobs (id TEXT PRIMARY KEY, client TEXT NOT NULL, bytes INTEGER NOT NULL, body TEXT NOT NULL);
  CREATE INDEX jobs_stored ON jobs (client, bytes) WHERE bytes > 0;
  CREATE TABLE nonces (key TEXT PRIMARY KEY, expires INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  PRAGMA user_version = ${VERSION};`;

/** A job's archives: the whole task, its manifest, the worker's part of it, and the work. */
export type ArchiveName = "task" | "manifest" | "worker" | "work";

/** What the service knows of a job. Each step is on disk before the next is taken. */
export interface JobRecord {
  /** The size of each archive that it holds. */
  archives: Partial<Record<ArchiveName, number>>;
  /** Room that is kept for its work, until that has come. */
  reserved?: number;
  /** How often the tests have run and given no grade. */
  ungraded?: number;
  /** Whichever came first: the worker's taking the task, or the client's cancelling it. */
  state?: "taken" | "cancelled";
  graded?: SubmissionId & { grade: Grade };
  /** What the judge signed. */
  signed?: Extract<GradingOutcome, { status: "graded" | "rejected" }>;
}

/** The service's SQLite file and its jobs' archives. */
export interface ServiceStore {
  directory: string;
  /** What jobs name this service by. It stays with the folder, which alone knows whose task has been taken. */
  id: Hex;
  get(id: Hex): JobRecord;
  update(job: Job, change: Partial<JobRecord>): void;
  pathOf(id: Hex, name: ArchiveName): string;
  /** Moves finished files into place as archives of a job, and keeps room for more. */
  keep(job: Job, archives: { name: ArchiveName; path: string; size: number }[], reserved: number): Promise<void>;
  /** Deletes a job's archives. Its record stays, so it is never graded again. */
  drop(job: Job): Promise<void>;
  /** The jobs that have archives. */
  stored(): Hex[];
  /** The bytes of all archives, or of those of one client's jobs. */
  used(client?: Address): number;
  /** Whether this is a nonce's first use. */
  useNonce(key: string, keptMs: number): boolean;
  /** A new folder, which is gone at the next start if not before. */
  scratch(): Promise<string>;
  close(): void;
}

function connect(directory: string, owner: string): Database.Database {
  const db = new Database(join(directory, "judge.db"));
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  const [version] = db.prepare("PRAGMA user_version").raw().get() as [number];
  if (version > VERSION) throw new TabletError(`it is version ${version}, and this release reads version ${VERSION}`);
  if (version === 0) db.exec(`BEGIN; ${SCHEMA} COMMIT`);
  const id = numberToHex(randomInt(1, 256 ** SERVICE_ID_BYTES), { size: SERVICE_ID_BYTES });
  db.prepare("INSERT OR IGNORE INTO settings VALUES ('owner', ?), ('id', ?)").run([owner, id]);
  const [first] = db.prepare("SELECT value FROM settings WHERE key = 'owner'").raw().get() as [string];
  if (first !== owner) throw new TabletError(`it belongs to ${first}`);
  return db;
}

async function syncFolder(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

/** Opens a data folder for one judge on one escrow. One service uses it at a time. */
export function openServiceStore(path: string, { client, escrow }: Contracts, judge: Address): ServiceStore {
  const directory = resolve(path);
  const [archives, scratch] = [join(directory, "archives"), join(directory, "scratch")];
  let unlock: (() => void) | undefined;
  let db: Database.Database;
  try {
    createDataFolder(directory);
    unlock = holdLock(join(directory, "judge.lock"));
    if (!unlock) throw new TabletError("another service is using it");
    db = connect(directory, `the judge ${judge} of the escrow at ${escrow} on chain ${client.chain.id}`);
    rmSync(scratch, { recursive: true, force: true });
    for (const folder of [archives, scratch]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    unlock?.();
    throw new TabletError(`cannot use the data folder ${directory}: ${messageOf(error)}`);
  }

  const select = <T>(sql: string): ((...values: string[]) => T | undefined) => {
    const statement = db.prepare(sql).raw();
    return (...values) => (statement.get(values) as [T] | undefined)?.[0];
  };
  const change = (sql: string): ((...values: (string | number)[]) => number) => {
    const statement = db.prepare(sql);
    return (...values) => {
      try {
        return statement.run(values).changes;
      } catch (error) {
        throw new RequestError(507, `the service cannot write its records (${messageOf(error)})`);
      }
    };
  };
  const readBody = select<string>("SELECT body FROM jobs WHERE id = ?");
  const readStored = select<string>("SELECT json_group_array(id) FROM jobs WHERE bytes > 0");
  const readUsed = select<number>("SELECT total(bytes) FROM jobs WHERE bytes > 0 AND client LIKE ?");
  const writeJob = change("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?)");
  const [addNonce, dropNonces] = [
    "INSERT OR IGNORE INTO nonces VALUES (?, ?)",
    "DELETE FROM nonces WHERE expires < ?",
  ].map(change);

  const get = (id: Hex): JobRecord => JSON.parse(readBody(id) ?? '{"archives":{}}') as JobRecord;
  const pathOf = (id: Hex, name: ArchiveName): string =>
    join(archives, id, name === "manifest" ? "manifest.json" : `${name}.tar`);
  const update = ({ id, terms }: Job, changed: Partial<JobRecord>): void => {
    const record = { ...get(id), ...changed };
    const bytes = Object.values(record.archives).reduce((a, b) => a + b, record.reserved ?? 0);
    writeJob(id, terms.client, bytes, JSON.stringify(record));
  };
  let noncesDropped = 0;

  return {
    ...{ directory, get, pathOf, update },
    id: select<Hex>("SELECT value FROM settings WHERE key = 'id'")() as Hex,
    async keep(job, kept, reserved) {
      const folder = dirname(pathOf(job.id, "task"));
      await mkdir(folder, { recursive: true });
      for (const { name, path } of kept) await rename(path, pathOf(job.id, name));
      await Promise.all([folder, archives].map(syncFolder));
      const sizes = Object.fromEntries(kept.map(({ name, size }) => [name, size]));
      update(job, { archives: { ...get(job.id).archives, ...sizes }, reserved });
    },
    async drop(job) {
      await rm(join(archives, job.id), { recursive: true, force: true });
      update(job, { archives: {}, reserved: 0 });
    },
    stored: () => JSON.parse(readStored() ?? "[]") as Hex[],
    used: (party) => readUsed(party ?? "%") ?? 0,
    useNonce(key, keptMs) {
      const now = Date.now();
      if (now - noncesDropped > keptMs) dropNonces((noncesDropped = now));
      return addNonce(key, now + keptMs) === 1;
    },
    scratch: () => mkdtemp(join(scratch, "job-")),
    close() {
      db.close();
      unlock();
    },
  };
}
