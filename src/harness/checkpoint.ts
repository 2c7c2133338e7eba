import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { writeFileWhole } from "../files/io.ts";
import type { Hex } from "../netlist/bits.ts";
import type { JsonObject } from "../netlist/json.ts";
import type { Spending } from "./budget.ts";
import { type Conversation, migrateConversation } from "./conversation.ts";
import type { Observation } from "./loop.ts";
import type { Intent } from "./intents.ts";
import { readStored } from "../files/stored.ts";

const CHECKPOINT_FORMAT = { format: "agent-tablet/checkpoint", version: 2 } as const;

/** All that an agent needs to go on after a restart. It holds the conversation, so it is kept out of the journal. */
export interface AgentState {
  session: string;
  position: { seq: number; state: Hex };
  /** The observation for the tick at `position`, until that tick has been acted on. */
  asked?: Observation;
  /** What the last actions left the agent doing. */
  doing: "model" | "tools" | "waiting";
  /** The model has answered, but cannot be done until its subagents are. */
  parked: boolean;
  /** The last value of `env_sel`, on a tablet that has it. */
  selected?: number;
  conversation: Conversation;
  intents: Intent[];
  /** Messages that wait until every call of the last reply has its result. */
  inbox: string[];
  loaded: string[];
  granted: string[];
  /** Subagents that the tablet has not yet heard the end of. */
  subagents: { name: string; prompt: string }[];
  counts: { calls: number; subagents: number };
  spent: Spending;
}

/** Version 1 has `intents` under the key `moves`, and messages in the form of chat completions. */
function migrate({ moves, ...rest }: JsonObject): JsonObject {
  return rest.version === 1
    ? { ...rest, version: 2, intents: moves, conversation: migrateConversation(rest.conversation) }
    : rest;
}

export function readCheckpoint(folder: string, session: string): Promise<AgentState | undefined> {
  return readStored(join(folder, `${session}.json`), CHECKPOINT_FORMAT, migrate);
}

/** The checkpoint of every agent of a run. */
export async function readCheckpoints(folder: string): Promise<AgentState[]> {
  const names = existsSync(folder) ? await readdir(folder) : [];
  const states: AgentState[] = [];
  for (const name of names.filter((it) => it.endsWith(".json"))) {
    states.push((await readStored<AgentState>(join(folder, name), CHECKPOINT_FORMAT, migrate)) as AgentState);
  }
  return states;
}

export function writeCheckpoint(folder: string, state: AgentState): Promise<void> {
  return writeFileWhole(join(folder, `${state.session}.json`), JSON.stringify({ ...CHECKPOINT_FORMAT, ...state }));
}
