import type { JsonObject } from "../../netlist/json.ts";
import type { ToolDefinition } from "../endpoint.ts";

/** Where tools run: one of the task's environments. */
export interface ToolEnvironment {
  workspace: string;
  /** Put before every command, as in `["docker", "exec", "-i", "box"]`. */
  prefix: readonly string[];
  env: Readonly<Record<string, string>>;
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
