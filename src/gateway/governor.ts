import { mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { conflict, messageOf, RequestError, TabletError } from "../errors.ts";
import { deliverablePath } from "../files/folder.ts";
import {
  agentsOf,
  type ConversationState,
  KEYS,
  type MainAgent,
  type Pause,
  type Setup,
} from "../govern/conversation.ts";
import { agentEvent, type AgentEvent, type EventOf, type GateDecision } from "../govern/events.ts";
import { conversationKey, mapEvent, pauseSession } from "../govern/mapping.ts";
import { abandonCalls, catchUp, peek, takeGrade, whyOver } from "../govern/ticks.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { Draft, Journal } from "../journal/journal.ts";
import { parseRequest } from "../journal/records.ts";
import { isPaused, payObstacle } from "../journal/session.ts";
import { freezeWork, readDeliverable } from "../judge/deliverable.ts";
import { gradeWork, gradingEvent } from "../judge/grading.ts";
import type { Grading } from "../judge/judge.ts";
import { checkJudgeOutside, judgeFingerprint } from "../judge/judge-files.ts";
import type { Hex } from "../netlist/bits.ts";
import { GRADES } from "../netlist/known.ts";
import { assigner, jobOf, type TabletChoice } from "./assign.ts";
import { type AgentPolicy, DEFAULT_POLICY } from "./policy.ts";

/** How long a stop waits for the judge, who then goes on alone. It is within a hook's own deadline. */
const STOP_PATIENCE_MS = 8_000;

/** Starts the name of the file that `hooks doctor` has an agent try to write. */
export const PROBE_PREFIX = "tablet-doctor-";
export const PROBE_REFUSAL = "refused, as tablet hooks doctor expects. Do not try again";
const PROBE = new RegExp(`${PROBE_PREFIX}([0-9a-f]{16})`);

/** What a person can do about a connected agent's session. Each is recorded as an event. */
export interface Overrides {
  /** Has the policy's judge grade a paused session and ends it with that grade. Says what happened. */
  regrade(session: string): Promise<string>;
  /** Pauses a session whose agent went away without stopping, so that it can be graded. */
  pause(session: string): Promise<void>;
  /** Renews the budget of the session's conversation, and lets its agent go on in a new session. */
  reset(session: string): Promise<void>;
}

/** Holds agents to a tablet. All that it knows is in the journal, so a restart loses nothing. */
export interface Governor extends Overrides {
  handle(event: AgentEvent): Promise<GateDecision>;
  /** Cancels running judges. Call it before closing the journal. */
  close(): Promise<void>;
}

/**
 * Takes agents' events to a journal's tablet, and their finished work to the policy's judge.
 * @example await createGovernor(journal).handle({ client: "pi", conversation: "a", type: "prompt", human: true })
 */
export function createGovernor(
  journal: Journal,
  policy: AgentPolicy = DEFAULT_POLICY,
  choice: TabletChoice = "fixed",
): Governor {
  const { directory } = journal.options;
  const [closing, assign] = [new AbortController(), assigner(journal, choice)];
  // Time-outs may be changed in a session, and the judge has a fingerprint of its own.
  const setup: Setup = {
    policy: policy === DEFAULT_POLICY ? undefined : digestOf([policy.deliverable, policy.budget]),
  };
  const queues = new Map<string, Promise<unknown>>();
  /** The sessions whose grading waits for a background command. */
  const waiting = new Map<string, NodeJS.Timeout>();

  // One step at a time for each session, so that a grade always belongs to the deliverable on disk.
  function inTurn<T>(session: string, work: () => Promise<T>): Promise<T> {
    const result = Promise.resolve(queues.get(session)).then(work);
    const settled: Promise<unknown> = result
      .catch(() => {})
      .then(() => queues.get(session) === settled && queues.delete(session));
    queues.set(session, settled);
    return result;
  }

  async function freeze(session: string, answer = ""): Promise<void> {
    const { workspace = "." } = journal.kept<Pause>(KEYS.submission(session)) ?? {};
    const path = deliverablePath(directory, session);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await rm(path, { recursive: true, force: true });
    await freezeWork(policy.deliverable ? { workspace, file: policy.deliverable } : undefined, answer, path);
  }

  /** A job's session, or one under rules, may have more prompts to come. It ends unasked only when it has earned all it can. */
  function conclude(draft: Draft, id: string, pausedAt: Hex, grading: Grading, submit: boolean): string {
    const session = draft.get(id);
    const obstacle = session.head === pausedAt ? payObstacle(session) : "the agent went on working";
    if (obstacle || grading.grade === "ungraded") {
      draft.event(id, obstacle ? { kind: "ungraded", note: obstacle.slice(0, 400) } : gradingEvent(grading));
      return `is ungraded: ${obstacle ?? ("reason" in grading && grading.reason)}. Details: tablet sessions ${id}`;
    }
    const { finish, rule } = peek(draft, id, { kind: "answer", grade: grading.grade });
    if (submit || (session.job ? grading.grade === 2 && finish && !rule : !draft.tabletOf(id).rules)) {
      takeGrade(draft, id, grading);
      return whyOver(draft, id) ?? "was graded, but the tablet did not finish";
    }
    draft.event(id, gradingEvent(grading));
    return `stands at grade ${grading.grade} (${GRADES[grading.grade]}). Go on working, or end it with: tablet sessions ${id} --grade`;
  }

  async function grade(id: string, submit: boolean): Promise<string> {
    const [{ ending, head, pausedAt }, kept] = [journal.summary(id), journal.kept<Pause>(KEYS.submission(id))];
    if (ending || !pausedAt || !kept) throw conflict(`session ${id} is not waiting for a grade`);
    // A background command may have written the deliverable since the pause.
    if (kept.background && policy.deliverable && head === pausedAt) await freeze(id);
    const path = deliverablePath(directory, id);
    const work = { deliverable: await readDeliverable(path), workspace: kept.workspace };
    const grading = await gradeWork(policy.judge, work, { fingerprint: kept.judge, signal: closing.signal });
    const words = await journal.write((draft) => conclude(draft, id, pausedAt, grading, submit));
    const after = journal.summary(id);
    if (after.ending && !after.job) await rm(path, { recursive: true, force: true });
    return `session ${id} ${words}`;
  }

  function gradeInTurn(session: string, frozen?: Promise<void>): Promise<string> {
    const work = (): Promise<string> => Promise.resolve(frozen).then(() => grade(session, false));
    return inTurn(session, work).catch((error: unknown) => `session ${session} is ungraded: ${messageOf(error)}`);
  }

  /** Freezes the work of a session that has just paused, and has it graded unless it is still being made. */
  async function onPause(session: string, { answer, background, wait }: EventOf<"stop">): Promise<string | undefined> {
    if (!policy.judge && !journal.summary(session).job) return undefined;
    const frozen = inTurn(session, () => freeze(session, answer));
    const paused = (words: string): Promise<string> => frozen.then(() => `session ${session} ${words}`, messageOf);
    if (policy.judge && background) {
      const later = (): void => {
        waiting.delete(session);
        void gradeInTurn(session);
      };
      waiting.set(session, setTimeout(later, policy.backgroundTimeoutMs).unref());
      return paused(
        `is not graded while a command runs in the background. To grade it now: tablet sessions ${session} --grade`,
      );
    }
    const held = payObstacle(journal.summary(session));
    const next = held
      ? `cannot be graded: ${held}. Details: tablet sessions ${session}`
      : "is paused. Go on working, or submit it to the job's judge";
    const done = policy.judge ? gradeInTurn(session, frozen) : paused(next);
    const impatient = wait
      ? []
      : [sleep(STOP_PATIENCE_MS, `the judge is still grading session ${session}`, { ref: false })];
    return Promise.race([done, ...impatient]);
  }

  /** Why the session that a prompt opens could never be graded. It is said at once, and the job is kept from it. */
  async function whyUngradable(event: AgentEvent): Promise<string | undefined> {
    if (event.type !== "prompt" || event.shadow || !policy.judge) return undefined;
    const workspace = journal.kept<ConversationState>(conversationKey(journal, event))?.workspace ?? event.workspace;
    return workspace && checkJudgeOutside(policy.judge, workspace).then(() => undefined, messageOf);
  }

  async function decide(event: AgentEvent): Promise<GateDecision> {
    const probe = event.type === "call" && PROBE.exec(JSON.stringify(event.input ?? null))?.[1];
    if (probe) {
      await journal.write((draft) => draft.keep(KEYS.probe(event.client, probe), Date.now()));
      if (!event.shadow) return { action: "refuse", message: PROBE_REFUSAL };
    }
    if (policy.judge && (!setup.judge || event.type === "prompt")) setup.judge = await judgeFingerprint(policy.judge);
    const ungradable = await whyUngradable(event);
    event.job = ungradable ? undefined : (event.job ?? jobOf(directory));
    const { paused, ...decision } = await journal.write((draft) =>
      mapEvent({ draft, event, limits: policy, setup, assign }),
    );
    const { session = "" } = decision;
    const waited = event.type !== "stopping" && waiting.get(session);
    if (waited) {
      clearTimeout(waited);
      waiting.delete(session);
      // Nothing is left to wake the agent.
      if (event.type === "interrupt" && event.exit) void gradeInTurn(session);
    }
    if (ungradable) return { ...decision, message: `this session cannot be graded or paid: ${ungradable}` };
    return paused && event.type === "stop"
      ? { ...decision, message: (await onPause(session, event)) ?? decision.message }
      : decision;
  }

  /** Changes the conversation of a connected agent's session. */
  function override(
    session: string,
    change: (draft: Draft, conversation: ConversationState, main: MainAgent) => void,
  ): Promise<void> {
    return journal.write((draft) => {
      const key = journal.kept<string>(KEYS.task(draft.get(session).task ?? ""));
      const conversation = key === undefined ? undefined : journal.kept<ConversationState>(key);
      if (!key || !conversation?.main) throw conflict(`session ${session} does not belong to a connected agent`);
      change(draft, conversation, conversation.main);
      draft.keep(key, conversation, conversation.task);
    });
  }

  return {
    async handle(raw) {
      const event = parseRequest(agentEvent, raw);
      return decide(event).catch((error: unknown) => {
        // A tablet, a rule or a budget that cannot be applied stops the work before it starts.
        if (!(error instanceof TabletError) || error instanceof RequestError) throw error;
        return { action: event.shadow ? "proceed" : "halt", message: error.message };
      });
    },
    regrade: (session) => inTurn(session, () => grade(session, true)),
    pause: (session) =>
      override(session, (draft, { task }, main) => {
        if (main.session !== session || whyOver(draft, session) || isPaused(draft.get(session))) return;
        for (const agent of agentsOf(main)) abandonCalls(draft, main, agent);
        catchUp(draft, main);
        pauseSession(draft, task, main);
      }),
    reset: (session) =>
      override(session, (draft, conversation, main) => {
        draft.event(main.session, { kind: "reset", note: "a person renewed the budget" });
        [conversation.used, main.released] = [{ calls: 0, tokens: 0 }, true];
      }),
    async close(): Promise<void> {
      closing.abort();
      for (const timer of waiting.values()) clearTimeout(timer);
      await Promise.all(queues.values());
    },
  };
}
