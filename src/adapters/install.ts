import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, mkdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { TabletError, within } from "../errors.ts";
import { HOOK_FILE } from "../files/data.ts";
import { readFileWith, withFile, writeFileWhole } from "../files/io.ts";
import { findRules } from "../files/project.ts";
import { loadTablet } from "../files/tablets.ts";
import { checkClient } from "../govern/clients.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { decodeText } from "../netlist/text.ts";
import { installationsOf, type InstallOptions, rivalsOf, settingsFile } from "./installation.ts";
import { type Installable, INSTALLABLE, type Installation, writeHookScript } from "./script.ts";
import { blankSettings, isInstalled, withHooks, withoutHooks } from "./settings.ts";

/** What installing or uninstalling does to one file. An empty text stands for no file. */
export interface SettingsChange extends Installation {
  before: string;
  after: string;
  /** Where the file is kept as it was before the first install. */
  backup: string;
}

/** The text of a file, or nothing if there is none. */
export async function readIfPresent(path: string): Promise<string> {
  return existsSync(path) ? readFileWith(path, decodeText) : "";
}

async function plan(installation: Installation, edit: (text: string) => string): Promise<SettingsChange> {
  const { client, file, data } = installation;
  const before = await readIfPresent(file);
  // Not beside the file: settings can hold keys, and a copy there would escape the project's ignore rules.
  const backup = join(data, "backups", `${client}-${digestOf(file).slice(2, 14)}.json`);
  return { ...installation, before, after: within(`${file} is left as it is`, () => edit(before)), backup };
}

/** Those of the files that hold our hooks. One that cannot be read gives the client no hooks either. */
export async function withOurHooks(client: Installable, files: readonly string[]): Promise<string[]> {
  const has = (file: string): Promise<boolean> => readIfPresent(file).then((text) => isInstalled(client, text));
  const found = await Promise.all(files.map((file) => has(file).catch(() => false)));
  return files.filter((_, i) => found[i]);
}

/** Refuses hooks in both the project's settings and the user's: every event would arrive twice. */
export async function checkOneScope(installations: readonly Installation[], cwd?: string): Promise<void> {
  const [{ client, file }] = installations;
  const { user, project } = rivalsOf(installations, cwd);
  const [other] = await withOurHooks(client, file === settingsFile(client) ? project : user);
  if (!other) return;
  const command = `tablet hooks uninstall ${client}${user.includes(other) ? " --user" : ""}`;
  throw new TabletError(`${other} also has the hooks, and with both each event counts twice; run "${command}"`);
}

/** What installing would change in one file. Other hooks and settings stay as they are. */
export function planInstall(installation: Installation): Promise<SettingsChange> {
  return plan(installation, (text) => withHooks(installation, text));
}

/**
 * What connecting a client would change, in all its files. Rules that the client could not feed are refused here, before
 * any work starts. `notice` is what its user should know.
 */
export async function planConnect(
  client: Installable,
  options: InstallOptions = {},
): Promise<{ changes: SettingsChange[]; notice?: string; rules?: string }> {
  const installations = installationsOf(client, options);
  await checkOneScope(installations, options.cwd);
  const rules = findRules(installations[0].data, resolve(options.cwd ?? "."))?.file;
  const notice = rules && checkClient(client, { tablet: await loadTablet(rules) });
  const strays = await withOurHooks(client, rivalsOf(installations, options.cwd).project);
  const removals = strays.map((file) => planUninstall({ ...installations[0], file }));
  return { changes: await Promise.all([...installations.map(planInstall), ...removals]), notice, rules };
}

/** What disconnecting a client would change, in every file that holds our hooks. */
export async function planDisconnect(client: Installable, options: InstallOptions = {}): Promise<SettingsChange[]> {
  const installations = installationsOf(client, options);
  const strays = options.user ? [] : await withOurHooks(client, rivalsOf(installations, options.cwd).project);
  return Promise.all([...installations, ...strays.map((file) => ({ ...installations[0], file }))].map(planUninstall));
}

/** What uninstalling would change. If nothing else was edited meanwhile, the file gets its old text back. */
export async function planUninstall(installation: Installation): Promise<SettingsChange> {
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
export async function applyChange({ client, file, data, before, after, backup }: SettingsChange): Promise<void> {
  if (isInstalled(client, after)) await writeHookScript(data);
  if (before === after) return;
  if (!isInstalled(client, before)) {
    mkdirSync(dirname(backup), { recursive: true, mode: 0o700 });
    rmSync(backup, { force: true });
    if (before) await writeFileWhole(backup, before);
  }
  if (!after) return withFile(file, () => rmSync(file));
  const target = existsSync(file) ? realpathSync(file) : file;
  const mode = statSync(target, { throwIfNoEntry: false })?.mode;
  await writeFileWhole(target, after);
  if (mode !== undefined) chmodSync(target, mode);
}

/**
 * Answers a hook on a machine whose data folder has no script, as in a fresh clone: it writes one, and runs it.
 * @returns the script's exit status
 */
export async function answerWithScript(words: readonly string[], options: InstallOptions): Promise<number> {
  const client = INSTALLABLE.find((it) => it === words[0]);
  if (!client) throw new TabletError(`expected one of ${INSTALLABLE.join(", ")}`);
  const shadow = new URLSearchParams(words[2]).get("shadow") === "true";
  const [main, local] = installationsOf(client, { ...options, shadow });
  await writeHookScript(main.data);
  // Claude Code finds the committed file only at the top of the project.
  const current = client === "claude" && main.shared && (await planInstall(main));
  if (current && current.before === current.after) await applyChange(await planInstall(local));
  return spawnSync("bash", [join(main.data, HOOK_FILE), ...words], { stdio: "inherit" }).status ?? 2;
}
