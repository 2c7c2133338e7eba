import type { CommandSpec } from "../../files/command.ts";
import type { JsonObject } from "../../netlist/json.ts";
import type { ToolDefinition } from "../endpoint.ts";

/** Where tools run: one of the task's environments. */
export interface ToolEnvironment {
  workspace: string;
  /** Put before every command, as in `["docker", "exec", "-i", "box"]`. */
  prefix: readonly string[];
  env: Readonly<Record<string, string>>;
  /** Puts a command in a sandbox. */
  confine?: (spec: CommandSpec) => Promise<CommandSpec>;
}

/** A tool's or a server's command as it runs in an environment. */
export async function commandIn(
  { workspace, prefix, env, confine }: ToolEnvironment,
  command: readonly string[],
  variables: Record<string, string>,
): Promise<CommandSpec> {
  const spec = { command: [...prefix, ...command], cwd: workspace, env: { ...env, ...variables } };
  return confine ? confine(spec) : spec;
}

/**
 * What came of a call.
 * - `returned`: there is a result, good or bad. A failing test run is a result.
 * - `failed`: the tool did nothing, so it is safe to try again.
 * - `unknown`: it may or may not have had its effect.
 */
export interface Outcome {
  status: "returned" | "failed" | "unknown";
  text: string;
  exitCode?: number;
  /** The result is a failure that has no exit code. */
  isError?: boolean;
}

/** A tool that is ready to be called. */
export interface Tool {
  definition: ToolDefinition;
  call: (args: JsonObject, environment: ToolEnvironment, signal: AbortSignal) => Promise<Outcome>;
}
