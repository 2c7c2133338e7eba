import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { decodeText } from "../netlist/text.ts";
import { DEFAULT_DATA, HOOK_FILE, JOB_FILE, JOB_TABLET_FILE } from "./data.ts";

export const RULES_FILE = "rules.yaml";

/** The nearest folder, from `folder` up to the top of its git checkout, that passes the test. */
function findUp(folder: string, test: (folder: string) => boolean): string | undefined {
  for (let at = resolve(folder); ; at = dirname(at)) {
    if (test(at)) return at;
    if (at === dirname(at) || existsSync(join(at, ".git"))) return undefined;
  }
}

function textAt(...parts: string[]): string | undefined {
  const path = join(...parts);
  return existsSync(path) && statSync(path).isFile() ? decodeText(readFileSync(path)).trim() : undefined;
}

/** Other tools have files of the same name. One of ours with a mistyped format must still count, and be refused. */
export function hasRules(folder: string): boolean {
  return /agent-tablet|^events:/im.test(textAt(folder, RULES_FILE) ?? "");
}

/** The top of the git checkout that holds a folder. */
export function checkoutOf(folder: string): string | undefined {
  return findUp(folder, (at) => existsSync(join(at, ".git")));
}

/** The checkout that a git worktree was added to; for any other checkout, itself. */
function mainCheckoutOf(checkout: string): string {
  const own = /^gitdir: (.*)/.exec(textAt(checkout, ".git") ?? "")?.[1];
  const common = own && textAt(resolve(checkout, own), "commondir");
  const git = own && common ? resolve(checkout, own, common) : "";
  return basename(git) === ".git" ? dirname(git) : checkout;
}

/** The same folder in each worktree that has been added to its checkout. */
export function inWorktrees(folder: string): string[] {
  const checkout = checkoutOf(folder);
  const list = checkout && join(checkout, ".git/worktrees");
  if (!list || !existsSync(list)) return [];
  const tops = readdirSync(list).map((name) =>
    dirname(resolve(list, name, textAt(list, name, "gitdir") ?? "gone/.git")),
  );
  return tops.map((top) => join(top, relative(checkout, folder))).filter((it) => existsSync(it));
}

/** The project that a folder belongs to: the nearest with rules or hooks, or else its checkout. Worktrees share one. */
export function projectOf(folder: string): string {
  const checkout = checkoutOf(folder);
  const near =
    findUp(folder, (at) => hasRules(at) || existsSync(join(at, DEFAULT_DATA, HOOK_FILE))) ??
    checkout ??
    resolve(folder);
  const main = checkout && join(mainCheckoutOf(checkout), relative(checkout, near));
  return main && existsSync(main) ? main : near;
}

/** The data folder for a command that names none: the one here, or else the project's if it has hooks. */
export function findData(): string {
  const shared = existsSync(DEFAULT_DATA) ? undefined : join(projectOf("."), DEFAULT_DATA);
  return shared && existsSync(join(shared, HOOK_FILE)) ? shared : DEFAULT_DATA;
}

/**
 * The file of the tablet that governs an agent in `workspace`, and the folder that its paths start from. It is the tablet
 * of the data folder's job, or the nearest rule file, or the one beside the data folder.
 */
export function findRules(
  directory: string,
  workspace: string | undefined,
): { file: string; root: string } | undefined {
  const project = dirname(resolve(directory));
  if (existsSync(join(directory, JOB_FILE))) return { file: join(directory, JOB_TABLET_FILE), root: project };
  const near = workspace && findUp(workspace, hasRules);
  if (near) return { file: join(near, RULES_FILE), root: near };
  if (!hasRules(project)) return undefined;
  return { file: join(project, RULES_FILE), root: workspace ? (checkoutOf(workspace) ?? workspace) : project };
}
