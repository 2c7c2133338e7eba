import type { SessionEvent } from "../journal/records.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Task } from "../task/task.ts";
import type { Budget } from "./budget.ts";
import type { AgentState } from "./checkpoint.ts";
import type { ModelEndpoint } from "./endpoint.ts";
import type { SubagentRunner } from "./subagents.ts";
import type { ToolEnvironment } from "./tools/tool.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import type { Vault } from "./vault.ts";

/** What an agent shares with all its subagents. */
export interface Shared {
  task: Task;
  tablet: Tablet;
  endpoint: ModelEndpoint;
  toolbox: Toolbox;
  vault: Vault;
  budget: Budget;
  checkpoints: string;
  /** The environment that `env_sel` selects, or the task's own on a tablet without it. */
  environment: (selected?: number) => ToolEnvironment;
  /** Kills the tools that are running. */
  cancelled: AbortSignal;
}

/** What is particular to one agent of a run. */
export interface AgentSetup {
  /** Records something that happened between ticks. */
  note: (event: SessionEvent) => Promise<void>;
  state: AgentState;
  /** Empty for the main agent; `s1.` for its first subagent, and `s1.s2.` below that. */
  prefix: string;
  /** Stops the agent before its next tick or call. Calls under way are left to end. */
  halted: AbortSignal;
  active: () => void;
  subagent: (name: string, prompt: string) => SubagentRunner;
}
