import { digestOf } from "../journal/hash-chain.ts";
import type { Draft } from "../journal/journal.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Classified } from "../rules/patterns.ts";
import type { GrantedCall } from "./calls.ts";
import type { ClientName } from "./clients.ts";
import type { AgentEvent } from "./events.ts";
import type { ToolType } from "./observe.ts";

/** A granted call that has no result yet. */
export interface OpenGrant extends GrantedCall {
  /** The client's id, which some endpoints give to many calls. */
  call: string;
  /** If no result comes before the agent goes on, it has failed in the ordinary way. */
  silentFailure?: boolean;
}

/** The main agent or a subagent, with what its tablet has not been told yet. */
export interface TrackedAgent {
  /** Under rules, subagents share the main agent's. */
  session: string;
  /** Set while the tablet's grant to run tools stands. */
  batch?: { kind: ToolType; calls: number; results: number; call: string; tool: string };
  open: OpenGrant[];
  /** How subagents ended. The tablet loses these while tools run, so they wait here. */
  reports: { failed: boolean; call: string; note?: string }[];
  /** Its latest granted call, to tell a repeat by. */
  last?: { key: string; digest: Hex; failed: boolean };
}

/** One of the subagents that the tablet has granted. */
export interface Slot {
  call: string;
  /** The session that asked for it. */
  owner: string;
  /** When it last showed life, in milliseconds since 1970. */
  active: number;
  /** Absent until the subagent's first event. */
  child?: TrackedAgent & { agent: string };
}

/** What a session's grade depends on. It is fixed when the session opens. */
export interface Setup {
  workspace?: string;
  /** Hashes of the policy and of its judge's files, if there is a policy. */
  policy?: Hex;
  judge?: Hex;
}

/** What is kept of a session's latest pause. */
export interface Pause extends Setup {
  /** A command was still running. */
  background?: boolean;
}

/** The main agent in its present session. */
export interface MainAgent extends TrackedAgent, Setup {
  slots: Slot[];
  children: number;
  /** The hash of each client's hook settings. */
  settings?: Partial<Record<ClientName, string>>;
  /** The folder that the rules' paths start from. */
  root?: string;
  /** The latest granted call that was each event of the rules. */
  runs?: Record<string, string>;
  /** It has been told, since the last prompt, that stopping loses its pay. */
  reminded?: boolean;
  /** A person has let it go on in a new session. */
  released?: boolean;
}

/** Everything that is known of one conversation. It is stored in the same transaction as the ticks. */
export interface ConversationState {
  task: string;
  /** The first that the client named. Later events name wherever the agent's shell has gone. */
  workspace?: string;
  sessions: number;
  /** Shared by every session and subagent of the conversation, so that no prompt renews it. */
  used: { calls: number; tokens: number };
  main?: MainAgent;
}

/** Where a call was decided. Kept for good, because a result can come after its session is over. */
export interface CallEntry extends Partial<Pick<Classified, "events" | "provable">> {
  session: string;
  /** The main agent's session, if that is another. */
  main?: string;
  tool: string;
  /** The key of its grant; absent if it was refused. */
  key?: string;
  /** Set for the harness, whose ids are its own, once the call has its result. */
  returned?: boolean;
}

/** The limits that no tablet holds. */
export interface ConversationLimits {
  /** For a whole conversation. */
  budget: { calls?: number; tokens?: number };
  /** A subagent that is silent for this long has failed. */
  subagentTimeoutMs: number;
}

/** What a new session is opened with. */
export interface TabletAssignment {
  tablet: Tablet;
  /** The folder that the rules' paths start from; by default the workspace. */
  root?: string;
}

/** One event being turned into ticks. */
export interface EventScope {
  draft: Draft;
  event: AgentEvent;
  conversation: ConversationState;
  limits: ConversationLimits;
  /** As it is now. */
  setup: Setup;
  assign: (workspace: string | undefined) => TabletAssignment;
}

/** The keys of what is kept in the journal beside its records. */
export const KEYS = {
  /** Holds the conversation, or else the key of the one whose job it has joined. */
  conversation: (client: string, id: string): string => JSON.stringify(["conversation", client, digestOf(id)]),
  /** Holds the key of the task's conversation. */
  task: (task: string): string => JSON.stringify(["task", task]),
  call: (task: string, agent: string | undefined, call: string): string => JSON.stringify(["call", task, agent, call]),
  /** How many grants have gone to calls with this id. */
  uses: (task: string, call: string): string => JSON.stringify(["uses", task, call]),
  /** Holds a session's {@link Pause}. */
  submission: (session: string): string => JSON.stringify(["submission", session]),
  probe: (client: string, probe: string): string => JSON.stringify(["probe", client, probe]),
};

/** The calls that a conversation may make on a tablet that counts turns, unless its policy says otherwise. */
const DEFAULT_CALLS = 10_000;

/** Whether the conversation has spent its budget, or would by making `calls` more calls. */
export function overBudget(
  { draft, conversation: { used, main }, limits: { budget } }: EventScope,
  calls = 0,
): boolean {
  const most = budget.calls ?? (main && draft.tabletOf(main.session).rules ? Infinity : DEFAULT_CALLS);
  return used.calls + calls > most || used.tokens > (budget.tokens ?? Infinity);
}

/** The main agent and its subagents. */
export function agentsOf(main: MainAgent): TrackedAgent[] {
  return [main, ...main.slots.flatMap(({ child }) => child ?? [])];
}
