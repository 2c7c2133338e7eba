import { mkdir } from "node:fs/promises";
import { quote, TabletError } from "../errors.ts";
import { withFile } from "../files/io.ts";
import type { RunFolder } from "./folder.ts";
import { checkJudgeOutside } from "../judge/judge-files.ts";
import { isInside, workspacePath } from "../files/paths.ts";
import { ENVIRONMENTS } from "../task/schema.ts";
import type { Task } from "../task/task.ts";
import type { ToolEnvironment } from "./tools/tool.ts";

/**
 * Prepares the task's environments, and gives the one for a value of `env_sel`.
 * No workspace may hold the judge or the run's records, or the agent's own tools could rewrite them.
 */
export async function openEnvironments(
  task: Task,
  folder: RunFolder,
  confine?: ToolEnvironment["confine"],
): Promise<(selected?: number) => ToolEnvironment> {
  const environments = new Map<string, ToolEnvironment>();
  for (const [name, { workspace: own, prefix = [], env }] of Object.entries(task.environments)) {
    const workspace = own ?? task.workspace ?? folder.workspace;
    await withFile(workspace, () => mkdir(workspace, { recursive: true }));
    if (task.judge) await checkJudgeOutside(task.judge, workspace);
    if (await isInside(workspace, folder.record)) {
      throw new TabletError(
        `the data directory is in the workspace ${workspace}, where the agent could edit it; name another`,
      );
    }
    if (task.deliverable) await workspacePath(workspace, task.deliverable);
    environments.set(name, { workspace, prefix, env, confine });
  }
  return (selected) => {
    const name = selected === undefined ? task.environment : (ENVIRONMENTS.at(selected) ?? String(selected));
    const environment = environments.get(name);
    if (!environment) throw new TabletError(`the tablet selects the environment ${quote(name)}, which the task lacks`);
    return environment;
  };
}
