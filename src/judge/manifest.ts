import { createHash, createHmac, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix, resolve } from "node:path";
import pMap from "p-map";
import { z } from "zod";
import type { Terms } from "../chain/terms.ts";
import { quote, RefusedError, TabletError, within } from "../errors.ts";
import { tabletHome } from "../files/folder.ts";
import { readFileWith, readJsonWith, sha256File, writeFileOnce, writeFileWhole } from "../files/io.ts";
import { parseRequest } from "../journal/records.ts";
import type { Hex } from "../netlist/bits.ts";
import { formatTabletFile, parseTabletJson } from "../netlist/file.ts";
import { checkFormat, type Format, parseObject } from "../netlist/json.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { decodeExactly } from "../netlist/text.ts";
import { rulesOf } from "../rules/compile.ts";
import { judgeSchema, taskSchema } from "../task/schema.ts";
import { judgeIn, parseTask, readTask, type Task, taskFileOf } from "../task/task.ts";
import { isPlainName } from "./archive.ts";
import { copyFiles, type FolderFile, freezeDeliverable, listFolder } from "./deliverable.ts";
import { checkPortable, sortTaskFiles, type TaskFiles } from "./task-files.ts";

const MANIFEST_FORMAT: Format = { format: "agent-tablet/manifest", version: 1 };
/** In a task's copy: what the brief is the hash of, the judge's part of that, and the files. */
const [MANIFEST, JUDGE_PART, FILES] = ["manifest.json", "judge.json", "files"];

const object = z.record(z.string(), z.unknown());
const files = z.array(
  z.strictObject({
    name: z.string().refine(isPlainName, "is not allowed"),
    executable: z.boolean(),
    sha256: z.string(),
  }),
);
const manifestSchema = z.object({ task: object, tablet: object, files, judge: z.string() });
const judgePartSchema = z.strictObject({ salt: z.string(), judge: judgeSchema, files });

/** Everything that a job's parties agree on. The worker sees `text`, which holds only the hash of `judgeText`. */
export interface Manifest {
  brief: Hex;
  task: Task;
  tablet: Tablet;
  files: TaskFiles;
  text: string;
  judgeText: string;
}

/** A task as the worker or the judge was given it, checked against the job's brief. Only the judge's names a judge. */
export interface TaskCopy {
  folder: string;
  task: Task;
  tablet: Tablet;
  files: Omit<TaskFiles, "withheld">;
}

const sha256 = (content: string | Uint8Array): string => createHash("sha256").update(content).digest("hex");

function entriesOf(list: readonly FolderFile[]): Promise<z.output<typeof files>> {
  const entryOf = async ({ name, executable, path }: FolderFile): Promise<z.output<typeof files>[number]> => ({
    name,
    executable,
    sha256: await sha256File(path),
  });
  return pMap(list, entryOf, { concurrency: 16 });
}

/** Keeps the worker from guessing a short test by its hash. It is the same each time, so a repeated command finds its job. */
async function saltFor(content: unknown): Promise<string> {
  const path = join(tabletHome(), "salt");
  if (!existsSync(path)) await writeFileOnce(path, randomBytes(32).toString("hex"));
  return createHmac("sha256", await readFile(path))
    .update(JSON.stringify(content))
    .digest("hex");
}

/** How a manifest is made. */
export interface ManifestOptions {
  /** For a task whose judge's part is kept from the worker. Without it, whoever has the folder arrives at the same brief. */
  salted?: boolean;
  /** Files that are never sent. */
  secrets?: readonly string[];
}

/** The manifest of a task's folder. Its hash is the job's brief. */
export async function makeManifest(path: string, tablet: Tablet, options: ManifestOptions = {}): Promise<Manifest> {
  const [file, task] = [taskFileOf(path), await readTask(path)];
  if (!task.judge) throw new TabletError(`${file} names no judge, so its work could never be graded`);
  const json = await readJsonWith(file, (content) => content);
  checkDeliverable(task);
  checkPortable(task, taskSchema.parse(json));
  const sorted = await sortTaskFiles(task, file, options.secrets);
  const hidden = { judge: json.judge, files: await entriesOf(sorted.judge) };
  const judgeText = JSON.stringify({ salt: options.salted ? await saltFor(hidden) : "", ...hidden });
  const text = JSON.stringify({
    ...MANIFEST_FORMAT,
    task: { ...json, judge: undefined, tablet: undefined },
    tablet: parseObject(formatTabletFile(tablet)),
    files: await entriesOf(sorted.worker),
    judge: sha256(judgeText),
  });
  return { brief: freezeDeliverable(text).hash, task, tablet, files: sorted, text, judgeText };
}

/** Writes the worker's or the judge's copy of a task into a new folder. */
export async function writeTaskCopy(manifest: Manifest, party: "worker" | "judge", folder: string): Promise<void> {
  const { worker, judge } = manifest.files;
  await copyFiles(party === "judge" ? [...worker, ...judge] : worker, join(folder, FILES));
  if (party === "judge") await writeFileWhole(join(folder, JUDGE_PART), manifest.judgeText);
  await writeFileWhole(join(folder, MANIFEST), manifest.text);
}

/** Whether a folder is a task's copy, and not a task as its client wrote it. */
export function isTaskCopy(path: string): boolean {
  return existsSync(join(path, MANIFEST)) && !existsSync(taskFileOf(path));
}

/** The files of a copy that the worker may have, by their names in it. */
export async function workersPart({ folder, files: { worker } }: TaskCopy): Promise<FolderFile[]> {
  const given = new Set([MANIFEST, ...worker.map(({ name }) => `${FILES}/${name}`)]);
  return (await listFolder(folder)).filter(({ name }) => given.has(name));
}

/** Finds each listed file, unchanged. Whether it may be run is the manifest's word, as not every disk keeps that. */
function checkFiles(found: Map<string, FolderFile>, listed: z.output<typeof files>): Promise<FolderFile[]> {
  const check = async ({ name, executable, sha256 }: (typeof listed)[number]): Promise<FolderFile> => {
    const file = found.get(`${FILES}/${name}`);
    found.delete(`${FILES}/${name}`);
    if (file && (await sha256File(file.path)) === sha256) return { ...file, name, executable };
    throw new RefusedError(`the task's file ${quote(name)} is missing, or is not the one that the job's brief names`);
  };
  return pMap(listed, check, { concurrency: 16 });
}

/** Refuses a deliverable that would be the worker's own secrets or records, or lie outside its workspace. */
function checkDeliverable({ deliverable = "." }: Task): void {
  const name = posix.normalize(deliverable).replace(/(?<=.)\/$/, "");
  if (name !== "." && !isPlainName(name))
    throw new TabletError(`the task's deliverable cannot be ${quote(deliverable)}`);
}

type Bound = Pick<Terms, "brief" | "tablet">;

/** Reads a manifest that a job's brief names. Its task has no judge, and has its files in `folder`. */
export async function readManifest(
  path: string,
  terms: Bound,
  folder = ".",
): Promise<{ manifest: z.output<typeof manifestSchema>; task: Task; tablet: Tablet }> {
  const bytes = await readFileWith(path, (content) => content);
  if (freezeDeliverable(bytes).hash !== terms.brief) {
    throw new RefusedError(
      `the job's brief, ${terms.brief}, is not the hash of this task, so the job is for other work`,
    );
  }
  const json = parseObject(decodeExactly(bytes));
  checkFormat(json, MANIFEST_FORMAT);
  const manifest = parseRequest(manifestSchema, json);
  const tablet = within("the task's tablet", () => createTablet(parseTabletJson(manifest.tablet)));
  if (tablet.hash !== terms.tablet) throw new RefusedError("the task's tablet is not the job's");
  rulesOf(tablet);
  const task = within("the task", () => parseTask({ ...manifest.task, tablet: undefined, judge: undefined }, folder));
  checkDeliverable(task);
  return { manifest, task, tablet };
}

/** The file of a task's copy whose hash is the brief. */
export const manifestIn = ({ folder }: TaskCopy): string => join(folder, MANIFEST);

/** Reads a task's copy, and refuses it unless every byte is what the job's brief names. */
export async function readTaskCopy(path: string, terms: Bound): Promise<TaskCopy> {
  const folder = resolve(path);
  const { manifest, task, tablet } = await readManifest(join(folder, MANIFEST), terms, join(folder, FILES));
  const hiddenBytes = existsSync(join(folder, JUDGE_PART))
    ? await readFileWith(join(folder, JUDGE_PART), (bytes) => bytes)
    : undefined;
  if (hiddenBytes && sha256(hiddenBytes) !== manifest.judge) {
    throw new RefusedError("the task's judge is not the one that the job's brief names");
  }
  const hidden = hiddenBytes && parseRequest(judgePartSchema, parseObject(decodeExactly(hiddenBytes)));
  const found = new Map((await listFolder(folder)).map((file) => [file.name, file]));
  const sorted = {
    worker: await checkFiles(found, manifest.files),
    judge: await checkFiles(found, hidden?.files ?? []),
  };
  const extra = [...found.keys()].find((name) => name !== MANIFEST && name !== JUDGE_PART);
  if (extra) throw new RefusedError(`the task holds ${quote(extra)}, which the job's brief does not name`);
  return { folder, task: { ...task, judge: hidden && judgeIn(task.folder, hidden.judge) }, tablet, files: sorted };
}
