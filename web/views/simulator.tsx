import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { TabletError } from "../../src/errors.ts";
import { formatCount, plural } from "../../src/format.ts";
import { describeEnding } from "../../src/netlist/ending.ts";
import { activeFields } from "../../src/netlist/pins.ts";
import { formatLink } from "../model/link.ts";
import { samplesOf } from "../model/samples.ts";
import {
  advance,
  canAdvance,
  comingTick,
  endingSoFar,
  observe,
  onScript,
  seek,
  type Simulation,
  startSimulation,
} from "../model/simulation.ts";
import { Actions } from "./actions.tsx";
import { downloadTrace } from "./download.ts";
import { Gates, useTarget } from "./gates.tsx";
import { useArrowKeys, useInterval, useTask } from "./hooks.ts";
import { Observations } from "./observations.tsx";
import { Button, Notice, Problem } from "./parts.tsx";
import { StatePanel } from "./state.tsx";
import { TabletFacts } from "./tablet-picker.tsx";
import { TickTable } from "./tick-table.tsx";

interface Props {
  simulation: Simulation;
  onChange: (simulation: Simulation) => void;
}

/** A short session plays slowly enough to read; a long one is over in about this many milliseconds. */
const PLAY_TIME = 16_000;
const [FASTEST, SLOWEST] = [50, 900];
const MAX_SPOKEN = 4;

function SamplePicker({ simulation, onChange }: Props): JSX.Element {
  const { tablet, sample, trace } = simulation;
  const samples = samplesOf(tablet);
  const own = !sample && trace.ticks > 0;
  return (
    <div class="field">
      <label for="session">Session</label>
      <select
        id="session"
        value={sample?.id ?? (own ? "own" : "empty")}
        onChange={({ currentTarget }) => onChange(startSimulation(tablet, samples[currentTarget.selectedIndex]))}
      >
        {samples.map(({ id, title }) => (
          <option key={id} value={id}>
            {title}
          </option>
        ))}
        <option value="empty">An empty session</option>
        {own && <option value="own">Your own session</option>}
      </select>
    </div>
  );
}

/** What is going on at this tick, or how the session ended. */
function Caption({ simulation }: Pick<Props, "simulation">): JSX.Element {
  const { tablet, trace, at, sample } = simulation;
  const ending = endingSoFar(simulation);
  if (ending) {
    return (
      <Notice tone={ending.kind === "finish" ? "good" : "warn"}>
        The session {describeEnding(tablet, ending)} at tick {formatCount(ending.tick)}.
      </Notice>
    );
  }
  const set = activeFields(tablet.pins.outputs, comingTick(simulation).outputs);
  const answer = `The tablet answers ${set.length > MAX_SPOKEN ? plural(set.length, "action") : set.join(", ") || "nothing"}.`;
  let text = `${answer} ${at < trace.ticks ? "Step replaces the rest of the session." : "Set the observations, then Step."}`;
  if (!canAdvance(simulation)) text = "The simulator holds no more ticks.";
  else if (onScript(simulation)) text = sample?.beats[at][1] ?? answer;
  return <p role="status">{text}</p>;
}

function Transport({ simulation, onChange }: Props): JSX.Element {
  const { tablet, trace, at, sample } = simulation;
  const [playing, setPlaying] = useState(false);
  const recorded = onScript(simulation);
  const more = canAdvance(simulation);
  const delay = recorded ? Math.min(SLOWEST, Math.max(FASTEST, PLAY_TIME / trace.ticks)) : SLOWEST / 3;
  useInterval(
    () => {
      const next = advance(simulation, Math.ceil((trace.ticks * FASTEST) / PLAY_TIME));
      onChange(next);
      if (!canAdvance(next)) setPlaying(false);
    },
    playing ? delay : undefined,
  );
  useLayoutEffect(() => setPlaying(false), [tablet, sample]);
  // The recording has run out, or the user has changed a switch and wants to see what comes of it.
  useLayoutEffect(() => {
    if (!recorded) setPlaying(false);
  }, [recorded]);
  function go(next: Simulation): void {
    setPlaying(false);
    onChange(next);
  }
  function togglePlay(): void {
    if (!playing && !more) onChange(seek(simulation, 0));
    setPlaying(!playing);
  }
  useArrowKeys((by) => go(by > 0 ? advance(simulation) : seek(simulation, at - 1)));
  return (
    <div class="transport">
      <div class="buttons" role="group" aria-label="Move through the session">
        <Button onClick={() => go(seek(simulation, 0))} off={at === 0}>
          Reset
        </Button>
        <Button onClick={() => go(seek(simulation, at - 1))} off={at === 0}>
          Back
        </Button>
        <Button onClick={() => go(advance(simulation))} off={!more} primary>
          Step
        </Button>
        <Button onClick={togglePlay}>{playing ? "Pause" : "Play"}</Button>
      </div>
      <div class="position">
        <strong>{more ? `Tick ${formatCount(at)}` : "End"}</strong>
        <input
          type="range"
          aria-label="Tick"
          max={trace.ticks}
          value={at}
          onInput={({ currentTarget }) => go(seek(simulation, currentTarget.valueAsNumber))}
        />
      </div>
      <div class="caption">
        <Caption simulation={simulation} />
      </div>
    </div>
  );
}

/** Steps a tablet by hand or through a sample. */
export function Simulator({ simulation, picker, onChange }: Props & { picker: JSX.Element }): JSX.Element {
  const { tablet, trace, at, sample } = simulation;
  const tick = comingTick(simulation);
  const [target, choose] = useTarget(tablet, tick);
  const [copied, setCopied] = useState<Simulation>();
  const sharing = useTask();
  const copyLink = (): void =>
    sharing.run(async () => {
      history.replaceState(null, "", formatLink(simulation));
      try {
        await navigator.clipboard.writeText(location.href);
      } catch {
        throw new TabletError("the browser keeps the page from the clipboard; copy the link from the address bar");
      }
      setCopied(simulation);
    });
  return (
    <>
      <div class="setup">
        <div class="row">
          {picker}
          <SamplePicker {...{ simulation, onChange }} />
        </div>
        <TabletFacts tablet={tablet} />
      </div>
      <Transport {...{ simulation, onChange }} />
      <div class="bench">
        <Observations
          {...{ tablet, inputs: tick.inputs }}
          onSet={(field, value) => onChange(observe(simulation, field, value))}
        />
        <StatePanel {...{ tablet, tick }} />
        <Actions {...{ tablet, tick, target }} onChoose={choose} />
        <Gates {...{ tablet, tick, target }} onChoose={choose} />
      </div>
      <TickTable {...{ tablet, trace, at }} dimFrom={at} onSeek={(to) => onChange(seek(simulation, to))}>
        <Button onClick={copyLink}>{copied === simulation ? "Link copied" : "Copy link"}</Button>
        <Button onClick={() => downloadTrace(sample?.id ?? "session", tablet, trace)} off={trace.ticks === 0}>
          Download trace
        </Button>
      </TickTable>
      <Problem text={sharing.problem} />
    </>
  );
}
