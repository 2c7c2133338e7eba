import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../../src/format.ts";
import { needsTick } from "../../src/rules/moments.ts";
import { PATTERN_KEYS, type Rules } from "../../src/rules/rules.ts";
import { tickAt } from "../../src/trace/trace.ts";
import { update } from "../browser/store.ts";
import { addCall, addMoment, addOutcome, runningCall, suggestedCalls, unclearAt } from "../model/calls.ts";
import { sentence, summarize } from "../model/explanation.ts";
import { endingBefore, seek, type Simulation, type TypedCall } from "../model/simulation.ts";
import { changeSession, startSession } from "../model/state.ts";
import { Answer, Reasons } from "./explanation.tsx";
import { useTask } from "./hooks.ts";
import { Button, Card, Form, Problem } from "./parts.tsx";

interface Props {
  simulation: Simulation;
  /** The same with the tick on screen recorded. */
  shown: Simulation;
  rules: Rules;
}

const KINDS: Record<TypedCall["kind"], [verb: string, placeholder: string]> = {
  runs: ["Run", "git push --force"],
  reads: ["Read", ".env"],
  writes: ["Write", "src/app.ts"],
  hosts: ["Fetch", "https://example.com"],
  tools: ["Use tool", "WebFetch"],
};
/** How many ticks are listed on each side of the one on screen. */
const NEARBY = 20;

const callText = ({ kind, text }: TypedCall): string =>
  kind === "runs" ? text : `${KINDS[kind][0].toLowerCase()} ${text}`;

function Transcript({ simulation, shown }: Props): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  // Past the last tick the switches stand ready for one more, which is no part of the session yet.
  const listed = simulation.at === simulation.trace.ticks ? seek(simulation, simulation.at - 1) : shown;
  const { tablet, trace, at, calls } = listed;
  const first = Math.max(0, at - NEARBY);
  const ticks = Array.from({ length: Math.min(trace.ticks, at + NEARBY) - first }, (_, i) => first + i);
  const onSeek = (to: number): void => update((state) => changeSession(state, seek(simulation, to)));
  useLayoutEffect(() => {
    const row = list.current?.querySelector<HTMLElement>("[aria-current=true]");
    // scrollIntoView would move the whole page as well.
    if (row) list.current?.scrollTo({ top: row.offsetTop + row.offsetHeight + 8 - list.current.clientHeight });
  }, [trace, at]);
  return (
    <ol class="transcript" ref={list} aria-live="polite">
      {trace.ticks === 0 && <li class="hint">Nothing has happened in this session yet.</li>}
      {ticks.map((tick) => {
        const [summary, call] = [summarize(tablet, tickAt(trace, tick)), calls.get(tick)];
        const unclear = tick === at && unclearAt(listed, tick);
        return (
          <li key={tick} class={summary.tone} aria-current={tick === at}>
            <button type="button" onClick={() => onSeek(tick)}>
              <small>Tick {formatCount(tick)}</small>
              {call ? <code>{callText(call)}</code> : <span>{summary.observed}</span>}
              <Answer summary={summary} />
            </button>
            {tick === at && <Reasons {...{ tablet, trace, at, onSeek }} />}
            {unclear && <p class="reasons">{sentence(unclear)}</p>}
          </li>
        );
      })}
    </ol>
  );
}

function CallForm({ rules, onCall }: { rules: Rules; onCall: (call: TypedCall) => void }): JSX.Element {
  const [kind, setKind] = useState<TypedCall["kind"]>("runs");
  const [text, setText] = useState("");
  function submit(): void {
    if (text.trim() !== "") onCall({ kind, text: text.trim() });
    setText("");
  }
  return (
    <Form onSubmit={submit}>
      <div class="prompt">
        <select
          aria-label="Kind of call"
          value={kind}
          onChange={({ currentTarget }) => setKind(PATTERN_KEYS[currentTarget.selectedIndex])}
        >
          {PATTERN_KEYS.map((it) => (
            <option key={it} value={it}>
              {KINDS[it][0]}
            </option>
          ))}
        </select>
        <input
          type="text"
          aria-label="Command"
          value={text}
          placeholder={KINDS[kind][1]}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <button class="button primary">Try it</button>
      </div>
      <div class="suggestions">
        <span class="hint">Or try</span>
        {suggestedCalls(rules).map((call) => (
          <button type="button" onClick={() => onCall(call)}>
            <code>{callText(call)}</code>
          </button>
        ))}
      </div>
    </Form>
  );
}

/** Lets the visitor play the agent: each call that they type is a tick, which the tablet grants or refuses. */
export function Console(props: Props): JSX.Element {
  const { simulation, rules } = props;
  const { tablet, trace } = simulation;
  const task = useTask();
  const add = (next: () => Simulation): void => task.run(() => update((state) => changeSession(state, next())));
  const running = runningCall(simulation);
  const ended = endingBefore(simulation, trace.ticks) !== undefined;
  const controls = (
    <>
      {!ended && needsTick(tablet, { kind: "prompt" }) && (
        <Button onClick={() => add(() => addMoment(simulation, { kind: "prompt" }))}>Send a prompt</Button>
      )}
      <Button onClick={() => add(() => addMoment(simulation, { kind: "end", grade: 2 }))} off={ended}>
        Finish
      </Button>
      <Button onClick={() => update(startSession)} off={trace.ticks === 0}>
        New session
      </Button>
    </>
  );
  return (
    <Card title="Play the agent" class="console" aside={controls}>
      <Transcript {...props} />
      {running && (
        <div class="buttons outcome">
          <span>
            How did <code>{callText(running)}</code> go?
          </span>
          <Button onClick={() => add(() => addOutcome(simulation, "ok"))}>It passed</Button>
          <Button onClick={() => add(() => addOutcome(simulation, "failed"))}>It failed</Button>
        </div>
      )}
      {ended ? (
        <p class="hint">This session has ended. Start a new one to try more.</p>
      ) : (
        <CallForm rules={rules} onCall={(call) => add(() => addCall(simulation, call))} />
      )}
      <Problem text={task.problem} />
    </Card>
  );
}
