import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Contracts } from "../../../src/chain/contracts.ts";
import { stepOnChain } from "../../../src/chain/processor.ts";
import { locateTablet } from "../../../src/chain/registry.ts";
import { TabletError } from "../../../src/errors.ts";
import { toHex } from "../../../src/netlist/bits.ts";
import type { StepResult } from "../../../src/netlist/step.ts";
import { tickAt } from "../../../src/trace/trace.ts";
import type { Inspection } from "../../model/inspection.ts";
import { correctTick } from "../../model/simulation.ts";
import { useTask } from "../hooks.ts";
import { Button, Facts, Notice, Problem } from "../parts.tsx";
import { SetFields } from "../tick-table.tsx";

const same = (a: StepResult, b: StepResult): boolean =>
  toHex(a.outputs) === toHex(b.outputs) && toHex(a.newState) === toHex(b.newState);

/** Asks the registry's own `step` about one tick. Give it the tick as its key, so that no answer outlives it. */
export function ChainStep(props: { contracts: Contracts; inspection: Inspection; at: number }): JSX.Element {
  const { contracts, inspection, at } = props;
  const { tablet, trace } = inspection;
  const [answer, setAnswer] = useState<StepResult>();
  const task = useTask();
  const correct = correctTick(tablet, trace, at);
  const ask = (): void =>
    task.run(async () => {
      const location = await locateTablet(contracts, tablet.hash);
      if (!location) throw new TabletError("the tablet is not in the registry");
      setAnswer(await stepOnChain(contracts.client, location, correct.state, correct.inputs));
    });
  const [withPage, withClaim] = [correct, tickAt(trace, at)].map((tick) => answer && same(answer, tick));
  return (
    <>
      <div class="buttons">
        <Button onClick={ask} off={task.busy}>
          Compare with the chain's step
        </Button>
      </div>
      {answer && (
        <Notice tone={!withPage ? "warn" : withClaim ? "good" : "bad"}>
          <strong>
            The chain {withPage ? "agrees" : "disagrees"} with this page, and {withClaim ? "agrees" : "disagrees"} with
            the claim.
          </strong>
          <Facts
            rows={[
              ["Actions", <SetFields names={tablet.pins.outputs} vector={answer.outputs} />],
              ["Next state", <SetFields names={tablet.pins.state} vector={answer.newState} />],
            ]}
          />
        </Notice>
      )}
      <Problem text={task.problem} />
    </>
  );
}
