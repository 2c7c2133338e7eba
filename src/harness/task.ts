import { stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { quote, TabletError } from "../errors.ts";
import { readJsonWith } from "../files/io.ts";
import { parseLocation } from "../netlist/circuit.ts";
import { checkFormat, type JsonObject, nestsDeeper } from "../netlist/json.ts";
import { BUNDLED_NAMES } from "../netlist/known.ts";
import { isRelativeWord } from "../files/command.ts";
import type { Judge } from "../judge/judge.ts";
import { CONTROL_TOOLS } from "./intents.ts";
import { TASK_FORMAT, type TaskFile, taskSchema, type ToolSpec } from "./task-schema.ts";

/** A checked task, with every path made absolute. The judge's start from its `cwd`. */
export interface Task extends Omit<TaskFile, "judge"> {
  judge: Judge;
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
    if (Object.hasOwn(CONTROL_TOOLS, tool.name)) throw fault("has a name that the harness keeps for itself");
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
    judge: { command: judge.command, cwd: resolve(folder), env: judge.env, timeoutMs: judge.timeout },
  };
}

/** Reads a task file, or the `task.json` in a folder. */
export async function readTask(path: string): Promise<Task> {
  const file = (await stat(path).catch(() => undefined))?.isDirectory() ? join(path, "task.json") : path;
  return readJsonWith(file, (json) => parseTask(json, dirname(file)));
}
