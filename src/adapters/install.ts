import { chmodSync, existsSync, lstatSync, mkdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { TabletError, within } from "../errors.ts";
import { readFileWith, withFile, writeFileWhole } from "../files/io.ts";
import { createDataFolder } from "../files/folder.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { decodeText } from "../netlist/text.ts";
import {
  blankSettings,
  type Installation,
  isInstalled,
  settingsFile,
  withHooks,
  withoutHooks,
} from "./installation.ts";

/** What installing or uninstalling does to one file. An empty text stands for no file. */
export interface Change extends Installation {
  before: string;
  after: string;
  /** Where the file is kept as it was before the first install. */
  backup: string;
}

/** The text of a file, or nothing if there is none. */
export async function readIfPresent(path: string): Promise<string> {
  return existsSync(path) ? readFileWith(path, decodeText) : "";
}

async function plan(installation: Installation, edit: (text: string) => string): Promise<Change> {
  const { client, file, data } = installation;
  const before = await readIfPresent(file);
  // Not beside the file: settings can hold keys, and a copy there would escape the project's ignore rules.
  const backup = join(data, "backups", `${client}-${digestOf(file).slice(2, 14)}.json`);
  return { ...installation, before, after: within(`${file} is left as it is`, () => edit(before)), backup };
}

/** Refuses hooks in both the project's settings and the user's: every event would arrive twice. */
export async function checkOneScope({ client, file }: Installation): Promise<void> {
  const [project, user] = [settingsFile(client, false), settingsFile(client, true)];
  if (project === user || (file !== project && file !== user)) return;
  const other = file === user ? project : user;
  // A file that cannot be read gives the client no hooks either.
  const twice = await readIfPresent(other)
    .then((text) => isInstalled(client, text))
    .catch(() => false);
  if (!twice) return;
  const command = `tablet hooks uninstall ${client}${other === user ? " --user" : ""}`;
  throw new TabletError(`${other} also has the hooks, and with both each event counts twice; run "${command}"`);
}

/** What installing would change. Other hooks and settings stay as they are. */
export async function planInstall(installation: Installation): Promise<Change> {
  await checkOneScope(installation);
  return plan(installation, (text) => withHooks(installation, text));
}

/** What uninstalling would change. If nothing else was edited meanwhile, the file gets its old text back. */
export async function planUninstall(installation: Installation): Promise<Change> {
  const { client } = installation;
  const change = await plan(installation, (text) => withoutHooks(client, text));
  const original = await readIfPresent(change.backup);
  if (change.before === change.after) return change;
  const untouched = original && withoutHooks(client, withHooks(installation, original)) === change.after;
  if (untouched) return { ...change, after: original };
  // Removing a link would leave the hooks in its target.
  return !change.after && lstatSync(change.file).isSymbolicLink()
    ? { ...change, after: blankSettings(client) }
    : change;
}

/** Carries out a change. A link is followed, and the file keeps its permissions. */
export async function applyChange({ client, file, data, before, after, backup }: Change): Promise<void> {
  if (before === after) return;
  if (!isInstalled(client, before)) {
    await withFile(data, () => {
      createDataFolder(data);
      mkdirSync(dirname(backup), { recursive: true, mode: 0o700 });
      rmSync(backup, { force: true });
    });
    if (before) await writeFileWhole(backup, before);
  }
  if (!after) return withFile(file, () => rmSync(file));
  const target = existsSync(file) ? realpathSync(file) : file;
  const mode = statSync(target, { throwIfNoEntry: false })?.mode;
  await writeFileWhole(target, after);
  if (mode !== undefined) chmodSync(target, mode);
}
