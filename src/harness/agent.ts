import { IncompleteError } from "../errors.ts";
import { blocks, type CallGate, runCalls } from "./calls.ts";
import { writeCheckpoint } from "./checkpoint.ts";
import type { AgentSetup, Shared } from "./context.ts";
import { answerCall, clip } from "./conversation.ts";
import { createDialogue, type Dialogue } from "./dialogue.ts";
import { type Intent, requestsOf } from "./intents.ts";
import { createSubagents, type Subagents } from "./subagents.ts";

/** What an agent can do, whichever kind of tablet says when. */
export interface Agent extends AgentSetup {
  dialogue: Dialogue;
  subagents: Subagents;
  save: () => Promise<void>;
  /** Hands the model the oldest report of a subagent, and says how that one ended. */
  takeReport: () => "done" | "failed" | undefined;
  /** Gives up on the subagent that has been idle for longest. */
  dropIdlest: () => void;
  carryOut: (intent: Intent, parallel: boolean, gate?: CallGate) => Promise<void>;
  /** Ends the first intent: its calls get their results, or learn that they were refused. */
  closeIntent: (refusal?: string) => void;
}

const MAX_RESULT_CHARS = 64_000;
const MIN_RESULT_CHARS = 500;

/** Runs `write` one at a time. Callers that arrive during one share the next. */
function coalesce(write: () => Promise<void>): () => Promise<void> {
  let current = Promise.resolve();
  let next: Promise<void> | undefined;
  const start = (): Promise<void> => {
    next = undefined;
    return (current = write());
  };
  return () => (next ??= current.then(start, start));
}

/** Takes up an agent from its state, and starts again the subagents that it was waiting for. */
export function createAgent(shared: Shared, setup: AgentSetup): Agent {
  const { task, toolbox, budget } = shared;
  const { note, state, halted } = setup;
  const { conversation, intents, inbox } = state;
  const dialogue = createDialogue(shared, setup);
  const subagents = createSubagents(halted);
  const save = coalesce(() => writeCheckpoint(shared.checkpoints, { ...state, spent: budget.spent() }));
  for (const { name, prompt } of state.subagents) subagents.start(name, setup.subagent(name, prompt));

  function retire(name: string, message: string): void {
    state.subagents = state.subagents.filter((it) => it.name !== name);
    inbox.push(`Subagent ${name} ${clip(message, resultLimit(1))}`);
  }

  /** At some four characters a token, a batch's results take at most half of the context. */
  function resultLimit(results: number): number {
    return Math.max(MIN_RESULT_CHARS, Math.min(MAX_RESULT_CHARS, (2 * task.model.contextTokens) / results));
  }

  function takeReport(): "done" | "failed" | undefined {
    const report = subagents.take();
    if (!report) return undefined;
    retire(report.name, report.ok ? `reports:\n${report.text}` : `failed: ${report.text}`);
    return report.ok ? "done" : "failed";
  }

  function dropIdlest(): void {
    const name = subagents.dropIdlest();
    if (name) retire(name, "was given up on, as it made no progress.");
  }

  async function runTools(
    { calls }: Extract<Intent, { kind: "tools" }>,
    parallel: boolean,
    gate?: CallGate,
  ): Promise<void> {
    const environment = shared.environment(state.selected);
    await runCalls(calls, {
      parallel,
      halted,
      save,
      note,
      gate,
      async run({ request }) {
        const outcome = await toolbox.run(request, environment, shared.cancelled);
        setup.active();
        return { ...outcome, text: clip(outcome.text, resultLimit(calls.length)) };
      },
    });
    const unknown = calls.find(blocks);
    if (unknown) throw new IncompleteError(`the effect of call ${unknown.id} is unknown: ${unknown.outcome?.text}`);
    halted.throwIfAborted();
  }

  async function carryOut(intent: Intent, parallel: boolean, gate?: CallGate): Promise<void> {
    if (intent.kind === "tools") return runTools(intent, parallel, gate);
    intents.shift();
    if (intent.kind === "search") for (const request of intent.requests) dialogue.search(request);
    if (intent.kind === "secret") {
      state.granted.push(intent.name);
      if (intent.request) answerCall(conversation, intent.request, "Granted: your tools can now use it.");
    }
    if (intent.kind === "spawn") {
      const name = `${setup.prefix}s${++state.counts.subagents}`;
      state.subagents.push({ name, prompt: intent.prompt });
      subagents.start(name, setup.subagent(name, intent.prompt));
      answerCall(conversation, intent.request, `Subagent ${name} has started.`);
    }
  }

  function closeIntent(refusal = "Refused by the rules of this session."): void {
    const intent = intents.shift() as Intent;
    const results = intent.kind === "tools" ? intent.calls.map((call) => call.outcome) : [];
    requestsOf(intent).forEach((request, i) => {
      const outcome = results.at(i);
      const failure = outcome ? `No result: ${outcome.text}` : refusal;
      answerCall(conversation, request, outcome?.status === "returned" ? outcome.text : failure);
    });
    if (intent.kind === "answer") inbox.push("Your answer was not accepted as final. Go on.");
  }

  return { ...setup, dialogue, subagents, save, takeReport, dropIdlest, carryOut, closeIntent };
}
