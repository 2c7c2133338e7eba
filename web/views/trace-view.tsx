import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount, plural } from "../../src/format.ts";
import { describeEnding } from "../../src/netlist/ending.ts";
import { rulesOf } from "../../src/rules/compile.ts";
import { sliceTrace, tickAt } from "../../src/trace/trace.ts";
import { describeFault } from "../../src/trace/verify.ts";
import { update } from "../browser/store.ts";
import { summarize } from "../model/explanation.ts";
import { firstDifference, headerNotes, type Inspection, nextBadTick, tellingTick } from "../model/inspection.ts";
import { correctTick, replaySimulation } from "../model/simulation.ts";
import { addSession, navigate } from "../model/state.ts";
import { Annotations, Comparison } from "./comparison.tsx";
import { Answer, Reasons } from "./explanation.tsx";
import { Gates, useTarget } from "./gates.tsx";
import { useArrowKeys, useTask } from "./hooks.ts";
import { Button, Card, Notice, Problem } from "./parts.tsx";
import { RuleList } from "./rules.tsx";
import { TabletFacts } from "./tablet-picker.tsx";
import { TickTable } from "./tick-table.tsx";
import { Timeline } from "./timeline.tsx";

interface Props {
  inspection: Inspection;
  /** More to say about the tick that is shown. */
  children?: (at: number) => ComponentChildren;
}

interface Place {
  inspection: Inspection;
  at: number;
  onSeek: (tick: number) => void;
}

/** A tick in words: what the tablet answers and why, and what the trace says instead, if that differs. */
function Story({ inspection: { tablet, trace }, at, onSeek }: Place): JSX.Element {
  const [correct, claimed] = [correctTick(tablet, trace, at), tickAt(trace, at)].map((it) => summarize(tablet, it));
  return (
    <div class="story">
      <p>
        {correct.observed} The tablet answers: <Answer summary={correct} />.
      </p>
      <Reasons {...{ tablet, trace, at, onSeek }} />
      {claimed.answer !== correct.answer && (
        <p>
          The trace says instead: <b>{claimed.answer}</b>.
        </p>
      )}
    </div>
  );
}

/** What the replay found. */
function Finding({ inspection, onSeek }: Omit<Place, "at">): JSX.Element {
  const { title, tablet, verification } = inspection;
  const { verdict, ticks, fault, ending } = verification;
  let headline = `Valid: every tick is right${ending ? `, and the session ${describeEnding(tablet, ending)}` : ""}`;
  if (fault) headline = `Invalid: ${describeFault(tablet, fault)[0]}`;
  else if (ticks === 0) headline = "Incomplete: the trace has no ticks";
  else if (verdict === "incomplete") headline = "Incomplete: every tick is right, but the session never ends";
  const telling = tellingTick(verification);
  return (
    <div class="finding">
      <Notice tone={({ valid: "good", invalid: "bad", incomplete: "warn" } as const)[verdict]}>
        <strong>{headline}</strong>
        {telling !== undefined && <Story {...{ inspection, onSeek }} at={telling} />}
        <p class="hint">
          <bdi>{title}</bdi>, {plural(ticks, "tick")} on <bdi>{tablet.name}</bdi>.{" "}
          {verdict === "valid" &&
            "Replay shows that the actions follow from the observations, not that those were true."}
          {fault && ending && `It claims to have ${describeEnding(tablet, ending)}.`}
        </p>
      </Notice>
    </div>
  );
}

function Ticks({ inspection, at, onSeek, children }: Props & Place): JSX.Element {
  const { tablet, trace, verification } = inspection;
  const { firstBadTick } = verification;
  const correct = correctTick(tablet, trace, at);
  const rules = rulesOf(tablet);
  const [target, choose] = useTarget(tablet, correct, firstDifference(inspection, at));
  const simulate = (): void =>
    update((state) => navigate(addSession(state, replaySimulation(tablet, trace, at)), { view: "simulator" }));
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
          aside={<Button onClick={() => simulating.run(simulate)}>Open in the simulator</Button>}
        >
          <Problem text={simulating.problem} />
          <Story {...{ inspection, at }} onSeek={go} />
          <Comparison {...{ inspection, at, correct, target }} onChoose={choose}>
            {children?.(at)}
          </Comparison>
        </Card>
        <TickTable {...{ tablet, trace, at, isWrong }} onSeek={go} />
      </div>
      {rules && <RuleList rules={rules} applied={summarize(tablet, correct).rule} />}
      <Gates {...{ tablet, target }} tick={correct} onChoose={choose} />
    </>
  );
}

/** A session against its replay. It opens at the first bad tick. */
export function TraceView(props: Props): JSX.Element {
  const { inspection } = props;
  const [at, onSeek] = useState(inspection.verification.firstBadTick ?? 0);
  return (
    <>
      <Finding {...{ inspection, onSeek }} />
      {inspection.trace.ticks > 0 && <Ticks {...props} {...{ at, onSeek }} />}
      <Annotations source="The header" rows={headerNotes(inspection)} />
      <TabletFacts tablet={inspection.tablet} />
    </>
  );
}
