import { NOT_STARTED, printable } from "../journal/records.ts";
import { TOOL_PINS } from "./observe.ts";
import { type CallEntry, type Episode, type Lane, lanesOf, MEMO } from "./conversation.ts";
import { currentEpisode, overBudget, type Scope } from "../adapters/episode.ts";
import type { Decision, EventOf } from "./events.ts";
import { abandonCall, catchUp, tick, whyOver } from "../adapters/lane.ts";
import { PROFILES } from "./profiles.ts";
import { admit, finishChild, release, requestSlot } from "./subagents.ts";

/** The most calls under one grant, so that a lost end of batch cannot hide turns from the tablet. */
export const MAX_BATCH = 64;
/** The most calls of one agent that are awaited at once. Past it, the oldest is given up. */
const MAX_OPEN_CALLS = 256;

const NO_SLOT = "the tablet allows no more subagents at once; try again when one has finished";

/** The refusal for an agent whose session, or whose episode, is over. A subagent's own end halts nobody else. */
export function ended(scope: Scope, episode: Episode, lane: Lane = episode): Decision | undefined {
  const session = whyOver(scope, episode.session) ? episode.session : lane.session;
  const why = whyOver(scope, session);
  if (!why) return undefined;
  const message = `the session ${why}, so no more tools will run. Stop now. Details: tablet sessions ${session}`;
  return { action: scope.event.agent ? "refuse" : "halt", message };
}

/** Asks the tablet for leave to run a tool, unless the call belongs to a batch that already has it. */
function requestTool(scope: Scope, lane: Lane, event: EventOf<"call">, kind: keyof typeof TOOL_PINS): boolean {
  const { call, tool } = event;
  const { batch } = lane;
  const budget_low = overBudget(scope, 1);
  const sameTurn = PROFILES[event.client].marksTurns || batch?.results === 0;
  if (batch?.kind === kind && sameTurn && batch.calls < MAX_BATCH && !budget_low && !whyOver(scope, lane.session)) {
    batch.calls++;
    return true;
  }
  catchUp(scope, lane);
  const { type: tool_type, run } = TOOL_PINS[kind];
  const inputs = { model_tool: true, tool_known: true, tool_type, tool_batch: event.parallel ?? true, budget_low };
  if (!tick(scope, lane.session, inputs, { evidence: { call, tool } })[run]) return false;
  lane.batch = { kind, calls: 1, results: 0, call, tool };
  return true;
}

function decide(scope: Scope, episode: Episode, lane: Lane | undefined, event: EventOf<"call">): Decision {
  const { call, tool, kind } = event;
  const over = ended(scope, episode, lane);
  if (over || !lane) return over ?? { action: "refuse", message: NO_SLOT };
  const spawns = kind === "subagent";
  if (spawns ? requestSlot(scope, episode, lane, { call, tool }) : requestTool(scope, lane, event, kind)) {
    return { action: "proceed" };
  }
  return (
    ended(scope, episode, lane) ?? {
      action: "refuse",
      message: spawns ? NO_SLOT : "the tablet does not allow this call",
    }
  );
}

/** The client's id the first time, and then `ID#2` and so on, so that no receipt can lift another call's hold. */
function grantKey({ journal, draft, conversation }: Scope, call: string): string {
  const memo = MEMO.uses(conversation.task, call);
  const uses = (journal.memo<number>(memo) ?? 0) + 1;
  draft.remember(memo, uses);
  return uses === 1 && !call.includes("#") ? call : `${call}#${uses}`;
}

/** The gate. The grant is in the journal before the client hears of it. */
export function onCall(scope: Scope, raw: EventOf<"call">): Decision {
  const { draft, conversation } = scope;
  const event = { ...raw, tool: printable(raw.tool) };
  const { call, tool, agent, readOnly } = event;
  const episode = currentEpisode(scope);
  const own = agent === undefined ? episode : admit(scope, episode, agent);
  const decision = decide(scope, episode, own, event);
  const lane = own ?? episode;
  const refused = decision.action !== "proceed";
  const granted = !refused || !!draft.get(episode.session).shadow;
  const key = granted ? grantKey(scope, call) : undefined;
  const evidence = { call: key ?? call, tool, digest: event.digest };
  if (refused) draft.event(lane.session, { kind: granted ? "objection" : "refusal", ...evidence });
  if (key) {
    draft.event(lane.session, { kind: "grant", ...evidence });
    conversation.used.calls++;
    lane.open.push({ call, key, tool, readOnly });
    if (lane.open.length > MAX_OPEN_CALLS) abandonCall(scope, episode, lane, lane.open[0]);
  }
  const entry: CallEntry = { session: lane.session, episode: episode.session, tool, key };
  draft.remember(MEMO.call(conversation.task, agent, call), entry);
  return decision;
}

/** What became of a call, or that the client answered it without saying how. */
export type Result = Pick<EventOf<"result">, "call" | "exitCode" | "digest"> & {
  outcome: EventOf<"result">["outcome"] | "answered";
};

/** Records a receipt. What the tool printed sets no bit. */
export function onResult(scope: Scope, { call, outcome, exitCode, digest }: Result): void {
  const { journal, draft, conversation, event } = scope;
  const entry = journal.memo<CallEntry>(MEMO.call(conversation.task, event.agent, call));
  const episode = conversation.episode ?? currentEpisode(scope);
  if (!entry?.key) {
    if (outcome === NOT_STARTED) return;
    const note = entry ? "a refused call ran" : "a call ran without a grant";
    for (const session of new Set([entry?.episode ?? episode.session, episode.session])) {
      draft.event(session, { kind: "violation", call, tool: entry?.tool, note });
    }
    return;
  }

  const lane = lanesOf(episode).find(({ session }) => session === entry.session);
  const grant = lane?.open.findLast((it) => it.call === call);
  if (outcome === "unknown") {
    if (lane && grant) abandonCall(scope, episode, lane, grant);
  } else {
    const note = exitCode === undefined ? outcome : `${outcome} with exit code ${exitCode}`;
    const { key, tool } = grant ?? { key: entry.key, tool: entry.tool };
    const holders = draft.get(entry.episode).unresolved.includes(key) ? [entry.episode] : [];
    for (const session of new Set([entry.session, ...holders])) {
      draft.event(session, { kind: "receipt", call: key, tool, note, digest });
    }
    if (lane) lane.open = lane.open.filter((it) => it !== grant);
    if (lane?.batch) lane.batch.results++;
  }

  const slot = episode.slots.find((it) => it.call === call && it.owner === entry.session);
  const awaited = PROFILES[event.client].awaitsSubagents;
  if (!slot || (outcome === "returned" && !awaited)) return;
  if (outcome === "returned") finishChild(scope, episode, slot);
  else if (awaited || !slot.child) release(scope, episode, slot, "the call that spawned it did not succeed");
}
