import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { quote, TabletError } from "../errors.ts";
import { type CommandSpec, isRelativeWord } from "../files/command.ts";
import { readJsonWith } from "../files/io.ts";
import { parseLocation } from "../netlist/circuit.ts";
import { checkFormat, type JsonObject, nestsDeeper } from "../netlist/json.ts";
import { BUNDLED_NAMES } from "../netlist/known.ts";
import { CONTROL_NAMES, judgeSchema, TASK_FORMAT, type TaskFile, taskSchema, type ToolSpec } from "./schema.ts";

/** The client's command. It prints 0, 1 or 2 as its last line and exits with status 0. */
export interface Judge extends CommandSpec {
  /** 60 seconds by default. */
  timeoutMs?: number;
}

/** The judge that a file in `folder` names. It runs in that folder. */
export function judgeIn(folder: string, { command, env, timeout }: z.output<typeof judgeSchema>): Judge {
  return { command, cwd: resolve(folder), env, timeoutMs: timeout };
}

/** A checked task, with every path made absolute. The judge's start from its `cwd`. */
export interface Task extends Omit<TaskFile, "judge"> {
  /** A worker whose judge is elsewhere needs none. */
  judge?: Judge;
  /** The folder that relative paths started from. */
  folder: string;
}

const MAX_ISSUES_SHOWN = 5;
const MAX_NESTING = 64;

function describeIssues({ issues }: z.ZodError): string {
  const shown = issues
    .slice(0, MAX_ISSUES_SHOWN)
    .map(({ path, message }) => `${path.length ? `${z.core.toDotPath(path)}: ` : ""}${message}`);
  const more = issues.length - shown.length;
  return `${shown.join("; ")}${more ? `; and ${more} more` : ""}`.replace(/\p{Cc}+/gu, " ");
}

/** The vault's names that a tool's process receives. */
export function secretsOf(task: Pick<Task, "servers">, tool: ToolSpec): readonly string[] {
  return tool.type === "function" ? tool.secrets : tool.type === "mcp" ? task.servers[tool.server].secrets : [];
}

function checkReferences(file: TaskFile): void {
  const names = new Set<string>();
  for (const tool of file.tools) {
    const fault = (text: string): TabletError => new TabletError(`the tool ${quote(tool.name)} ${text}`);
    if (CONTROL_NAMES.some((name) => name === tool.name)) throw fault("has a name that the harness keeps for itself");
    if (names.has(tool.name)) throw fault("is listed twice");
    names.add(tool.name);
    if (tool.type === "mcp" && !Object.hasOwn(file.servers, tool.server)) {
      throw fault(`names the server ${quote(tool.server)}, which "servers" lacks`);
    }
    const missing = secretsOf(file, tool).find((secret) => !Object.hasOwn(file.vault, secret));
    if (missing) throw fault(`needs the secret ${missing}, which "vault" lacks`);
  }
  for (const [name, { env }] of Object.entries(file.vault)) {
    if (/^TABLET_/i.test(env))
      throw new TabletError(`vault.${name}: TABLET_ variables hold keys, and never go to tools`);
  }
  if (!file.environments[file.environment]) {
    throw new TabletError(`"environment" is ${quote(file.environment)}, which "environments" lacks`);
  }
}

/**
 * Checks the content of a task file. Relative paths start from `folder`.
 * @example parseTask({ format: "agent-tablet/task", version: 1, prompt: "Say hi", judge: { command: ["./judge"] } }, ".")
 */
export function parseTask(json: JsonObject, folder: string): Task {
  if (nestsDeeper(json, MAX_NESTING)) throw new TabletError(`the task is nested more than ${MAX_NESTING} levels deep`);
  checkFormat({ ...json, version: taskSchema.shape.version.safeParse(json.version).data ?? json.version }, TASK_FORMAT);
  const parsed = taskSchema.safeParse(json, {
    error: (issue) => (issue.input === undefined ? "is missing" : undefined),
  });
  if (!parsed.success) throw new TabletError(describeIssues(parsed.error));
  const file = parsed.data;
  checkReferences(file);

  const path = (text: string): string => resolve(folder, text);
  const paths = (words: string[]): string[] => words.map((word) => (isRelativeWord(word) ? path(word) : word));
  for (const item of [...file.tools, ...Object.values(file.servers)]) {
    if ("command" in item && item.command) item.command = paths(item.command);
  }
  for (const environment of Object.values(file.environments)) {
    environment.prefix &&= paths(environment.prefix);
    environment.workspace &&= path(environment.workspace);
  }
  const { tablet, workspace, judge } = file;
  const isFile = tablet && !parseLocation(tablet) && !BUNDLED_NAMES.some((name) => name === tablet.toLowerCase());
  return {
    ...file,
    folder: resolve(folder),
    tablet: isFile ? path(tablet) : tablet,
    workspace: workspace && path(workspace),
    judge: judge && judgeIn(folder, judge),
  };
}

/** The file that a task's path stands for: itself, or the `task.json` in a folder. */
export function taskFileOf(path: string): string {
  return existsSync(path) && statSync(path).isDirectory() ? join(path, "task.json") : path;
}

/** Reads a task file, or the `task.json` in a folder. */
export function readTask(path: string): Promise<Task> {
  const file = taskFileOf(path);
  return readJsonWith(file, (json) => parseTask(json, dirname(file)));
}
