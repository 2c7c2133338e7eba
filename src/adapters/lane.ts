import type { Draft, Journal } from "../journal/journal.ts";
import type { Provenance } from "../journal/hash-chain.ts";
import type { Evidence } from "../journal/records.ts";
import { knownInputs, reportInputs } from "../govern/observe.ts";
import { parseHex } from "../netlist/bits.ts";
import { describeEnding } from "../netlist/ending.ts";
import { decodeFields, encodeFields, type FieldValues } from "../netlist/pins.ts";
import { step } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Episode, Grant, Lane } from "../govern/conversation.ts";

/** A transaction on the journal. */
export interface Ledger {
  journal: Journal;
  draft: Draft;
}

/** The tablet's outputs by name. All are absent once the session is over. */
export type Actions = Partial<Record<string, number>>;

export interface TickDetails {
  bits?: Provenance;
  evidence?: Evidence;
}

export function tabletOf({ journal, draft }: Ledger, session: string): Tablet {
  return journal.tablet(draft.get(session).tablet);
}

/** How a session ended, in words, or undefined while it takes ticks. */
export function whyOver(ledger: Ledger, session: string): string | undefined {
  const [{ ending }, stopped] = [ledger.draft.get(session), ledger.draft.stopped(session)];
  return stopped ? `was stopped (${stopped})` : ending && describeEnding(tabletOf(ledger, session), ending);
}

/** Records one tick, unless the session is over. */
export function tick(ledger: Ledger, session: string, values: FieldValues, details: TickDetails = {}): Actions {
  if (whyOver(ledger, session)) return {};
  const tablet = tabletOf(ledger, session);
  const inputs = encodeFields(tablet.pins.inputs, knownInputs(tablet, values));
  const bits = details.bits && knownInputs(tablet, details.bits);
  const { outputs } = ledger.draft.tick(session, { inputs, bits, evidence: details.evidence });
  return decodeFields(tablet.pins.outputs, parseHex(outputs));
}

/** What the tablet would answer, without recording it. */
export function peek(ledger: Ledger, session: string, values: FieldValues): Actions {
  const tablet = tabletOf(ledger, session);
  const inputs = encodeFields(tablet.pins.inputs, knownInputs(tablet, values));
  return decodeFields(tablet.pins.outputs, step(tablet, parseHex(ledger.draft.get(session).state), inputs).outputs);
}

/**
 * Ends the grant to run tools. `tool_ok` means that the batch came back, whatever it said: a failing test is a
 * result, and no client can be made to run a call again.
 */
export function closeBatch(ledger: Ledger, lane: Lane, observed = false): void {
  if (!lane.batch) return;
  const { call, tool } = lane.batch;
  const bits: Provenance | undefined = observed ? undefined : { tool_ok: "derived" };
  tick(ledger, lane.session, { tool_ok: true }, { bits, evidence: { call, tool } });
  lane.batch = undefined;
}

/** Brings the tablet to where it hears the model, and gives it each waiting report on a tick of its own. */
export function catchUp(ledger: Ledger, lane: Lane): void {
  closeBatch(ledger, lane);
  for (const report of lane.reports.splice(0)) {
    const { call, note, failed } = report;
    tick(ledger, lane.session, reportInputs(tabletOf(ledger, lane.session), failed), { evidence: { call, note } });
  }
}

/** Gives up waiting for a call's receipt. If it could have changed something, it holds the episode's pay. */
export function abandonCall({ draft }: Ledger, episode: Episode, lane: Lane, grant: Grant): void {
  const { key: call, tool, readOnly } = grant;
  lane.open = lane.open.filter((it) => it !== grant);
  if (readOnly) return draft.event(lane.session, { kind: "lost", call, tool });
  for (const session of new Set([lane.session, episode.session])) draft.event(session, { kind: "unknown", call, tool });
}

/** {@link abandonCall} for every open call. */
export function abandonCalls(ledger: Ledger, episode: Episode, lane: Lane): void {
  for (const grant of lane.open) abandonCall(ledger, episode, lane, grant);
}
