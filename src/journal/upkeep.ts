import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pMap from "p-map";
import { ADDRESS_FILE } from "../files/data.ts";
import { deliverablePath } from "../files/folder.ts";
import { withFile } from "../files/io.ts";
import { openStore } from "./database.ts";

/**
 * Copies the journal as it stands into one file, also while a gateway runs.
 * To restore it, save it as `journal.db` in an empty data folder.
 */
export async function backUpJournal(directory: string, path: string): Promise<void> {
  const store = openStore(directory, "reader");
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await withFile(path, () => writeFile(draft, "", { mode: 0o600 }));
    store.run("VACUUM INTO ?", draft);
    // A link fails if the name is taken, so no file is ever replaced.
    await withFile(path, () => link(draft, path));
  } finally {
    store.close();
    await rm(draft, { force: true });
  }
}

/** The sessions of one conversation or run go together, and never if one of them has a job. */
const STALE = `SELECT json_group_array(name) FROM (
  SELECT coalesce(task, id) name FROM sessions GROUP BY 1 HAVING max(body ->> 'updated') < ? AND count(job) = 0)`;
const MEMBERS = "FROM sessions WHERE (task = ?1 OR (id = ?1 AND task IS NULL))";

/**
 * Deletes the conversations that have been idle for `idleMs`, also while a gateway runs, and gives how many sessions
 * went. Later records reuse the space; if no gateway is running, the file shrinks too.
 */
export async function pruneJournal(directory: string, idleMs: number): Promise<number> {
  const store = openStore(directory, "editor");
  const before = Date.now() - idleMs;
  const drop = (name: string): string[] => {
    // It may have woken since it was listed.
    if (store.value(`SELECT 1 ${MEMBERS} AND body ->> 'updated' >= ?2`, name, before)) return [];
    const ids = store.json<string[]>(`SELECT json_group_array(id) ${MEMBERS}`, name) ?? [];
    store.run(`DELETE FROM records WHERE session IN (SELECT n ${MEMBERS})`, name);
    store.run(`DELETE FROM checks WHERE session IN (SELECT id ${MEMBERS})`, name);
    store.run("DELETE FROM kept WHERE owner = ?", name);
    store.run(`DELETE ${MEMBERS}`, name);
    return ids;
  };
  try {
    // A few to a transaction, so that a gateway's ticks are not kept waiting.
    const work = (name: string): Promise<string[]> => store.commit(() => drop(name));
    const gone = (await pMap(store.json<string[]>(STALE, before) ?? [], work, { concurrency: 100 })).flat();
    for (const id of gone) await rm(deliverablePath(directory, id), { recursive: true, force: true });
    if (!existsSync(join(directory, ADDRESS_FILE))) store.exec("VACUUM");
    return gone.length;
  } finally {
    store.close();
  }
}
