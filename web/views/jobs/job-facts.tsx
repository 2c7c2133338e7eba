import type { ComponentChildren, JSX } from "preact";
import { zeroHash } from "viem";
import { isWitnessed } from "../../../src/chain/advice.ts";
import { NO_PIN } from "../../../src/chain/terms.ts";
import { NATIVE } from "../../../src/chain/tokens.ts";
import { formatDuration, formatTime } from "../../../src/format.ts";
import { state } from "../../browser/store.ts";
import { chainName } from "../../model/chains.ts";
import type { JobReport } from "../../model/job.ts";
import { outcomesOf } from "../../model/standing.ts";
import { Amount, Facts } from "../parts.tsx";

/** What was agreed, and with whom. */
export function Terms({ report: { job, token, tablet, contracts } }: { report: JobReport }): JSX.Element {
  const { terms } = job;
  const amount = (value: bigint): JSX.Element => <Amount amount={value} token={token} />;
  const party = (address: string): JSX.Element => (
    <>
      <code>{address}</code> {address === state.value.wallet?.account && <span class="badge info">you</span>}
    </>
  );
  const pins = [terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin].filter((pin) => pin !== NO_PIN);
  const [finish, abort, ...pay] = pins.map((pin) => tablet.pins.outputs[pin]);
  const rows: ([string, ComponentChildren] | false)[] = [
    [
      "Amount",
      <>
        {amount(terms.amount)}, or {amount(terms.partialAmount)} in part
      </>,
    ],
    job.fee > 0n && ["Judge's fee", amount(job.fee)],
    terms.token !== NATIVE && ["Token", <code>{terms.token}</code>],
    ["Deadline", formatTime(terms.deadline)],
    ["Client", party(terms.client)],
    ["Worker", party(terms.worker)],
    ["Judge", party(terms.judge)],
    ["Witness", isWitnessed(terms) ? party(terms.witness) : "none: the session is self-reported"],
    [
      "Claims",
      terms.window ? (
        <>
          a window of {formatDuration(terms.window)}, a bond of {amount(terms.bond)}
        </>
      ) : (
        "none: proof only"
      ),
    ],
    [
      "Tablet",
      <>
        {tablet.name} <code>{terms.tablet}</code>
      </>,
    ],
    ["Pins", `ends on ${finish} or ${abort}; pays by ${pay.join(" and ")}`],
    terms.brief !== zeroHash && ["Brief", <code>{terms.brief}</code>],
    ["Job id", <code>{job.id}</code>],
    [
      "Escrow",
      <>
        <code>{contracts.escrow}</code> on {chainName(contracts.client.chain.id)}
      </>,
    ],
  ];
  return <Facts rows={rows.filter((row) => row !== false)} />;
}

/** Who gets what, in each way that the job can still end. */
export function Outcomes({ report }: { report: JobReport }): JSX.Element {
  const outcomes = outcomesOf(report);
  const parties = (["worker", "client", "judge", "challenger"] as const).filter(
    (party, i) => i < 2 || outcomes.some(([, payouts]) => payouts[party] > 0n),
  );
  return (
    <table class="outcomes">
      <thead>
        <tr>
          <th>Who gets what</th>
          {parties.map((party) => (
            <th>{party}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {outcomes.map(([title, payouts]) => (
          <tr key={title}>
            <th scope="row">{title}</th>
            {parties.map((party) => (
              <td data-party={party}>
                {payouts[party] ? <Amount amount={payouts[party]} token={report.token} /> : "nothing"}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
