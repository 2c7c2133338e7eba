import { inWorktrees } from "../files/project.ts";
import { workspaceOnDisk } from "../files/workspace.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { Draft } from "../journal/journal.ts";
import type { TickRecord } from "../journal/session.ts";
import { parseHex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { classifier } from "../rules/classify.ts";
import { rulesOf } from "../rules/compile.ts";
import { Explainer, type Explanation } from "../rules/explain.ts";
import type { Workspace } from "../rules/patterns.ts";
import type { Rules } from "../rules/rules.ts";
import { readCall } from "./arguments.ts";
import type { CallResult } from "./calls.ts";
import { PROFILES } from "./clients.ts";
import { agentsOf, type CallEntry, type MainAgent, type EventScope, type TrackedAgent } from "./conversation.ts";
import type { EventOf, GateDecision } from "./events.ts";
import { peek, tick } from "./ticks.ts";

type Classifier = ReturnType<typeof classifier>;
const classifiers = new WeakMap<Tablet, Classifier>();

function classifierOf(tablet: Tablet): Classifier {
  const known = classifiers.get(tablet) ?? classifier((rulesOf(tablet) as Rules).events);
  classifiers.set(tablet, known);
  return known;
}

/** How many workspaces and sessions' explainers are kept in memory. Any other is made again when it is next needed. */
const MAX_CACHED = 256;

function cache<T>(map: Map<string, T>, key: string, value: T): T {
  map.delete(key);
  if (map.size >= MAX_CACHED) map.delete(map.keys().next().value as string);
  map.set(key, value);
  return value;
}

/** A classifier prepares its patterns once for each of these. */
const workspaces = new Map<string, Workspace>();

/** A file in one of the project's git worktrees counts as that file of the project. */
function workspaceAt(root: string): Workspace {
  const known = workspaces.get(root);
  if (known) return known;
  const disk = workspaceOnDisk(root);
  const realPath = (path: string): string => {
    const real = disk.realPath?.(path) ?? path;
    const tree = inWorktrees(root).find((it) => real.startsWith(`${it}/`));
    return tree ? root + real.slice(tree.length) : real;
  };
  return cache(workspaces, root, { ...disk, realPath });
}

const explainers = new Map<string, { explainer: Explainer; last?: TickRecord }>();

/** A session's explainer, with the first `count` ticks taken in. */
function explainerAt(draft: Draft, session: string, count: number): Explainer {
  let known = explainers.get(session);
  // Its last tick may have been rolled back since, or be another journal's.
  const last = known?.last;
  if (!known || !last || last.seq >= count || draft.journal.tick(session, last.seq)?.log !== last.log) {
    known = { explainer: new Explainer(draft.tabletOf(session)) };
  }
  for (const record of draft.ticks(session, (known.last?.seq ?? -1) + 1)) {
    if (record.seq >= count) break;
    known.explainer.push(parseHex(record.inputs));
    known.last = record;
  }
  return cache(explainers, session, known).explainer;
}

function withCause(draft: Draft, session: string, why: Explanation | undefined): string | undefined {
  const [cause] = why?.cause === undefined ? [] : draft.ticks(session, why.cause);
  return cause?.call ? `${why?.text} Tick ${cause.seq} was the call ${cause.tool} (${cause.call}).` : why?.text;
}

/** Which rule applied on one tick of a session, and which earlier call caused that. */
export function explainTick(draft: Draft, session: string, seq: number): string | undefined {
  const [record] = draft.ticks(session, seq);
  return withCause(draft, session, explainerAt(draft, session, seq).peek(parseHex(record.inputs)));
}

/** Why the session would earn nothing if it ended now, if a rule says so. */
export function explainStopping(draft: Draft, session: string): string | undefined {
  if (!peek(draft, session, { kind: "answer", grade: 2 }).rule) return undefined;
  return withCause(draft, session, explainerAt(draft, session, draft.get(session).ticks).stopping());
}

/** Puts one call to the rules, on a tick of its own. `key` is the name that it gets if it is granted. */
export function askRules(
  { draft, conversation }: EventScope,
  main: MainAgent,
  agent: TrackedAgent,
  event: EventOf<"call">,
  key: string,
): GateDecision & Pick<CallEntry, "events" | "provable"> {
  const { tool, input, canAsk } = event;
  const { session } = main;
  const call = readCall(tool, input, event.workspace);
  const workspace = workspaceAt(main.root ?? conversation.workspace ?? process.cwd());
  const { events, provable, unclear } = classifierOf(draft.tabletOf(session))(call, workspace);
  // A command is the same whatever words come with it.
  const digest = digestOf([conversation.task, tool, call.command ?? event.digest]);
  const repeat = agent.last?.failed && agent.last.digest === digest;
  const activity = { kind: "call", events, unclear, repeat, canAsk, subagent: event.kind === "subagent" } as const;
  const { grant, ask } = tick(draft, session, activity, { evidence: { call: event.call, tool } });
  const why = grant ? undefined : explainTick(draft, session, draft.get(session).ticks - 1);
  const message = [why, unclear].filter(Boolean).join(" ") || undefined;
  if (!grant && !ask) return { action: "refuse", message };

  const blind = !(event.reportsFailure ?? PROFILES[event.client].reportsFailure);
  agent.last = { key, digest, failed: blind && !event.readOnly };
  main.runs = { ...main.runs, ...Object.fromEntries(events.map((name) => [name, key])) };
  return { action: ask ? "ask" : "proceed", message, events, provable };
}

/** Tells the rules of a result. Only the latest run of an event can pass or fail, and only by a status of its own. */
export function tellRules(
  { draft, event }: EventScope,
  main: MainAgent,
  entry: CallEntry,
  { outcome }: CallResult,
): void {
  const { key, tool, events, provable = [] } = entry;
  if (!events || outcome === "unstarted" || entry.session !== main.session) return;
  const known =
    (event.reportsFailure ?? PROFILES[event.client].reportsFailure) && ["returned", "failed"].includes(outcome);
  const last = agentsOf(main).find((agent) => agent.last?.key === key)?.last;
  if (last && known) last.failed = outcome === "failed";
  const proved = known ? provable.filter((name) => main.runs?.[name] === key) : [];
  const unknown = events.filter((name) => !proved.includes(name));
  const result = { kind: "result", [outcome === "failed" ? "failed" : "ok"]: proved, unknown } as const;
  tick(draft, main.session, result, { evidence: { call: key, tool } });
}
