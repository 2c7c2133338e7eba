import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseEther } from "viem";
import { getJob } from "../../src/chain/jobs.ts";
import { connectJob, openTaskJob, prepareTask, serveJudge, submitWork } from "../../src/hiring/index.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { startWorld } from "../support/chain.ts";
import { gradedSession } from "../support/sessions.ts";
import { ROOT, scratch } from "../support/cli.ts";

export const EXAMPLE = join(ROOT, "examples/csv");

/** A suite that needs bubblewrap. */
export function describeSandboxed(title, body) {
  if (!spawnSync("bwrap", ["--version"]).error || process.env.CI) return describe(title, body);
  return describe.skip(`${title} (skipped: install bubblewrap)`, body);
}

export function folderWith(files, folder = scratch()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** A task's folder. Its judge gives the grade that the deliverable spells, unless `task` names another. */
export function taskFolder(task = {}, files = {}) {
  const json = { format: "agent-tablet/task", version: 1, prompt: "Answer.", judge: { command: ["cat"] }, ...task };
  return folderWith({ "task.json": JSON.stringify(json), ...files });
}

export const judgeBy = (script, more = {}) => ({ judge: { command: ["sh", "-c", script], ...more } });

/** A development chain with a judge's service in this process, and short ways to each step of a job. */
export async function startHiring(settings = {}) {
  const world = await startWorld();
  const { contracts, client, worker, judge, tablet } = world;
  const [directory, log] = [join(scratch(), "data"), []];
  const serve = (more) =>
    serveJudge({ contracts, judge, directory, log: (line) => log.push(line), ...settings, ...more });
  const trace = join(folderWith({ trace: formatTraceFile(tablet, gradedSession(tablet, 2)) }), "trace");
  const hiring = {
    ...world,
    directory,
    log,
    trace,
    service: await serve(),
    async restart(more) {
      await hiring.service.close();
      hiring.service = await serve({ port: Number(new URL(hiring.service.url).port), ...more });
    },
    async hire(task = taskFolder(), offer = {}, signer = client) {
      const terms = { judge: hiring.service.url, worker: worker.address, amount: parseEther("1"), ...offer };
      return openTaskJob(contracts, signer, { manifest: await prepareTask(task), ...terms });
    },
    as: (signer, { link }, key) => connectJob(contracts, link, signer, key),
    /** Submits text, or a folder of files, with a finished session. */
    async submit(job, work, signer = worker, key) {
      const deliverable = typeof work === "string" ? join(folderWith({ work }), "work") : folderWith(work);
      return submitWork(await hiring.as(signer, job, key), { deliverable, trace }, { tablet });
    },
    state: ({ id }) => getJob(contracts, id),
    stop: () => hiring.service.close().finally(world.stop),
  };
  return hiring;
}
