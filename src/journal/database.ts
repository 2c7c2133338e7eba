import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { messageOf, RequestError, TabletError, UNPRINTABLE } from "../errors.ts";
import { createDataFolder } from "../files/folder.ts";

const JOURNAL_FILE = "journal.db";
/** The status of the error that a second writer gets. */
export const LOCKED = 423;

/** Each takes the journal from the version that is its index to the next. Records are hashed, so none rewrites them. */
const MIGRATIONS = [
  `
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
`,
  `
  CREATE TABLE kept (key TEXT PRIMARY KEY, owner TEXT, body TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX kept_owner ON kept (owner);
  INSERT INTO kept SELECT key, CASE key ->> 0
      WHEN 'conversation' THEN body ->> 'task'
      WHEN 'submission' THEN (SELECT task FROM sessions WHERE id = key ->> 1)
      ELSE key ->> 1 END,
    CASE key ->> 0 WHEN 'conversation' THEN json_set(json_remove(body, '$.episode', '$.episodes'),
      '$.main', json_remove(body -> 'episode', '$.rules'), '$.sessions', body -> 'episodes') ELSE body END
    FROM memos;
  UPDATE kept SET body = json_set(json_remove(body, '$.episode'), '$.main', body ->> 'episode') WHERE key ->> 0 = 'call';
  UPDATE sessions SET body = json_set(body, '$.pausedAt', body ->> 'head') WHERE body ->> 'ending' IS NULL
    AND body ->> 'ticks' = (SELECT memos.body ->> 'ticks' FROM memos WHERE key = json_array('submission', id));
  DROP TABLE memos;
`,
];

type Value = string | number | null;

/** The journal's SQLite file. */
export interface Store {
  /** The first column of the first row. */
  value(sql: string, ...values: Value[]): Value | undefined;
  /** The value of `sql`, which must select one JSON text, parsed. */
  json<T>(sql: string, ...values: Value[]): T | undefined;
  run(sql: string, ...values: Value[]): void;
  /** Runs statements that take no values. */
  exec(sql: string): void;
  /** Runs `work` in a transaction that it shares with other callers, and resolves once that is on disk. */
  commit<T>(work: () => T): Promise<T>;
  close(): void;
}

interface Waiting {
  work: () => unknown;
  resolve: (value: never) => void;
  reject: (error: unknown) => void;
}

/**
 * Takes a lock and gives its release, or undefined if another has it. The system drops a SQLite lock when its process
 * dies, and never while it lives; a lock file promises neither.
 */
export function holdLock(path: string): (() => void) | undefined {
  const holder = new Database(path);
  try {
    holder.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    holder.close();
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
    return undefined;
  }
  return () => {
    holder.exec("ROLLBACK");
    holder.close();
  };
}

/** A `writer` holds the lock. An `editor` changes the journal beside one, which caches nothing. */
export type Access = "reader" | "writer" | "editor";

function connect(directory: string, access: Access): Database.Database {
  const path = join(directory, JOURNAL_FILE);
  if (!existsSync(path)) {
    if (access !== "writer") throw new TabletError(`there is no journal in ${directory}; name the gateway's folder`);
    writeFileSync(path, "", { mode: 0o600 });
  }
  const db = new Database(path, { timeout: 5_000 });
  const [version] = db.prepare("PRAGMA user_version").raw().get() as [number];
  if (version > MIGRATIONS.length || (version === 0 && access !== "writer")) {
    throw new TabletError(
      `this release reads journal versions 1 to ${MIGRATIONS.length}, but ${path} is version ${version}`,
    );
  }
  if (access === "reader") {
    if (version === 1) db.exec("CREATE TEMP VIEW kept AS SELECT * FROM memos");
    return db;
  }
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  const due = MIGRATIONS.slice(version);
  if (due.length) db.exec(`BEGIN IMMEDIATE; ${due.join("")} PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
  return db;
}

/** Opens the store. There is one writer at a time, and any number of readers beside it. */
export function openStore(directory: string, access: Access): Store {
  let unlock: (() => void) | undefined;
  let db: Database.Database;
  try {
    if (access === "writer") {
      createDataFolder(directory);
      unlock = holdLock(join(directory, "journal.lock"));
      if (!unlock)
        throw new RequestError(LOCKED, `another gateway is using ${directory}; stop it, or choose another data folder`);
    }
    db = connect(directory, access);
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

  /** Inside a transaction a failure must reach `flush` as it is, which undoes the whole batch. */
  function attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (db.inTransaction) throw error;
      const reason = messageOf(error).replace(UNPRINTABLE, " ").slice(0, 200);
      throw new RequestError(507, `the journal in ${directory} is damaged or its disk is failing (${reason})`);
    }
  }

  const first = (sql: string, values: Value[]): Value | undefined => (prepared(sql).get(values) as Value[])?.[0];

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
    value: (sql, ...values) => attempt(() => first(sql, values)),
    json: <T>(sql: string, ...values: Value[]): T | undefined =>
      attempt(() => {
        const text = first(sql, values);
        return typeof text === "string" ? (JSON.parse(text) as T) : undefined;
      }),
    run: (sql, ...values) => void attempt(() => prepared(sql).run(values)),
    exec: (sql) => void attempt(() => db.exec(sql)),
    commit: (work) =>
      new Promise((resolve, reject) => {
        if (closed) throw new RequestError(503, "the journal is closed");
        if (waiting.push({ work, resolve, reject }) === 1) setImmediate(flush);
      }),
    close(): void {
      if (closed) return;
      flush();
      closed = true;
      try {
        // Until this, the last records are only in the -wal file, and a copy of the journal would lack them.
        if (access !== "reader") attempt(() => db.exec("PRAGMA wal_checkpoint(TRUNCATE)"));
      } finally {
        statements.clear();
        db.close();
        unlock?.();
      }
    },
  };
}
