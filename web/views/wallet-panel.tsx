import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Address } from "viem";
import { challengeJob, settleJob } from "../../src/chain/dispute.ts";
import { withdraw } from "../../src/chain/credit.ts";
import { refundJob } from "../../src/chain/funding.ts";
import { creditOf } from "../../src/chain/jobs.ts";
import type { Sent, Signer } from "../../src/chain/send.ts";
import { formatAmount } from "../../src/chain/tokens.ts";
import type { Dossier } from "../model/job.ts";
import { walletAccount, walletSigner } from "../model/wallet.ts";
import { useTask } from "./hooks.ts";
import { Button, Notice, Problem } from "./parts.tsx";

/** Sends a job's transactions through the browser's wallet. Each is simulated first, and a bad claim is never settled. */
export function WalletPanel({ dossier, onSent }: { dossier: Dossier; onSent: () => void }): JSX.Element {
  const { contracts, job, tablet, token, now, inspection } = dossier;
  const [account, setAccount] = useState<Address>();
  const [credit, setCredit] = useState<bigint>();
  const [done, setDone] = useState<{ text: string; hash: string }>();
  const [sending, reading] = [useTask(), useTask()];

  useEffect(() => {
    reading.run(async (current) => {
      const held = account && (await creditOf(contracts, token.address, account));
      if (current()) setCredit(held);
    });
  }, [account, dossier]);

  const act = (text: string, send: (signer: Signer) => Promise<Sent>) => (): void =>
    sending.run(async () => {
      setDone(undefined);
      const signer = await walletSigner(contracts.client);
      setAccount(signer.address);
      try {
        setDone({ text, hash: (await send(signer)).hash });
      } finally {
        // A refusal often means that somebody else got there first.
        onSent();
      }
    });
  const { busy } = sending;
  const fault = inspection?.verification.fault;
  const claimed = job.status === "claimed" && job.claim;
  return (
    <>
      <div class="buttons">
        {claimed && fault && (
          <Button
            primary
            off={busy}
            onClick={act("The challenge succeeded", (it) => challengeJob(contracts, it, job, tablet))}
          >
            Challenge the claim
          </Button>
        )}
        {claimed && inspection && !fault && (
          <Button
            primary
            off={busy || now < claimed.settleAt}
            onClick={act("Settled", (it) => settleJob(contracts, it, job))}
          >
            Settle
          </Button>
        )}
        {job.status === "open" && now >= job.terms.deadline && (
          <Button primary off={busy} onClick={act("Refunded", (it) => refundJob(contracts, it, job.id))}>
            Refund the client
          </Button>
        )}
        {credit ? (
          <Button off={busy} onClick={act("Withdrawn", (it) => withdraw(contracts, it, { token: token.address }))}>
            Withdraw {formatAmount(credit, token)}
          </Button>
        ) : undefined}
        <Button off={busy} onClick={() => sending.run(async () => setAccount(await walletAccount()))}>
          {account ? "Read the wallet again" : "Connect a wallet"}
        </Button>
      </div>
      <p class="hint" role="status">
        {busy
          ? "Waiting for the wallet and the chain…"
          : account && credit !== undefined && `${account} has ${formatAmount(credit, token)} in credit.`}
      </p>
      {done && (
        <Notice tone="good">
          {done.text}, in transaction <code>{done.hash}</code>
        </Notice>
      )}
      <Problem text={busy ? undefined : (sending.problem ?? reading.problem)} />
    </>
  );
}
