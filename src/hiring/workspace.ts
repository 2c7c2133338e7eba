import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { applyChange, planInstall } from "../adapters/install.ts";
import { installationsOf } from "../adapters/installation.ts";
import { INSTALLABLE, type Installable, writeHookScript } from "../adapters/script.ts";
import { formatJobLink } from "../chain/link.ts";
import { requireOpen } from "../chain/signatures.ts";
import { IncompleteError, RefusedError, TabletError } from "../errors.ts";
import { DEFAULT_DATA, JOB_FILE, JOB_TABLET_FILE } from "../files/data.ts";
import { createDataFolder, deliverablePath, tabletHome } from "../files/folder.ts";
import { readJsonWith, withFile, withScratch, writeFileWhole } from "../files/io.ts";
import { isInside, workspacePath } from "../files/paths.ts";
import { saveTablet } from "../files/tablets.ts";
import { writeVerdictFile } from "../files/verdicts.ts";
import { jobOf, WORKSPACE_JOB_FORMAT } from "../gateway/assign.ts";
import { openSessionStore } from "../gateway/store.ts";
import { checkClient } from "../govern/clients.ts";
import { readJournal } from "../journal/reader.ts";
import { payObstacle } from "../journal/session.ts";
import { copyDeliverable, copyFiles } from "../judge/deliverable.ts";
import type { TaskCopy } from "../judge/manifest.ts";
import { checkFormat } from "../netlist/json.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { fetchTask, startingFiles, type Taking } from "./fetched-task.ts";
import { type JobConnection, requireParty } from "./service.ts";
import { payEarlier, type Submitted, submitWork } from "./submit.ts";

const PROMPT_FILE = "TASK.md";

/** A folder in which coding agents work under a job's tablet. */
export interface JobWorkspace {
  directory: string;
  copy: TaskCopy;
  /** The file that holds the task's prompt. */
  promptFile: string;
  /** The task's files that were kept out of the folder, as they could run a command unasked. */
  leftOut: string[];
  /** The agents that cannot feed the tablet, and why. Their hooks stop them. */
  unsuited: Partial<Record<Installable, string>>;
}

/** Settings that an agent, a shell or an editor acts on when it opens a folder, and what `npx` or we would load there. */
const ACTED_ON =
  /(^|\/)(\.mcp\.json|\.envrc|\.npmrc|opencode\.jsonc?|(\.(vscode|idea|agents|cursor|gemini|opencode)|node_modules)\/)|^deployments\/\d+\.json/i;

/** Those names, and any `HEAD` that makes its folder a git repository, whose settings `git status` would obey. */
function runsUnasked(names: readonly string[]): Set<string> {
  const stores = names.flatMap((name) =>
    [...name.matchAll(/(?<=^|\/)(objects\/|commondir$)/gi)].map(({ index }) =>
      `${name.slice(0, index)}head`.toLowerCase(),
    ),
  );
  const heads = new Set(stores);
  return new Set(names.filter((name) => ACTED_ON.test(name) || heads.has(name.toLowerCase())));
}

/** Notes where a job's workspace is, so that it can be submitted from anywhere. */
const notePath = ({ job }: JobConnection): string => join(tabletHome(), "workspaces", `${job.id}.json`);

async function connectAgents(directory: string, data: string, tablet: Tablet): Promise<JobWorkspace["unsuited"]> {
  const unsuited: JobWorkspace["unsuited"] = {};
  // With its script there, the folder is a project of its own even inside another.
  await writeHookScript(data);
  for (const client of INSTALLABLE) {
    for (const installation of installationsOf(client, { cwd: directory, data }))
      await applyChange(await planInstall(installation));
    try {
      checkClient(client, { tablet });
    } catch (error) {
      if (!(error instanceof TabletError)) throw error;
      unsuited[client] = error.message;
    }
  }
  return unsuited;
}

/**
 * The worker takes a job's task into a new folder, in which Claude Code, Codex and pi are held to the job's tablet.
 * Run again on that folder, it leaves the work as it is.
 * @example const { promptFile } = await fetchWorkspace(await connectJob(contracts, link, worker), "work");
 */
export async function fetchWorkspace(connection: JobConnection, path: string, taking?: Taking): Promise<JobWorkspace> {
  const { contracts, job, link } = connection;
  const [directory, data] = [resolve(path), resolve(path, DEFAULT_DATA)];
  requireParty(connection, "worker");
  const filledFor = jobOf(data);
  const names = existsSync(directory) ? await withFile(path, () => readdirSync(directory)) : [];
  const isOurs = filledFor ? filledFor === job.id : existsSync(join(data, "task"));
  if (!isOurs && (filledFor || names.some((name) => name !== DEFAULT_DATA && name !== ".git"))) {
    throw new TabletError(`${path} is not empty; name a new folder`);
  }
  await requireOpen(contracts, job);
  await withFile(path, () => createDataFolder(data));
  const copy = await fetchTask(connection, join(data, "task"), taking);
  const { task, tablet } = copy;
  const leftOut = runsUnasked(startingFiles(copy).map(({ name }) => name));
  const files = startingFiles(copy).filter(({ name }) => !leftOut.has(name));
  const taken = files.some(({ name }) => name.toLowerCase() === PROMPT_FILE.toLowerCase());
  const promptFile = join(taken ? data : directory, PROMPT_FILE);
  if (!filledFor) {
    await copyFiles(files, directory);
    await writeFileWhole(promptFile, `${[task.system, task.prompt].filter(Boolean).join("\n\n").trimEnd()}\n`);
    await saveTablet(join(data, JOB_TABLET_FILE), tablet);
    await writeFileWhole(
      join(data, JOB_FILE),
      `${JSON.stringify({ ...WORKSPACE_JOB_FORMAT, job: job.id, link: formatJobLink(link) })}\n`,
    );
  }
  await writeFileWhole(notePath(connection), `${JSON.stringify({ ...WORKSPACE_JOB_FORMAT, directory })}\n`);
  return { directory, copy, promptFile, leftOut: [...leftOut], unsuited: await connectAgents(directory, data, tablet) };
}

/** The data folder of a job's workspace: `near` if it is one, or else the one that this user fetched last. */
async function findData(connection: JobConnection, near: string): Promise<string> {
  const noted = (): Promise<string> =>
    readJsonWith(
      notePath(connection),
      (json) => (checkFormat(json, WORKSPACE_JOB_FORMAT), join(String(json.directory), DEFAULT_DATA)),
    );
  const data = jobOf(near) === connection.job.id || !existsSync(notePath(connection)) ? near : await noted();
  if (jobOf(data) === connection.job.id) return resolve(data);
  throw new TabletError("no folder for this job was found; fetch the job first, and submit it from that folder");
}

function sessionIn(data: string, { job }: JobConnection): string {
  const journal = existsSync(join(data, "journal.db")) ? readJournal(data) : undefined;
  const session = journal?.list({ job: job.id }).at(0)?.session;
  journal?.close();
  if (!session) throw new IncompleteError(`no agent has worked under the job's tablet in ${resolve(data, "..")} yet`);
  return session;
}

/** How a workspace is submitted. */
export interface WorkspaceSubmission {
  /** The workspace's data folder. By default `.tablet`, or else that of the folder which was fetched for the job. */
  data?: string;
  acceptLess?: boolean;
  /** The worker's keys and passwords. Work that holds one is not sent. */
  secrets?: readonly string[];
  /** Takes the pay for the submission that the judge has graded, whatever the workspace holds now. */
  earlier?: boolean;
}

/**
 * What `tablet job submit` does: pauses the session of a job's workspace, submits the work and is paid.
 * @example const { grade, payment } = await submitWorkspace(await connectJob(contracts, link, worker));
 */
export async function submitWorkspace(
  connection: JobConnection,
  options: WorkspaceSubmission = {},
): Promise<Submitted> {
  requireParty(connection, "worker");
  const data = await findData(connection, options.data ?? DEFAULT_DATA);
  const { task, tablet } = await fetchTask(connection, join(data, "task"));
  if (options.earlier) {
    const submitted = await payEarlier(connection, { tablet });
    if (!submitted) throw new RefusedError("the judge has graded no submission for this job");
    return submitted;
  }
  const named = task.deliverable && (await workspacePath(resolve(data, ".."), task.deliverable));
  for (const secret of options.secrets ?? []) {
    if (named && (await isInside(named, secret)))
      throw new TabletError(`${secret} would be sent with the deliverable; move it out of ${named}`);
  }
  const session = sessionIn(data, connection);
  const work = named || deliverablePath(data, session);
  if (!statSync(work, { throwIfNoEntry: false })) {
    throw new IncompleteError(
      task.deliverable ? `the deliverable ${work} is not there yet` : "the agent has given no answer yet",
    );
  }
  const { sessions, overrides, gateway, close } = openSessionStore(data, tablet);
  try {
    await overrides.pause(session);
    const summary = await sessions.summary(session);
    const obstacle = summary.status === "aborted" ? "the tablet aborted it" : payObstacle(summary);
    if (obstacle) throw new RefusedError(`session ${session} cannot be paid: ${obstacle}`);
    const submitted = await withScratch(async (scratch) => {
      const paths = { deliverable: join(scratch, "deliverable"), trace: join(scratch, "trace.jsonl") };
      const hash = await copyDeliverable({ path: work }, paths.deliverable);
      await writeFileWhole(paths.trace, await sessions.trace(session));
      return submitWork(
        connection,
        { ...paths, hash },
        {
          tablet,
          acceptLess: options.acceptLess,
          cosign: gateway && ((verdict) => gateway.cosign(session, verdict)),
          onSigned: (verdict) => writeVerdictFile(join(data, "verdict.json"), verdict),
        },
      );
    });
    // The agent may have gone on meanwhile, and the grade is then not for the session as it stands.
    if ((await sessions.summary(session)).head === summary.head && summary.paused) {
      await sessions.finish(session, { grade: submitted.grade, deliverable: submitted.deliverable });
    }
    return submitted;
  } finally {
    close();
  }
}
