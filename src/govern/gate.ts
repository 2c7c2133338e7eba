import { conflict } from "../errors.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { printable } from "../journal/records.ts";
import type { Hex } from "../netlist/bits.ts";
import { MAX_JOB_TICKS } from "../trace/pages.ts";
import { type CallResult, grantEvent } from "./calls.ts";
import { PROFILES } from "./clients.ts";
import {
  type CallEntry,
  KEYS,
  type MainAgent,
  overBudget,
  type EventScope,
  type TrackedAgent,
} from "./conversation.ts";
import { type EventOf, type GateDecision, PROCEED } from "./events.ts";
import { grants, hasInput, type ToolType } from "./observe.ts";
import { currentMain } from "./open.ts";
import { askRules, explainTick, tellRules } from "./rules.ts";
import { admit, agentNamed, finishChild, release, requestSlot } from "./subagents.ts";
import { abandonCalls, catchUp, settleCall, tick, whyOver } from "./ticks.ts";

/** The most calls under one grant, so that a lost end of batch cannot hide turns from the tablet. */
export const MAX_BATCH = 64;
/** The most calls of one agent that are awaited at once. Past it, the oldest is given up. */
const MAX_OPEN_CALLS = 256;

const NO_SLOT = "the tablet allows no more subagents at once; try again when one has finished";

function haltWith({ event }: EventScope, reason: string, session: string): GateDecision {
  const message = `${reason}, so no more tools will run. Stop now. Details: tablet sessions ${session}`;
  return { action: event.agent ? "refuse" : "halt", message };
}

/** The refusal for an agent whose session, or whose main agent's, is over. A subagent's own end halts nobody else. */
export function ended(scope: EventScope, main: MainAgent, agent: TrackedAgent = main): GateDecision | undefined {
  const { draft } = scope;
  const session = whyOver(draft, main.session) ? main.session : agent.session;
  const [why, { ending }] = [whyOver(draft, session), draft.get(session)];
  const rule = ending && draft.tabletOf(session).rules && explainTick(draft, session, ending.tick);
  return why ? haltWith(scope, `the session ${why}${rule ? ` (${rule})` : ""}`, session) : undefined;
}

/** Why no call can be put to the tablet, for a reason of which the tablet knows nothing. */
function whyBarred(scope: EventScope, main: MainAgent): string | undefined {
  const { job, ticks } = scope.draft.get(main.session);
  if (main.policy && !scope.setup.policy)
    return "the gateway is running without the policy that the session opened under";
  // What is left is for the results of open calls, and the grade.
  if (job && ticks >= MAX_JOB_TICKS - 2 * MAX_OPEN_CALLS)
    return "the session is as long as a job admits, and must be submitted";
  const counted = hasInput(scope.draft.tabletOf(main.session), "budget_low");
  return !counted && overBudget(scope, 1) ? "the conversation's budget is spent" : undefined;
}

/** Asks a tablet that counts turns for leave to run a tool, unless the call belongs to a batch that already has it. */
function requestTool(scope: EventScope, agent: TrackedAgent, event: EventOf<"call">, type: ToolType): boolean {
  const { call, tool } = event;
  const { batch } = agent;
  const spent = overBudget(scope, 1);
  const sameTurn = PROFILES[event.client].marksTurns || batch?.results === 0;
  if (batch?.kind === type && sameTurn && batch.calls < MAX_BATCH && !spent) return !!++batch.calls;
  catchUp(scope.draft, agent);
  const activity = { kind: "tools", type, batch: event.parallel ?? true, spent } as const;
  if (!grants(tick(scope.draft, agent.session, activity, { evidence: { call, tool } }), activity)) return false;
  agent.batch = { kind: type, calls: 1, results: 0, call, tool };
  return true;
}

function decide(
  scope: EventScope,
  main: MainAgent,
  agent: TrackedAgent | undefined,
  event: EventOf<"call">,
  key: string,
): ReturnType<typeof askRules> {
  const { call, tool, kind } = event;
  const barred = whyBarred(scope, main);
  const over = ended(scope, main, agent) ?? (barred ? haltWith(scope, barred, main.session) : undefined);
  if (over || !agent) return over ?? { action: "refuse", message: NO_SLOT };
  const decision = scope.draft.tabletOf(main.session).rules ? askRules(scope, main, agent, event, key) : undefined;
  if (decision?.action === "refuse") return ended(scope, main, agent) ?? decision;
  if (
    kind === "subagent"
      ? requestSlot(scope, main, agent, { call, tool })
      : (decision ?? requestTool(scope, agent, event, kind))
  ) {
    return decision ?? PROCEED;
  }
  const message = kind === "subagent" ? NO_SLOT : "the tablet does not allow this call";
  return ended(scope, main, agent) ?? { action: "refuse", message };
}

/** The gate. The grant is in the journal before the client hears of it. */
export function onCall(scope: EventScope, raw: EventOf<"call">): GateDecision {
  const { draft, conversation } = scope;
  const { task } = conversation;
  const event = { ...raw, tool: printable(raw.tool), digest: raw.digest ?? digestOf(raw.input) };
  const { call, tool, readOnly, silentFailure, within, digest } = event;
  if (
    event.client === "harness" &&
    event.kind !== "subagent" &&
    draft.journal.kept<CallEntry>(KEYS.call(task, event.agent, call))?.returned
  ) {
    throw conflict(`call ${call} has already been made, so the run's checkpoint is older than the journal`);
  }
  const main = currentMain(scope);
  const own = event.agent === undefined ? main : admit(scope, main, event.agent);
  const agent = own ?? main;
  // The client's id the first time, and then `ID#2` and so on, so that no result can lift another call's hold.
  const uses = (draft.journal.kept<number>(KEYS.uses(task, call)) ?? 0) + 1;
  const key = uses === 1 && !call.includes("#") ? call : `${call}#${uses}`;

  const { events, provable, ...decision } = decide(scope, main, own, event, key);
  const refused = decision.action === "refuse" || decision.action === "halt";
  const granted = !refused || !!draft.get(main.session).shadow;
  if (refused)
    draft.event(agent.session, {
      kind: granted ? "objection" : "refusal",
      call: granted ? key : call,
      tool,
      digest: digest as Hex,
    });
  if (granted) {
    draft.keep(KEYS.uses(task, call), uses, task);
    conversation.used.calls++;
  }
  // The harness records its own calls, in step with its checkpoints.
  if (granted && (event.client !== "harness" || event.kind === "subagent")) {
    draft.event(agent.session, grantEvent({ key, tool }, digest));
    const outer = agent.open.findLast((it) => it.call === within);
    if (outer) outer.silentFailure = true;
    agent.open.push({ call, key, tool, readOnly, silentFailure });
    abandonCalls(draft, main, agent, agent.open.length - MAX_OPEN_CALLS);
  }
  const entry: CallEntry = {
    session: agent.session,
    main: main.session,
    tool,
    key: granted ? key : undefined,
    events,
    provable,
  };
  draft.keep(KEYS.call(task, event.agent, call), entry, task);
  return decision;
}

/** Records a call's result, and tells the tablet if it has a use for it. */
export function onResult(scope: EventScope, call: string, result: CallResult): void {
  const { draft, conversation, event } = scope;
  const { outcome } = result;
  const entry = draft.journal.kept<CallEntry>(KEYS.call(conversation.task, event.agent, call));
  const main = conversation.main ?? currentMain(scope);
  if (!entry?.key) {
    if (outcome === "unstarted") return;
    const note = entry ? "a refused call ran" : "a call ran without a grant";
    for (const session of new Set([entry?.main ?? main.session, main.session])) {
      draft.event(session, { kind: "violation", call, tool: entry?.tool, note });
    }
    return;
  }
  tellRules(scope, main, entry, result);
  if (event.client === "harness" && (outcome === "returned" || outcome === "failed")) {
    draft.keep(KEYS.call(conversation.task, event.agent, call), { ...entry, returned: true }, conversation.task);
  }

  const candidate = agentNamed(main, event.agent);
  const agent = candidate?.session === entry.session ? candidate : undefined;
  const at = agent?.open.findLastIndex((it) => it.call === call) ?? -1;
  const [grant] = agent && at >= 0 ? agent.open.splice(at, 1) : [];
  const late = outcome !== "unknown" && event.client !== "harness" ? { key: entry.key, tool: entry.tool } : undefined;
  const settled = grant ?? late;
  if (settled) settleCall(draft, [entry.session, entry.main ?? entry.session], settled, result);
  if (agent?.batch && outcome !== "unknown") agent.batch.results++;

  const slot = main.slots.find((it) => it.call === call && it.owner === entry.session);
  const awaited = PROFILES[event.client].awaitsSubagents;
  if (!slot || (outcome === "returned" && !awaited)) return;
  if (outcome === "returned") finishChild(scope, main, slot);
  else if (awaited || !slot.child) release(scope, main, slot, "the call that spawned it did not succeed");
}
