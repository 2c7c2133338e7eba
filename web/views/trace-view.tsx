import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { formatCount, plural } from "../../src/format.ts";
import { describeEnding } from "../../src/netlist/ending.ts";
import { sliceTrace } from "../../src/trace/trace.ts";
import { describeFault } from "../../src/trace/verify.ts";
import { correctTick, firstDifference, headerNotes, type Inspection, nextBadTick } from "../model/inspection.ts";
import { replaySimulation, type Simulation } from "../model/simulation.ts";
import { Annotations, Comparison } from "./comparison.tsx";
import { Gates, useTarget } from "./gates.tsx";
import { useArrowKeys, useTask } from "./hooks.ts";
import { Button, Card, Notice, Problem } from "./parts.tsx";
import { TabletFacts } from "./tablet-picker.tsx";
import { TickTable } from "./tick-table.tsx";
import { Timeline } from "./timeline.tsx";

interface Props {
  inspection: Inspection;
  at: number;
  onSeek: (tick: number) => void;
  onSimulate: (simulation: Simulation) => void;
  /** More to say about the tick that is shown. */
  children?: ComponentChildren;
}

/** What the replay found. */
function Finding({ inspection: { title, tablet, verification } }: Pick<Props, "inspection">): JSX.Element {
  const { verdict, ticks, fault, ending } = verification;
  const source = (
    <p class="hint">
      <bdi>{title}</bdi>, {plural(ticks, "tick")}.{" "}
      {verdict === "valid" && "Replay shows that the actions follow from the observations, not that those were true."}
      {fault && ending && `It claims to have ${describeEnding(tablet, ending)}.`}
    </p>
  );
  let headline = `Valid: every tick is right${ending ? `, and the session ${describeEnding(tablet, ending)}` : ""}`;
  if (fault) headline = `Invalid: ${describeFault(tablet, fault)[0]}`;
  else if (ticks === 0) headline = "Incomplete: the trace has no ticks";
  else if (verdict === "incomplete") headline = "Incomplete: every tick is right, but the session never ends";
  return (
    <Notice tone={({ valid: "good", invalid: "bad", incomplete: "warn" } as const)[verdict]}>
      <strong>{headline}</strong>
      {source}
    </Notice>
  );
}

function Ticks({ inspection, at, onSeek, onSimulate, children }: Props): JSX.Element {
  const { tablet, trace, verification } = inspection;
  const { firstBadTick } = verification;
  const correct = correctTick(inspection, at);
  const [target, choose] = useTarget(tablet, correct, firstDifference(inspection, at));
  const nextBad = useMemo(() => (firstBadTick === null ? undefined : nextBadTick(inspection, at)), [inspection, at]);
  const simulating = useTask();
  const go = (to: number): void => onSeek(Math.max(0, Math.min(trace.ticks - 1, Math.floor(to))));
  const isWrong = (tick: number): boolean =>
    firstBadTick !== null && nextBadTick({ ...inspection, trace: sliceTrace(trace, 0, tick + 1) }, tick - 1) === tick;
  useArrowKeys((by) => go(at + by));
  const controls = (
    <>
      {firstBadTick !== null && (
        <>
          <Button onClick={() => go(firstBadTick)} primary>
            First bad tick
          </Button>
          <Button onClick={() => go(nextBad ?? at)} off={nextBad === undefined}>
            Next bad tick
          </Button>
        </>
      )}
      <span class="buttons">
        {" "}
        <Button label="Previous tick" onClick={() => go(at - 1)} off={at === 0}>
          ←
        </Button>
        <input
          type="number"
          aria-label="Tick number"
          min={0}
          max={trace.ticks - 1}
          value={at}
          onInput={({ currentTarget }) => currentTarget.value && go(currentTarget.valueAsNumber)}
          onBlur={({ currentTarget }) => (currentTarget.valueAsNumber = at)}
        />
        <Button label="Next tick" onClick={() => go(at + 1)} off={at === trace.ticks - 1}>
          →
        </Button>
      </span>
    </>
  );
  return (
    <>
      <Card title="Timeline" aside={controls}>
        <Timeline {...{ tablet, trace, at, firstBadTick }} onSeek={go} />
      </Card>
      <div class="inspecting">
        <Card
          title={`Tick ${formatCount(at)}`}
          aside={
            <Button onClick={() => simulating.run(() => onSimulate(replaySimulation(tablet, trace, at)))}>
              Open in the simulator
            </Button>
          }
        >
          <Problem text={simulating.problem} />
          <Comparison {...{ inspection, at, correct, target }} onChoose={choose}>
            {children}
          </Comparison>
        </Card>
        <TickTable {...{ tablet, trace, at, isWrong }} onSeek={go} />
      </div>
      <Gates {...{ tablet, target }} tick={correct} onChoose={choose} />
    </>
  );
}

/** A claimed session against its replay. */
export function TraceView(props: Props): JSX.Element {
  const { inspection } = props;
  return (
    <>
      <div class="finding">
        <Finding inspection={inspection} />
        <TabletFacts tablet={inspection.tablet} />
      </div>
      {inspection.trace.ticks > 0 && <Ticks {...props} />}
      <Annotations source="The header" rows={headerNotes(inspection)} />
    </>
  );
}
