import { setTimeout as sleep } from "node:timers/promises";
import { freeze, grade } from "../adapters/grading.ts";
import { PROBE_REFUSAL } from "../adapters/input.ts";
import { fingerprintSettings } from "../adapters/settings.ts";
import { conflict, messageOf } from "../errors.ts";
import { type Conversation, MEMO } from "../govern/conversation.ts";
import { agentEvent, type AgentEvent, type Decision } from "../govern/events.ts";
import { mapEvent } from "../govern/mapping.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { Journal } from "../journal/journal.ts";
import { parseRequest } from "../journal/records.ts";
import { checkJudgeOutside, judgeFingerprint } from "../judge/judge-files.ts";
import type { Hex } from "../netlist/bits.ts";
import { DEFAULT_POLICY, type Policy } from "./policy.ts";

/** How long a stop waits for the judge, who then goes on alone. It is within a hook's own deadline. */
const STOP_PATIENCE_MS = 8_000;

/** Holds agents to a tablet. All that it knows is in the journal, so a restart loses nothing. */
export interface Governor {
  handle(event: AgentEvent): Promise<Decision>;
  /** Runs the judge again on a session that got no grade, and says what happened. */
  regrade(session: string): Promise<string>;
  /** A person's override: renews the budget of the session's conversation and lets its agent go on in a new session. */
  reset(session: string): Promise<void>;
  /** Cancels running judges. Call it before closing the journal. */
  close(): Promise<void>;
}

/**
 * The mapping from agents' events to ticks, over a journal.
 * @example await createGovernor(journal).handle({ client: "pi", conversation: "a", type: "prompt", human: true })
 */
export function createGovernor(journal: Journal, policy: Policy = DEFAULT_POLICY): Governor {
  const closing = new AbortController();
  const gradings = new Map<string, Promise<unknown>>();
  let judge: Hex | undefined;

  // One at a time for each session, so that a grade always belongs to the deliverable on disk.
  function queueGrading(session: string, prepare?: () => Promise<void>): Promise<string> {
    const result = Promise.resolve(gradings.get(session))
      .then(prepare)
      .then(() => grade(journal, policy, session, closing.signal));
    const settled: Promise<unknown> = result
      .catch(() => {})
      .then(() => gradings.get(session) === settled && gradings.delete(session));
    gradings.set(session, settled);
    return result;
  }

  /** Why the session that a prompt opens could never be graded. It is said at once, and the job is kept from it. */
  async function whyUngradable(event: AgentEvent): Promise<string | undefined> {
    if (event.type !== "prompt" || event.shadow || !policy.judge) return undefined;
    const known = journal.memo<Conversation>(MEMO.conversation(event.client, event.conversation));
    const workspace = known?.workspace ?? event.workspace;
    return workspace && checkJudgeOutside(policy.judge, workspace).then(() => undefined, messageOf);
  }

  async function handle(raw: AgentEvent): Promise<Decision> {
    const event = parseRequest(agentEvent, raw);
    if (event.type === "call" && event.probe) {
      const key = MEMO.probe(event.client, event.probe);
      await journal.write((draft) => draft.remember(key, Date.now()));
      if (!event.shadow) return { action: "refuse", message: PROBE_REFUSAL };
    }
    if (policy.judge && (!judge || event.type === "prompt")) judge = await judgeFingerprint(policy.judge);
    const terms = {
      judge,
      rules: digestOf([policy, fingerprintSettings(event.settings ?? [])]),
    };
    const ungradable = await whyUngradable(event);
    if (ungradable) event.job = undefined;
    const { submission, ...decision } = await journal.write((draft) =>
      mapEvent({ journal, draft, event, policy, terms }),
    );
    if (ungradable) return { ...decision, message: `this session cannot be graded or paid: ${ungradable}` };
    const { session } = decision;
    if (event.type !== "stop" || !submission || !session) return decision;

    const graded = queueGrading(session, () => freeze(journal, policy, session, event.answer)).catch(
      (error: unknown) => `session ${session} is ungraded: ${messageOf(error)}`,
    );
    const impatient = event.wait
      ? []
      : [sleep(STOP_PATIENCE_MS, `the judge is still grading session ${session}`, { ref: false })];
    return { ...decision, message: await Promise.race([graded, ...impatient]) };
  }

  return {
    handle,
    regrade: (session) => queueGrading(session),
    reset: (session) =>
      journal.write((draft) => {
        const key = journal.memo<string>(MEMO.task(draft.get(session).task ?? ""));
        const conversation = key === undefined ? undefined : journal.memo<Conversation>(key);
        if (!key || !conversation?.episode) throw conflict(`session ${session} does not belong to a connected agent`);
        draft.event(conversation.episode.session, { kind: "reset", note: "a person renewed the budget" });
        draft.remember(key, {
          ...conversation,
          used: { calls: 0, tokens: 0 },
          episode: { ...conversation.episode, released: true },
        } satisfies Conversation);
      }),
    async close(): Promise<void> {
      closing.abort();
      await Promise.all(gradings.values());
    },
  };
}
