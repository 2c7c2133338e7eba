import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { formatCount } from "../../src/format.ts";
import { tickAt } from "../../src/trace/trace.ts";
import { summarize } from "../model/explanation.ts";
import { advance, canAdvance, onScript, seek, type Simulation } from "../model/simulation.ts";
import { Answer, Reasons } from "./explanation.tsx";
import { useArrowKeys, useInterval } from "./hooks.ts";
import { Button } from "./parts.tsx";

interface Props {
  simulation: Simulation;
  /** The same with the tick on screen recorded. */
  shown: Simulation;
  onChange: (simulation: Simulation) => void;
}

/** A short session plays slowly enough to read; a long one is over in about this many milliseconds. */
const PLAY_TIME = 24_000;
const [FASTEST, SLOWEST] = [50, 1_400];

/** What the tablet is told at the tick on screen, what it answers, and why. */
function Caption({ simulation, shown, onChange }: Props): JSX.Element {
  const { tablet, trace, at, sample } = shown;
  const summary = summarize(tablet, tickAt(trace, at));
  return (
    <div class="caption" role="status">
      <p>
        {sample?.ticks[at][1] ?? summary.observed} <Answer summary={summary} />
      </p>
      {!tablet.rules && <Reasons {...{ tablet, trace, at }} onSeek={(to) => onChange(seek(simulation, to))} />}
    </div>
  );
}

/** Moves through a session, and explains the tick on screen. It stays in view. */
export function Transport({ simulation, shown, onChange }: Props): JSX.Element {
  const { tablet, trace, at, sample } = simulation;
  const [playing, setPlaying] = useState(false);
  const recorded = onScript(simulation);
  const more = canAdvance(simulation);
  const delay = recorded ? Math.min(SLOWEST, Math.max(FASTEST, PLAY_TIME / trace.ticks)) : SLOWEST / 4;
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
  const back = (): void => go(seek(simulation, shown.at - 1));
  useArrowKeys((by) => (by > 0 ? go(advance(simulation)) : back()));
  return (
    <div class="transport">
      <div class="buttons" role="group" aria-label="Move through the session">
        <Button onClick={() => go(seek(simulation, 0))} off={at === 0}>
          Reset
        </Button>
        <Button onClick={back} off={at === 0}>
          Back
        </Button>
        <Button onClick={() => go(advance(simulation))} off={!more}>
          Step
        </Button>
        <Button onClick={togglePlay} primary={sample !== undefined}>
          {playing ? "Pause" : "Play"}
        </Button>
      </div>
      <div class="position">
        <strong>
          {more ? "Tick" : "End: tick"} {formatCount(shown.at)}
        </strong>
        <input
          type="range"
          aria-label="Tick"
          max={trace.ticks}
          value={at}
          onInput={({ currentTarget }) => go(seek(simulation, currentTarget.valueAsNumber))}
        />
      </div>
      <Caption {...{ simulation, shown }} onChange={go} />
    </div>
  );
}
