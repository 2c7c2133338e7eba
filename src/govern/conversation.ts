import { digestOf } from "../journal/hash-chain.ts";
import type { Hex } from "../netlist/bits.ts";
import type { EventOf } from "./events.ts";

/** How a subagent ended, as the tablet is told. */
export interface Report {
  failed: boolean;
  call: string;
  note?: string;
}

/** A call that was allowed. */
export interface Grant {
  /** The client's id, which some endpoints give to many calls. */
  call: string;
  /** Its name in the journal, which no other grant of the conversation has. */
  key: string;
  tool: string;
  readOnly?: boolean;
}

/** One agent's session, with what its tablet has not been told yet. */
export interface Lane {
  session: string;
  /** Set while the tablet's grant to run tools stands. */
  batch?: { kind: EventOf<"call">["kind"]; calls: number; results: number; call: string; tool: string };
  /** Granted calls that have no receipt. */
  open: Grant[];
  /** The tablet loses reports while tools run, so they wait here. */
  reports: Report[];
}

/** One of the subagents that the tablet has granted. */
export interface Slot {
  call: string;
  /** The session that asked for it. */
  owner: string;
  /** When it last showed life, in milliseconds since 1970. */
  active: number;
  /** Absent until the subagent's first event. */
  child?: Lane & { agent: string };
}

/** What was fixed when a session opened. */
export interface Terms {
  workspace?: string;
  /** A hash of the policy and of the client's hook settings. */
  rules: Hex;
  judge?: Hex;
}

/** The session of one human prompt, with its subagents. */
export interface Episode extends Lane, Terms {
  slots: Slot[];
  children: number;
  /** A person has let the agent go on in a new session. */
  released?: boolean;
}

/** Everything the mapping knows of one conversation. It is stored in the same transaction as the ticks. */
export interface Conversation {
  task: string;
  /** The first that the client named. Later events name wherever the agent's shell has gone. */
  workspace?: string;
  episodes: number;
  /** Shared by every session and subagent of the conversation, so that no prompt renews it. */
  used: { calls: number; tokens: number };
  episode?: Episode;
}

/** Where a call was decided. Kept for good, because a receipt can come after its session is over. */
export interface CallEntry {
  session: string;
  episode: string;
  tool: string;
  /** The key of its grant; absent if it was refused. */
  key?: string;
}

/** A finished session that is waiting for its grade. */
export interface Submission extends Terms {
  ticks: number;
}

/** The keys of the mapping's memos in the journal. */
export const MEMO = {
  conversation: (client: string, id: string): string => JSON.stringify(["conversation", client, digestOf(id)]),
  /** Holds the key of the task's conversation. */
  task: (task: string): string => JSON.stringify(["task", task]),
  call: (task: string, agent: string | undefined, call: string): string => JSON.stringify(["call", task, agent, call]),
  /** How many grants have gone to calls with this id. */
  uses: (task: string, call: string): string => JSON.stringify(["uses", task, call]),
  submission: (session: string): string => JSON.stringify(["submission", session]),
  probe: (client: string, probe: string): string => JSON.stringify(["probe", client, probe]),
};

/** The main agent's lane and those of its subagents. */
export function lanesOf(episode: Episode): Lane[] {
  return [episode, ...episode.slots.flatMap(({ child }) => child ?? [])];
}
