import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Job } from "../chain/jobs.ts";
import { RefusedError, TabletError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { withGrade } from "../rules/grade.ts";
import type { Trace } from "../trace/trace.ts";
import { packArchive, unpackArchive } from "./archive.ts";
import { type Deliverable, type FolderFile, hashDeliverable, listFolder } from "./deliverable.ts";
import { readSessionFile, type SessionFile } from "./session-file.ts";

const [DELIVERABLE, TRACE] = ["deliverable", "trace.jsonl"];

/** What a worker hands in: its work, and the session that made it. */
export interface SubmittedWork {
  deliverable: Deliverable & { path: string };
  session: SessionFile;
  tracePath: string;
}

/** Where work is. `hash` spares reading a large deliverable again; whoever grades it checks that. */
export interface WorkPaths {
  deliverable: string;
  trace: string;
  hash?: Hex;
}

/** Reads a deliverable and a job's session. */
export async function readWork(
  { deliverable, trace, hash }: WorkPaths,
  job: Job,
  tablet: Tablet,
): Promise<SubmittedWork> {
  const session = await readSessionFile(trace, job.id, tablet);
  return {
    deliverable: { path: deliverable, hash: hash ?? (await hashDeliverable(deliverable)) },
    session,
    tracePath: trace,
  };
}

/** A session as it ends under a grade. */
export function gradedTrace({ tablet, trace, paused }: SessionFile, grade: number): Trace {
  return paused ? withGrade(tablet, trace, grade) : trace;
}

export async function packWork({ deliverable: { path }, tracePath }: SubmittedWork, archive: string): Promise<void> {
  const plain = (name: string, from: string): FolderFile => ({
    name,
    path: realpathSync(from),
    size: statSync(from).size,
    executable: false,
  });
  if (!statSync(path).isDirectory()) return packArchive(archive, [plain(TRACE, tracePath), plain(DELIVERABLE, path)]);
  const files = (await listFolder(path)).map((file) => ({ ...file, name: `${DELIVERABLE}/${file.name}` }));
  return packArchive(archive, [plain(TRACE, tracePath), ...files], [DELIVERABLE]);
}

/** Unpacks submitted work into a new folder, and refuses it unless its deliverable has this hash or was `checked` before. */
export async function unpackWork(
  archive: string,
  folder: string,
  { job, tablet, deliverable, checked }: { job: Job; tablet: Tablet; deliverable: Hex; checked?: boolean },
): Promise<SubmittedWork> {
  await unpackArchive(archive, folder);
  const paths = { deliverable: join(folder, DELIVERABLE), trace: join(folder, TRACE) };
  if (readdirSync(folder).length !== 2 || !Object.values(paths).every(existsSync)) {
    throw new TabletError(`the archive must hold ${DELIVERABLE} and ${TRACE}, and nothing else`);
  }
  const work = await readWork({ ...paths, hash: checked ? deliverable : undefined }, job, tablet);
  if (work.deliverable.hash === deliverable) return work;
  throw new RefusedError(`the deliverable's hash is ${work.deliverable.hash}, not ${deliverable}`);
}
