import type { JSX } from "preact";
import type { Address } from "viem";
import type { Client } from "../../../src/chain/connect.ts";
import { NATIVE } from "../../../src/chain/tokens.ts";
import { parseAddress } from "../../../src/chain/values.ts";
import { formatTime } from "../../../src/format.ts";
import { go, state } from "../../browser/store.ts";
import { type AccountReport, readAccount, rolesOf } from "../../model/account.ts";
import { chainName } from "../../model/chains.ts";
import { sentence } from "../../model/explanation.ts";
import { creditOffer } from "../../model/offers.ts";
import { statusOf } from "../../model/standing.ts";
import { Amount, Card, Notice, useFew } from "../parts.tsx";
import { OfferButton } from "./offer.tsx";
import { ReadingStatus, useReading } from "./reading.tsx";

interface Props {
  report: AccountReport;
  address: Address;
}

/** A list reads every job of an escrow, so it is renewed seldom. */
const LIST_EVERY_MS = 20_000;

function Credits({ report: { credits }, address }: Props): JSX.Element {
  const isOwn = state.value.wallet?.account === address;
  const [shown, more] = useFew(credits);
  return (
    <Card title="Credit" class="credits">
      {credits.length === 0 && <p class="hint">There is nothing to withdraw.</p>}
      {shown.map((credit) => {
        const { token, amount } = credit;
        const offer = creditOffer(credit, address);
        return (
          <div key={offer.subject}>
            <strong>
              <Amount {...{ amount, token }} />
            </strong>
            {token.address !== NATIVE && (
              <p class="hint">
                Token <code>{token.address}</code>
              </p>
            )}
            {isOwn && <OfferButton offer={offer} account={address} />}
          </div>
        );
      })}
      {more}
      {credits.length > 0 && !isOwn && <p class="hint">To withdraw, connect the wallet that holds this address.</p>}
    </Card>
  );
}

function JobList({ report: { jobs, now, searched }, address }: Props): JSX.Element {
  const [shown, more] = useFew(jobs);
  return (
    <Card title="Jobs" class="job-list">
      {jobs.length === 0 && <p class="hint">This address has no part in any job here.</p>}
      <ul>
        {shown.map(({ contracts: { client, escrow, release }, job, token }) => {
          const [status, tone] = statusOf(job, now);
          return (
            <li key={`${escrow}/${job.id}`}>
              <button type="button" onClick={() => go({ job: { id: job.id, chain: client.chain.id, escrow } })}>
                <span>
                  <b>Job {job.number}</b> <code>{job.id.slice(0, 10)}</code>
                  <small>
                    As {rolesOf(job, address).join(" and ")}
                    {job.status === "open" && `, deadline ${formatTime(job.terms.deadline)}`}
                    {job.status === "claimed" && "; open it to check the claim"}
                    {release === 1 && "; on release 0.1.0"}
                  </small>
                </span>
                <Amount amount={job.terms.amount} token={token} />
                <span class={`badge ${tone}`}>{status}</span>
              </button>
            </li>
          );
        })}
      </ul>
      {more}
      <p class="hint">
        Searched:{" "}
        {searched.map(({ escrow }) => (
          <code>{escrow} </code>
        ))}
      </p>
    </Card>
  );
}

/** An address's jobs and credit. */
export function AccountView({ address: typed, client }: { address: string; client: Client }): JSX.Element {
  const { wallet, escrows } = state.value;
  const reading = useReading<Props>(async () => {
    const address = parseAddress(typed);
    return { address, report: await readAccount(client, address, escrows) };
  }, LIST_EVERY_MS);
  const found = reading.value;
  return (
    <>
      <p class="whose">
        <code>{found?.address ?? typed}</code> on {chainName(client.chain.id)}{" "}
        {wallet?.account && found && wallet.account !== found.address && (
          <button type="button" class="link" onClick={() => go({ address: undefined })}>
            Show the wallet's jobs instead
          </button>
        )}
      </p>
      <ReadingStatus reading={reading} />
      {found?.report.missing.map((text) => (
        <Notice tone="warn">{sentence(text)}</Notice>
      ))}
      {found && (
        <div class="account">
          <JobList {...found} />
          <Credits {...found} />
        </div>
      )}
    </>
  );
}
