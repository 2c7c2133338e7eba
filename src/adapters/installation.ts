import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { DEFAULT_DATA } from "../files/data.ts";
import { checkoutOf, hasRules, inWorktrees, projectOf } from "../files/project.ts";
import { type Installable, INSTALLABLE, type Installation } from "./script.ts";
import { withSibling } from "./settings.ts";

const FOLDERS = {
  claude: { project: ".claude", user: ".claude", variable: "CLAUDE_CONFIG_DIR" },
  codex: { project: ".codex", user: ".codex", variable: "CODEX_HOME" },
  pi: { project: ".pi", user: ".pi/agent", variable: "PI_CODING_AGENT_DIR" },
};

/** A client's folder of settings: a project's, or else the user's. */
function settingsFolder(client: Installable, project?: string): string {
  const names = FOLDERS[client];
  return project ? join(project, names.project) : resolve(process.env[names.variable] || join(homedir(), names.user));
}

/** Where a client's hooks go, in a project or else for the user. Claude Code has a second file that is not for committing. */
export function settingsFile(client: Installable, project?: string, shared = !project): string {
  const names = {
    claude: shared ? "settings.json" : "settings.local.json",
    codex: "hooks.json",
    pi: "extensions/agent-tablet.js",
  };
  return join(settingsFolder(client, project), names[client]);
}

/** Where hooks are wanted. */
export interface InstallOptions {
  /** By default the working directory. */
  cwd?: string;
  /** For the user, rather than the project. */
  user?: boolean;
  /** This one settings file. */
  file?: string;
  /** By default the project's own. */
  data?: string;
  shadow?: boolean;
}

/** The clients that the project or the user has settings for. */
export function clientsInUse(cwd = "."): Installable[] {
  return INSTALLABLE.filter((client) =>
    [projectOf(cwd), undefined].some((it) => existsSync(settingsFolder(client, it))),
  );
}

/**
 * The files that connect a client, the main one first. The rest are copies for where it would not find that: Claude Code
 * reads only its local file in subfolders and worktrees, Codex needs a file in each checkout, and pi in each folder.
 */
export function installationsOf(client: Installable, options: InstallOptions = {}): Installation[] {
  const { cwd = ".", user, file, shadow } = options;
  const [project, here] = [projectOf(cwd), resolve(cwd)];
  const data = resolve(options.data ?? join(project, DEFAULT_DATA));
  if (file || user) return [{ client, file: file ? resolve(file) : settingsFile(client), data, shadow }];

  const shared = hasRules(project) && data === join(project, DEFAULT_DATA);
  const original = settingsFile(client, project, shared);
  const checkout = checkoutOf(project);
  const reaches = { claude: checkout === project, codex: !!checkout, pi: false }[client];
  const folders = [
    project,
    ...(client === "claude" && reaches ? [] : inWorktrees(project)),
    ...(reaches ? [] : [here]),
  ];
  const files = new Set([original, ...folders.map((folder) => settingsFile(client, folder))]);
  return [...files].map((path) => ({ client, file: path, original, data, shadow, shared }));
}

/** The other files that a client would load beside these, in which our hooks would run a second time. */
export function rivalsOf(
  [{ client, file }, ...copies]: readonly Installation[],
  cwd = ".",
): { user: string[]; project: string[] } {
  const own = [file, ...copies.map((it) => it.file)];
  const project = [projectOf(cwd), resolve(cwd)].flatMap((folder) => withSibling(settingsFile(client, folder)));
  const user = settingsFile(client);
  const others = (files: string[]): string[] => [...new Set(files)].filter((it) => !own.includes(it));
  // A file that the caller named is neither, and the client may not load the rest.
  return file === user || project.includes(file)
    ? { user: others([user]), project: others(project).filter((it) => it !== user) }
    : { user: [], project: [] };
}
