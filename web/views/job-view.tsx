import type { ComponentChildren, JSX } from "preact";
import { zeroHash } from "viem";
import { isWitnessed, nextSteps } from "../../src/chain/advice.ts";
import type { JobStatus } from "../../src/chain/jobs.ts";
import { NO_PIN } from "../../src/chain/terms.ts";
import { formatAmount, NATIVE } from "../../src/chain/tokens.ts";
import { formatDuration, formatTime, plural } from "../../src/format.ts";
import { GRADES } from "../../src/netlist/known.ts";
import { type Dossier, outcomesOf } from "../model/job.ts";
import { Card, Facts, Notice, type Tone } from "./parts.tsx";
import { WalletPanel } from "./wallet-panel.tsx";

const TITLES: Record<JobStatus, string> = {
  open: "Open",
  claimed: "Claimed",
  paid: "Paid",
  fraud: "Fraud proved",
  refunded: "Refunded",
};

/** Where the job stands, and how long is left. */
function standing({ job, now, inspection }: Dossier): [Tone, string] {
  const { status, terms, claim, pay, ticks } = job;
  const earned = `${plural(ticks, "tick")} for ${pay ? GRADES[pay] : "no"} pay`;
  const fault = inspection?.verification.fault;
  if (status === "fraud") return ["bad", "A challenger showed a wrong tick, and the worker lost the bond."];
  if (status === "refunded") return ["info", "The amount went back to the client."];
  if (status === "paid" && !claim) return ["good", `The chain checked all ${earned}. It keeps no trace of a proof.`];
  if (status === "paid") return [fault ? "bad" : inspection ? "good" : "warn", `Nobody challenged ${earned}.`];
  if (!claim) {
    const left = terms.deadline - now;
    return left > 0
      ? ["info", `${formatDuration(left)} left until the deadline.`]
      : ["warn", "The deadline has passed."];
  }
  const left = claim.settleAt - now;
  const window = left > 0 ? `${formatDuration(left)} left in the window.` : "The window is over; anyone can settle.";
  if (fault) return ["bad", `${earned}, but tick ${fault.tick} is wrong. ${window}`];
  return [inspection ? "info" : "warn", `${earned}. ${window}`];
}

function Terms({ dossier: { job, token, tablet, contracts } }: { dossier: Dossier }): JSX.Element {
  const { terms } = job;
  const amount = (value: bigint): string => formatAmount(value, token);
  const pins = [terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin].filter((pin) => pin !== NO_PIN);
  const [finish, abort, ...pay] = pins.map((pin) => tablet.pins.outputs[pin]);
  const rows: ([string, ComponentChildren] | false)[] = [
    ["Id", <code>{job.id}</code>],
    [
      "Escrow",
      <>
        <code>{contracts.escrow}</code> on chain {contracts.client.chain.id}
      </>,
    ],
    ["Client", <code>{terms.client}</code>],
    ["Worker", <code>{terms.worker}</code>],
    ["Judge", <code>{terms.judge}</code>],
    ["Witness", isWitnessed(terms) ? <code>{terms.witness}</code> : "none: the session is self-reported"],
    ["Amount", `${amount(terms.amount)}, or ${amount(terms.partialAmount)} in part`],
    terms.token !== NATIVE && ["Token", <code>{terms.token}</code>],
    ["Deadline", formatTime(terms.deadline)],
    [
      "Claims",
      terms.window
        ? `a window of ${formatDuration(terms.window)}, a bond of ${amount(terms.bond)}`
        : "none: proof only",
    ],
    [
      "Tablet",
      <>
        {tablet.name} <code>{terms.tablet}</code>
      </>,
    ],
    ["Pins", `ends on ${finish} or ${abort}; pays by ${pay.join(" and ")}`],
    terms.brief !== zeroHash && ["Brief", <code>{terms.brief}</code>],
  ];
  return <Facts rows={rows.filter((row) => row !== false)} />;
}

function Outcomes({ dossier }: { dossier: Dossier }): JSX.Element {
  const outcomes = outcomesOf(dossier);
  const parties = (["worker", "client", "challenger"] as const).filter(
    (party) => party !== "challenger" || outcomes.some(([, payouts]) => payouts.challenger > 0n),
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
              <td>{payouts[party] ? formatAmount(payouts[party], dossier.token) : "nothing"}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A job's status, terms and payouts, and what a wallet can do about it. */
export function JobView({ dossier, onSent }: { dossier: Dossier; onSent: () => void }): JSX.Element {
  const { job, now, warnings, unchecked } = dossier;
  const [tone, text] = standing(dossier);
  return (
    <Card title={`Job ${job.number}`} class="job">
      <Notice tone={tone}>
        <strong>{TITLES[job.status]}.</strong> {text}
      </Notice>
      {unchecked !== undefined && (
        <Notice tone="bad" alert>
          <strong>The claim could not be checked:</strong> {unchecked}
        </Notice>
      )}
      {warnings.map((warning) => (
        <Notice tone="warn">Warning: {warning}.</Notice>
      ))}
      <div class="job-body">
        <div class="prospects">
          <Outcomes dossier={dossier} />
          <ul class="next-steps">
            {nextSteps(job, now).map(({ who, text: step }) => (
              <li>
                <b>{who}</b> {step}
              </li>
            ))}
          </ul>
          <WalletPanel {...{ dossier, onSent }} />
        </div>
        <Terms dossier={dossier} />
      </div>
    </Card>
  );
}
