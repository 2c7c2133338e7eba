import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, posix, relative, resolve, sep } from "node:path";
import pMap from "p-map";
import { quote, TabletError } from "../errors.ts";
import { isRelativeWord } from "../files/command.ts";
import { withFile } from "../files/io.ts";
import { isInside } from "../files/paths.ts";
import type { TaskFile } from "../task/schema.ts";
import type { Task } from "../task/task.ts";
import { type FolderFile, listFolder } from "./deliverable.ts";

/** Who sees each file of a task's folder. The judge sees the worker's files too. */
export interface TaskFiles {
  worker: FolderFile[];
  judge: FolderFile[];
  withheld: FolderFile[];
}

const KEY_NAME =
  /(^|\/)(id_(rsa|dsa|ecdsa|ed25519)|([^/]*[._-])?(passwords?|pass|pw|mnemonic)(\.txt)?|[^/]*\.(env|key|p12|pfx))$/i;
/** A keystore, a PEM key, or a chain key alone or by name. */
const KEY_TEXT =
  /"ciphertext"\s*:[^]*"kdf"|"kdf"\s*:[^]*"ciphertext"|PRIVATE KEY-----|(^\s*|private_?key\W{1,5})(0x)?[0-9a-f]{64}\b(?! )/i;
const MAX_KEY_BYTES = 1 << 14;

async function looksLikeKey({ name, path, size }: FolderFile): Promise<boolean> {
  return (
    KEY_NAME.test(name) ||
    (size <= MAX_KEY_BYTES && KEY_TEXT.test(await withFile(path, () => readFile(path, "latin1"))))
  );
}

/** A path as a name in the task's folder: empty for the folder itself, and undefined if it is outside. */
export function nameIn({ folder }: Pick<Task, "folder">, path: string): string | undefined {
  const name = relative(folder, resolve(folder, path));
  return name.split(sep)[0] === ".." || isAbsolute(name) ? undefined : name.replaceAll(sep, "/");
}

/** Whether a name is `place` or lies under it. */
export const isUnder = (name: string, place: string): boolean =>
  !place || name === place || name.startsWith(`${place}/`);

/** The folder whose files the agent starts with. */
export function workspaceOf(task: Task): string | undefined {
  return task.environments[task.environment]?.workspace ?? task.workspace;
}

/** The words of the commands that run on the worker's machine. */
function toolWords({ tools, servers, environments }: Pick<Task, "tools" | "servers" | "environments">): string[] {
  const commands = [...tools, ...Object.values(servers)].map((it) => ("command" in it ? it.command : []));
  return [...commands, ...Object.values(environments).map(({ prefix }) => prefix)].flatMap((words) => words ?? []);
}

/** Refuses a command that would not find its files on another machine. `written` is the task before its paths are resolved. */
export function checkPortable(task: Task, written: TaskFile): void {
  const stray = [...toolWords(written), ...(written.judge?.command ?? [])].find((word) =>
    isAbsolute(word) ? nameIn(task, word) !== undefined : isRelativeWord(word) && nameIn(task, word) === undefined,
  );
  if (stray)
    throw new TabletError(
      `a command names ${quote(stray)}, which others would not find; put it in the task's folder, and write ./NAME`,
    );
}

/** The places that the task gives to the worker: its workspace, its `files`, and what its tools' commands name. */
function givenPlaces(task: Task): string[] {
  const workspace = workspaceOf(task);
  const filled =
    workspace && existsSync(workspace) && statSync(workspace).isDirectory() && readdirSync(workspace).length;
  const listed = [...(task.files ?? []), ...(filled ? [workspace] : [])];
  const outside = listed.find((path) => nameIn(task, path) === undefined);
  if (outside) throw new TabletError(`${outside} is outside the task's folder, and only what is inside is sent`);
  return [...listed, ...toolWords(task).filter((word) => isAbsolute(word))].flatMap((path) => nameIn(task, path) ?? []);
}

/**
 * Sorts the files of a task's folder. The worker gets only what the task gives it, so a file that is forgotten stays
 * hidden. A dotfile or a key goes to nobody unless the task names that very file, and `secrets` never do.
 */
export async function sortTaskFiles(task: Task, taskFile: string, secrets: readonly string[] = []): Promise<TaskFiles> {
  if (await isInside(task.folder, homedir())) {
    throw new TabletError(
      `all of ${task.folder} would be sent, which holds your home folder; give the task a folder of its own`,
    );
  }
  const [root, all] = await withFile(
    task.folder,
    async () => [realpathSync(task.folder), await listFolder(task.folder)] as const,
  );
  const [given, judged] = [
    givenPlaces(task),
    [...(task.judge?.command ?? []), resolve(taskFile)].flatMap((word) => nameIn(task, word) || []),
  ];
  const [named, listed] = [new Set([...given, ...judged]), new Set(task.files?.map((path) => nameIn(task, path)))];
  const own = new Set(secrets.filter(existsSync).map((path) => realpathSync(path)));
  const isDotted = (name: string): boolean =>
    name !== "." && !named.has(name) && (posix.basename(name).startsWith(".") || isDotted(posix.dirname(name)));

  async function audienceOf(file: FolderFile): Promise<keyof TaskFiles> {
    // A link is as private as the file that it leads to.
    const names = [file.name, nameIn({ folder: root }, file.path) ?? file.name];
    if (own.has(file.path)) return "withheld";
    if (!named.has(file.name) && (names.some(isDotted) || (await looksLikeKey(file)))) return "withheld";
    if (!given.some((place) => isUnder(file.name, place))) return "judge";
    if (listed.has(file.name) || !judged.some((place) => names.some((name) => isUnder(name, place)))) return "worker";
    throw new TabletError(
      `${quote(file.name)} belongs to the judge, but the worker would get it too; move it, or list it in "files" to give it away`,
    );
  }

  const sorted: TaskFiles = { worker: [], judge: [], withheld: [] };
  (await pMap(all, audienceOf, { concurrency: 16 })).forEach((audience, i) => sorted[audience].push(all[i]));
  const needed = [
    ...given,
    ...(task.judge?.command ?? []).filter(isRelativeWord).flatMap((it) => nameIn(task, it) ?? []),
  ];
  const sent = [...sorted.worker, ...sorted.judge];
  const workspace = nameIn(task, workspaceOf(task) ?? "..");
  const missing = needed.find((place) => place !== workspace && !sent.some(({ name }) => isUnder(name, place)));
  if (missing) throw new TabletError(`the task names ${quote(missing)}, which is not in its folder or is never sent`);
  return sorted;
}
