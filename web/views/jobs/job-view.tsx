import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Address } from "viem";
import type { Client } from "../../../src/chain/connect.ts";
import { creditOf } from "../../../src/chain/jobs.ts";
import { NATIVE } from "../../../src/chain/tokens.ts";
import { rulesOf } from "../../../src/rules/compile.ts";
import { go, state, update } from "../../browser/store.ts";
import { sentence } from "../../model/explanation.ts";
import { type JobReport, readJob, rereadJob } from "../../model/job.ts";
import { commandSteps, creditOffer, jobOffer } from "../../model/offers.ts";
import { standingOf, statusOf } from "../../model/standing.ts";
import { type JobName, openTablets, withEscrow } from "../../model/state.ts";
import { Card, Notice, Problem } from "../parts.tsx";
import { RuleList } from "../rules.tsx";
import { Outcomes, Terms } from "./job-facts.tsx";
import { SessionView } from "./job-session.tsx";
import { OfferButton } from "./offer.tsx";
import { ReadingStatus, useReading } from "./reading.tsx";

/** What the wallet's account can do now: about the job, and with its credit in the job's token. */
function AccountOffers({ report, account }: { report: JobReport; account: Address }): JSX.Element {
  const { contracts, job, token } = report;
  const { value: amount, problem } = useReading(() => creditOf(contracts, token.address, account));
  const chosen = token.address === NATIVE || [job.terms.client, job.terms.worker].includes(account);
  const steps = commandSteps(report, account);
  const offers = [
    jobOffer(report, account),
    amount ? creditOffer({ contracts, token, amount, chosen }, account) : undefined,
  ];
  return (
    <>
      {offers.map((offer) => offer && <OfferButton key={offer.subject} {...{ offer, account }} />)}
      {steps.map(({ who, action, text }) => (
        <p key={action} class="hint">
          As the {who}, with <code>tablet job {action}</code>: {text.replace(/^or /, "")}.
        </p>
      ))}
      {amount === 0n && !offers[0] && steps.length === 0 && (
        <p class="hint">There is nothing for this account to do now.</p>
      )}
      {amount === undefined && <Problem text={problem && `The account's credit could not be read: ${problem}`} />}
    </>
  );
}

function Offers({ report }: { report: JobReport }): JSX.Element {
  const account = state.value.wallet?.account;
  const offer = jobOffer(report);
  return (
    <div class="offers" role="group" aria-label="What you can do">
      {account ? (
        <AccountOffers key={account} {...{ report, account }} />
      ) : (
        <>
          {offer && <OfferButton {...{ offer, account }} />}
          <p class="hint">Connect a wallet above to {offer ? "do this" : "see what it can do"}.</p>
        </>
      )}
    </div>
  );
}

function JobCard({ report }: { report: JobReport }): JSX.Element {
  const { job, now, warnings, unchecked, contracts } = report;
  const [text, tone] = standingOf(report);
  // Only the standard escrow can be found unasked, so the account's list keeps any other that a job led to.
  useEffect(() => void (contracts.release === 1 && update((it) => withEscrow(it, contracts.escrow))), []);
  const back = (
    <button type="button" class="link" onClick={() => go({ job: undefined })}>
      All jobs
    </button>
  );
  return (
    <Card title={`Job ${job.number}`} class="job" aside={back}>
      <Notice tone={tone}>
        <strong>{statusOf(job, now)[0]}.</strong> {text}
      </Notice>
      {unchecked !== undefined && (
        <Notice tone={job.status === "claimed" ? "bad" : "warn"} alert>
          <strong>The {job.claim ? "claim could not be checked" : "session could not be fetched"}:</strong> {unchecked}
        </Notice>
      )}
      {warnings.map((warning) => (
        <Notice tone="warn">{sentence(warning)}</Notice>
      ))}
      <div class="job-body">
        <div class="prospects">
          <Offers report={report} />
          <Outcomes report={report} />
        </div>
        <Terms report={report} />
      </div>
    </Card>
  );
}

/** One job: where it stands, what can be done about it, and its session. */
export function JobView({ name, client }: { name: JobName; client: Client }): JSX.Element {
  const reading = useReading<JobReport>((last) =>
    last ? rereadJob(last) : readJob(client, name, state.peek().escrows, openTablets(state.peek())),
  );
  const report = reading.value;
  const rules = report && rulesOf(report.tablet);
  return (
    <>
      <ReadingStatus reading={reading} />
      {report && <JobCard report={report} />}
      {report?.session ? (
        <SessionView report={report} session={report.session} />
      ) : (
        rules && <RuleList rules={rules} applied={undefined} />
      )}
    </>
  );
}
