import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { TabletError } from "../../src/errors.ts";
import { plural } from "../../src/format.ts";
import { rulesOf } from "../../src/rules/compile.ts";
import { tickAt } from "../../src/trace/trace.ts";
import { go, state, update, writeAddress } from "../browser/store.ts";
import { summarize } from "../model/explanation.ts";
import { phaseField } from "../model/fields.ts";
import { samplesOf } from "../model/samples.ts";
import { observe, seek, shownTick, type Simulation } from "../model/simulation.ts";
import { changeSession, currentSession, startSession } from "../model/state.ts";
import { Actions } from "./actions.tsx";
import { Console } from "./console.tsx";
import { downloadTrace } from "./download.ts";
import { Gates, useTarget } from "./gates.tsx";
import { useTask } from "./hooks.ts";
import { Observations } from "./observations.tsx";
import { Button, Problem } from "./parts.tsx";
import { RuleList } from "./rules.tsx";
import { StatePanel } from "./state.tsx";
import { TabletFacts, TabletPicker } from "./tablet-picker.tsx";
import { TickTable } from "./tick-table.tsx";
import { Transport } from "./transport.tsx";
import { Welcome } from "./welcome.tsx";

const change = (next: Simulation): void => update((it) => changeSession(it, next));

/** Chooses among the tablet's samples and every session that the visitor has made on it. */
function SessionPicker({ simulation: { tablet, sample, trace } }: { simulation: Simulation }): JSX.Element {
  const { sessions, route } = state.value;
  const samples = samplesOf(tablet);
  const own = [...sessions].filter(([, it]) => it.tablet === tablet && !it.sample && it.trace.ticks > 0);
  function choose(value: string): void {
    if (sessions.has(value)) return go({ session: value });
    const chosen = samples.find(({ id }) => id === value);
    update((it) => startSession(it, chosen));
  }
  return (
    <div class="field">
      <label for="session">Session</label>
      <select
        id="session"
        value={sample?.id ?? (trace.ticks > 0 ? route.session : "empty")}
        onChange={({ currentTarget }) => choose(currentTarget.value)}
      >
        {samples.map(({ id, title }) => (
          <option key={id} value={id}>
            {title}
          </option>
        ))}
        <option value="empty">An empty session</option>
        {own.map(([key, it], i) => (
          <option key={key} value={key}>
            Session {i + 1} ({plural(it.trace.ticks, "tick")})
          </option>
        ))}
      </select>
    </div>
  );
}

function Sharing({ simulation }: { simulation: Simulation }): JSX.Element {
  const { tablet, trace, sample } = simulation;
  const [copied, setCopied] = useState<Simulation>();
  const sharing = useTask();
  const copyLink = (): void =>
    sharing.run(async () => {
      writeAddress();
      if (location.hash === "") throw new TabletError("this is too much for a link; download the trace");
      try {
        await navigator.clipboard.writeText(location.href);
      } catch {
        throw new TabletError("the browser keeps the page from the clipboard; copy the link from the address bar");
      }
      setCopied(simulation);
    });
  return (
    <>
      <div class="buttons sharing">
        <Button onClick={copyLink}>{copied === simulation ? "Link copied" : "Copy link"}</Button>
        <Button onClick={() => downloadTrace(sample?.id ?? "session", tablet, trace)} off={trace.ticks === 0}>
          Download trace
        </Button>
      </div>
      <Problem text={sharing.problem} />
    </>
  );
}

function firstStep({ tablet, sample }: Simulation): string {
  if (tablet.rules) return "Type a command below, and see it granted or refused.";
  return sample ? "Press Play to watch a session, or flip an observation." : "Flip an observation, then press Step.";
}

/** Runs a tablet on typed calls, on a sample, or on switches that are set by hand. */
export function Simulator(): JSX.Element {
  const simulation = currentSession(state.value);
  const { tablet, trace } = simulation;
  const shown = useMemo(() => shownTick(simulation), [simulation]);
  const tick = tickAt(shown.trace, shown.at);
  const [target, choose] = useTarget(tablet, tick);
  const rules = rulesOf(tablet);
  return (
    <>
      <Welcome title="An AI agent's rules, which anyone can check">
        A <b>tablet</b> is an agent's rules, built into a small circuit. It answers each thing that the agent does, one{" "}
        <b>tick</b> at a time. Stored on a blockchain, it lets anyone replay a session, and lets a job pay only if the
        rules were kept. <mark>{firstStep(simulation)}</mark>
      </Welcome>
      <div class="setup">
        <TabletPicker />
        <SessionPicker simulation={simulation} />
        <Sharing simulation={simulation} />
      </div>
      {rules && (
        <>
          <div class="playground">
            <Console {...{ simulation, shown, rules }} />
            <RuleList key={tablet.hash} rules={rules} applied={summarize(tablet, tick).rule} />
          </div>
          <Welcome title="Inside the tablet">
            The same tick, as the circuit sees it: observations go in, actions come out, and the state is all that it
            remembers.
          </Welcome>
        </>
      )}
      <div class="tick">
        <Transport {...{ simulation, shown }} onChange={change} />
        <div class={phaseField(tablet) ? "bench wide-state" : "bench"}>
          <Observations
            {...{ tablet, inputs: tick.inputs }}
            onSet={(field, value) => change(observe(simulation, field, value))}
          />
          <StatePanel {...{ tablet, tick }} />
          <Actions {...{ tablet, tick, target }} onChoose={choose} />
          <Gates {...{ tablet, tick, target }} onChoose={choose} />
          <TickTable
            {...{ tablet, trace }}
            at={shown.at}
            dimFrom={shown.at}
            onSeek={(to) => change(seek(simulation, to))}
          />
        </div>
      </div>
      <TabletFacts tablet={tablet} />
    </>
  );
}
