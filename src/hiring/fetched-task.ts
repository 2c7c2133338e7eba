import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isWitnessed } from "../chain/advice.ts";
import type { Job } from "../chain/jobs.ts";
import { type JobPins, namedJobPins } from "../chain/terms.ts";
import { quote, RefusedError, TabletError } from "../errors.ts";
import { withFile, withScratch } from "../files/io.ts";
import { formatCount } from "../format.ts";
import type { ToolEnvironment } from "../harness/tools/tool.ts";
import { unpackArchive } from "../judge/archive.ts";
import { copyFiles, type FolderFile } from "../judge/deliverable.ts";
import { readManifest, readTaskCopy, type TaskCopy } from "../judge/manifest.ts";
import { openSandbox, type Sandbox, type SandboxOptions } from "../judge/sandbox.ts";
import { isUnder, nameIn, workspaceOf } from "../judge/task-files.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { taskSchema } from "../task/schema.ts";
import type { Task } from "../task/task.ts";
import { type JobConnection, serviceOf } from "./service.ts";

/** Terms on which a worker could lose its work or its pay. */
export class OddTermsError extends RefusedError {
  override name = "OddTermsError";
}

/** The client gets the work for any pay at all, and its own tests choose the grade. */
const LEAST_PARTIAL_SHARE = 10n;

function checkTerms({ terms }: Job, tablet: Tablet): void {
  const { amount, partialAmount } = terms;
  const pins = Object.entries(namedJobPins(tablet) ?? {}) as [keyof JobPins, number][];
  const odd = [
    partialAmount > 0n &&
      partialAmount * LEAST_PARTIAL_SHARE < amount &&
      "a partial grade would hand the work over for under a tenth of the pay",
    pins.some(([name, pin]) => terms[name] !== pin) && "it is paid by other pins than the tablet's own",
    isWitnessed(terms) && `it pays only if the witness ${terms.witness} signs too`,
  ].filter(Boolean);
  if (odd.length) throw new OddTermsError(`the job was not taken: ${odd.join(", and ")}`);
}

/** What comes before a task is taken, after which its client cannot cancel. */
export interface Taking {
  /** The worker's word that it takes terms which are otherwise refused. */
  acceptTerms?: boolean;
  /** Sees the task, without its files, and may refuse it by throwing. */
  beforeTaking?: (task: Task, tablet: Tablet) => Promise<unknown>;
}

/** Takes a job's task from its service into `folder`, unless it is there, and checks it against the chain. */
export async function fetchTask(connection: JobConnection, folder: string, taking: Taking = {}): Promise<TaskCopy> {
  const { job } = connection;
  if (existsSync(folder)) return readTaskCopy(folder, job.terms);
  const service = serviceOf(connection, "worker");
  await withFile(folder, () => mkdir(dirname(folder), { recursive: true }));
  await withScratch(async (scratch) => {
    const [manifest, archive, draft] = ["manifest.json", "task.tar", "task"].map((name) => join(scratch, name));
    await service.download("manifest", manifest);
    const { task, tablet } = await readManifest(manifest, job.terms);
    await taking.beforeTaking?.(task, tablet);
    if (!taking.acceptTerms) checkTerms(job, tablet);
    await service.download("task", archive);
    await unpackArchive(archive, draft);
    await readTaskCopy(draft, job.terms);
    await withFile(folder, () => rename(draft, folder));
  }, `${folder}-`);
  return readTaskCopy(folder, job.terms);
}

/** The files that an agent starts with: the content of the task's workspace, and its `files`. */
export function startingFiles({ task, files }: TaskCopy): FolderFile[] {
  const workspace = nameIn(task, workspaceOf(task) ?? "..");
  const listed = (task.files ?? []).flatMap((path) => nameIn(task, path) ?? []);
  return files.worker.flatMap((file) => {
    if (workspace && file.name.startsWith(`${workspace}/`))
      return { ...file, name: file.name.slice(workspace.length + 1) };
    return listed.some((place) => isUnder(file.name, place)) ? file : [];
  });
}

/** What a worker lets a fetched task do beyond its sandbox. */
export interface Allowances {
  /** The variables of the worker's environment that its vault may read. */
  env?: readonly string[];
  /** The URLs of the MCP servers that it may contact. */
  servers?: readonly string[];
  /** The most tokens that its budget may spend. By default, those of a task that sets no budget. */
  tokens?: number;
}

/** A task asks for something that its worker has not allowed. */
export class NotAllowedError extends RefusedError {
  override name = "NotAllowedError";
  readonly needs: Allowances;

  constructor(asked: string[], needs: Allowances) {
    super(`the task asks to ${asked.join(", and to ")}, which you have not allowed`);
    this.needs = needs;
  }
}

/** Other parameters can have the model's provider contact a server, or charge the worker more. */
const SAFE_PARAMETERS = [
  "temperature",
  "top_p",
  "top_k",
  "seed",
  "stop",
  "stop_sequences",
  "max_tokens",
  "max_completion_tokens",
  "max_output_tokens",
  "parallel_tool_calls",
  "reasoning_effort",
  "stream",
];

function checkAllowed({ vault, servers, budget, model }: Task, allowed: Allowances): void {
  const env = Object.values(vault).flatMap(({ env: name }) => (allowed.env?.includes(name) ? [] : name));
  const urls = Object.values(servers).flatMap(({ url }) => (!url || allowed.servers?.includes(url) ? [] : url));
  const most = allowed.tokens ?? taskSchema.shape.budget.parse(undefined).tokens;
  const tokens = budget.tokens > most ? budget.tokens : undefined;
  const asked = [
    ...env.map((name) => `read $${name}`),
    ...urls.map((url) => `contact ${quote(url)}`),
    ...(tokens ? [`spend ${formatCount(tokens)} tokens`] : []),
  ];
  if (asked.length) throw new NotAllowedError(asked, { env, servers: urls, tokens });
  const unsafe = Object.keys(model.parameters).find((key) => !SAFE_PARAMETERS.includes(key));
  if (unsafe) throw new RefusedError(`a stranger's task may not set the model's parameter ${quote(unsafe)}`);
}

/** How a fetched task is held in. */
export interface Confinement {
  allow?: Allowances;
  sandbox?: SandboxOptions;
}

/** Refuses a task that may not run here, and gives the sandbox for its commands if it has any. */
export async function sandboxFor(
  task: Task,
  { allow = {}, sandbox: options }: Confinement,
): Promise<Sandbox | undefined> {
  checkAllowed(task, allow);
  const runsCode = [...task.tools, ...Object.values(task.servers)].some((it) => "command" in it && it.command);
  const sandbox = runsCode ? await openSandbox(options) : undefined;
  if (sandbox?.isContainer && Object.keys(task.vault).length) {
    throw new TabletError(
      "a container would be given the vault's secrets on its command line, where others can read them",
    );
  }
  return sandbox;
}

/**
 * A fetched task as it may run here: in a workspace of our choosing, with the worker's own model, and with its commands
 * in a sandbox. The workspace gets its starting files if it is new.
 */
export async function confineTask(
  copy: TaskCopy,
  workspace: string,
  confinement: Confinement,
): Promise<{ task: Task; confine?: ToolEnvironment["confine"] }> {
  const given = copy.task;
  const sandbox = await sandboxFor(given, confinement);
  if (!existsSync(workspace)) {
    await withFile(workspace, () => mkdir(dirname(workspace), { recursive: true }));
    await withScratch(async (scratch) => {
      await copyFiles(startingFiles(copy), join(scratch, "workspace"));
      await rename(join(scratch, "workspace"), workspace);
    }, `${workspace}-`);
  }
  const environments = Object.entries(given.environments).map(([name, it]) => [name, { ...it, workspace }] as const);
  const task = {
    ...given,
    judge: undefined,
    workspace,
    environments: Object.fromEntries(environments),
    model: { ...given.model, url: undefined, name: undefined, api: undefined },
    tools: given.tools.map((tool) =>
      sandbox && "timeout" in tool ? { ...tool, timeout: Math.min(tool.timeout, sandbox.limits.timeMs) } : tool,
    ),
  };
  const readOnly = [given.folder].filter(existsSync);
  return { task, confine: sandbox && ((spec) => sandbox.confine(spec, { readOnly, workspace })) };
}
