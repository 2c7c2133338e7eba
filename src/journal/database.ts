import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { messageOf, RequestError, TabletError } from "../errors.ts";
import { createDataFolder } from "../files/folder.ts";

const SCHEMA_VERSION = 1;
const SCHEMA = `
  CREATE TABLE tablets (hash TEXT PRIMARY KEY, file TEXT NOT NULL);
  CREATE TABLE sessions (
    n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, job TEXT, task TEXT, parent TEXT, body TEXT NOT NULL
  );
  CREATE UNIQUE INDEX sessions_job ON sessions (job) WHERE job IS NOT NULL;
  CREATE INDEX sessions_task ON sessions (task) WHERE task IS NOT NULL;
  CREATE INDEX sessions_parent ON sessions (parent) WHERE parent IS NOT NULL;
  CREATE TABLE records (
    session INTEGER, seq INTEGER, n INTEGER, body TEXT NOT NULL, PRIMARY KEY (session, seq, n)
  ) WITHOUT ROWID;
  CREATE TABLE checks (session TEXT, seq INTEGER, result TEXT NOT NULL, PRIMARY KEY (session, seq)) WITHOUT ROWID;
  CREATE INDEX checks_waiting ON checks (session, seq) WHERE result = 'unchecked';
  CREATE TABLE memos (key TEXT PRIMARY KEY, body TEXT NOT NULL);
  PRAGMA user_version = ${SCHEMA_VERSION};
`;

type Value = string | number | null;

/** The journal's SQLite file. */
export interface Store {
  /** The first column of the first row. */
  value(sql: string, ...values: Value[]): Value | undefined;
  /** The value of `sql`, which must select one JSON text, parsed. */
  json<T>(sql: string, ...values: Value[]): T | undefined;
  run(sql: string, ...values: Value[]): void;
  /** Runs `work` in a transaction that it shares with other callers, and resolves once that is on disk. */
  commit<T>(work: () => T): Promise<T>;
  close(): void;
}

interface Waiting {
  work: () => unknown;
  resolve: (value: never) => void;
  reject: (error: unknown) => void;
}

/** The system drops a SQLite lock when its process dies, which a lock file of our own could not promise. */
function lock(directory: string): () => void {
  createDataFolder(directory);
  const holder = new Database(join(directory, "journal.lock"));
  try {
    holder.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    holder.close();
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
    throw new RequestError(423, `another gateway is using ${directory}; stop it, or choose another --data`);
  }
  return () => {
    holder.exec("ROLLBACK");
    holder.close();
  };
}

function connect(directory: string, writer: boolean): Database.Database {
  const path = join(directory, "journal.db");
  if (!existsSync(path)) {
    if (!writer) throw new TabletError(`there is no journal in ${directory}; name the gateway's folder with --data`);
    writeFileSync(path, "", { mode: 0o600 });
  }
  const db = new Database(path, { timeout: 5_000 });
  const [version] = db.prepare("PRAGMA user_version").raw().get() as [number];
  if (version !== SCHEMA_VERSION && !(version === 0 && writer)) {
    throw new TabletError(`this release reads journal version ${SCHEMA_VERSION}, but ${path} is version ${version}`);
  }
  db.exec(
    writer ? "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON" : "PRAGMA query_only = ON",
  );
  if (version === 0) db.exec(`BEGIN; ${SCHEMA} COMMIT`);
  return db;
}

/** Opens the store. There is one writer at a time, and any number of readers beside it. */
export function openStore(directory: string, writer: boolean): Store {
  let unlock: (() => void) | undefined;
  let db: Database.Database;
  try {
    if (writer) unlock = lock(directory);
    db = connect(directory, writer);
  } catch (error) {
    unlock?.();
    if (error instanceof TabletError) throw error;
    throw new TabletError(`cannot open the journal in ${directory}: ${messageOf(error)}`);
  }

  const statements = new Map<string, Database.Statement>();
  let waiting: Waiting[] = [];
  let closed = false;

  function prepared(sql: string): Database.Statement {
    let statement = statements.get(sql);
    if (!statement) {
      statement = db.prepare(sql);
      statements.set(sql, statement.reader ? statement.raw() : statement);
    }
    return statement;
  }

  const value: Store["value"] = (sql, ...values) => (prepared(sql).get(values) as Value[] | undefined)?.[0];

  // One sync covers every caller that arrived in the same turn of the event loop. Nobody is answered before it.
  function flush(): void {
    const batch = waiting;
    if (batch.length === 0) return;
    waiting = [];
    try {
      db.exec("BEGIN IMMEDIATE");
      const answers = batch.map(({ work, resolve, reject }) => {
        try {
          const result = work();
          return () => resolve(result as never);
        } catch (error) {
          if (error instanceof Database.SqliteError || !db.inTransaction) throw error;
          return () => reject(error);
        }
      });
      db.exec("COMMIT");
      for (const answer of answers) answer();
    } catch (error) {
      const failure = new RequestError(
        507,
        `the journal cannot be written (${messageOf(error)}); nothing was recorded`,
      );
      for (const { reject } of batch) reject(failure);
      if (db.inTransaction) db.exec("ROLLBACK");
    }
  }

  return {
    value,
    json<T>(sql: string, ...values: Value[]): T | undefined {
      const text = value(sql, ...values);
      return typeof text === "string" ? (JSON.parse(text) as T) : undefined;
    },
    run: (sql, ...values) => void prepared(sql).run(values),
    commit: (work) =>
      new Promise((resolve, reject) => {
        if (closed) throw new RequestError(503, "the journal is closed");
        if (waiting.push({ work, resolve, reject }) === 1) setImmediate(flush);
      }),
    close(): void {
      if (closed) return;
      flush();
      closed = true;
      statements.clear();
      db.close();
      unlock?.();
    },
  };
}
