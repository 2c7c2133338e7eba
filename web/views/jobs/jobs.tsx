import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { nodeFor, rpcNode } from "../../browser/node.ts";
import { go, state, update } from "../../browser/store.ts";
import { parseSearch } from "../../model/address.ts";
import { chainName } from "../../model/chains.ts";
import { useTask } from "../hooks.ts";
import { Form, Notice, Problem, TextField } from "../parts.tsx";
import { Welcome } from "../welcome.tsx";
import { AccountView } from "./account-view.tsx";
import { RpcField, SwitchButton, WalletField } from "./connection.tsx";
import { JobView } from "./job-view.tsx";
import { ReadingStatus } from "./reading.tsx";

function Search(): JSX.Element {
  const [text, setText] = useState("");
  const task = useTask();
  function search(): void {
    go(parseSearch(text));
    // What is shown is named by its own card. Text left here could name something else by the time a button is pressed.
    setText("");
  }
  return (
    <Form onSubmit={() => task.run(search)}>
      <div class="row">
        <TextField label="Job link, job id or address" value={text} onInput={setText} placeholder="https://… or 0x…" />
        <button class="button primary">Open</button>
      </div>
      <Problem text={task.problem} />
    </Form>
  );
}

function OlderEscrows(): JSX.Element {
  const { escrows } = state.value;
  const [draft, setDraft] = useState<string>();
  function use(): void {
    if (draft !== undefined) update((it) => ({ ...it, escrows: draft.trim() }));
    setDraft(undefined);
  }
  return (
    <details open={escrows !== "" || undefined}>
      <summary>Jobs made with release 0.1.0</summary>
      <Form onSubmit={use}>
        <TextField
          label="Older escrows, from deployments/CHAIN_ID.json"
          value={draft ?? escrows}
          onInput={setDraft}
          onLeave={use}
          placeholder="0x…, 0x…"
        />
      </Form>
    </details>
  );
}

/** Asks for a way to reach the chain. */
function NoNode({ chain, what }: { chain: number | undefined; what: string }): JSX.Element {
  const [{ wallet }, client] = [state.value, rpcNode.value.value];
  const elsewhere = [
    client && `the RPC is for ${chainName(client.chain.id)}`,
    wallet?.chain && `the wallet is on ${chainName(wallet.chain)}`,
  ]
    .filter(Boolean)
    .join(" and ");
  return (
    <Notice tone={elsewhere ? "warn" : "info"}>
      <strong>
        {chain === undefined
          ? `To see ${what}, connect a wallet or enter an RPC.`
          : `This job is on ${chainName(chain)}${elsewhere && `, but ${elsewhere}`}. To see it, connect a wallet or enter an RPC for that chain.`}
      </strong>
      {chain !== undefined && wallet?.account && <SwitchButton chain={chain} />}
    </Notice>
  );
}

/** The job or the account that the route names. Each is a view of its own, so nothing of another stays on screen. */
function Found(): JSX.Element {
  const { route, wallet, escrows } = state.value;
  const { job } = route;
  const address = route.address ?? wallet?.account;
  const node = nodeFor(job?.chain);
  if (!node)
    return <NoNode chain={job?.chain} what={job ? "this job" : address ? "this address's jobs" : "your jobs"} />;
  const client = node.value;
  if (!client) return <ReadingStatus reading={node} />;
  if (job) return <JobView key={JSON.stringify([job, client.uid, job.escrow ?? escrows])} name={job} client={client} />;
  if (address) return <AccountView key={JSON.stringify([address, client.uid, escrows])} {...{ address, client }} />;
  return <Notice tone="info">Connect a wallet to see its jobs, or enter an address or a job above.</Notice>;
}

/** Finds jobs and credit, and acts on them through a wallet. */
export function Jobs(): JSX.Element {
  const { job } = state.value.route;
  return (
    <>
      {!(job && nodeFor(job.chain)?.value) && (
        <Welcome title={job ? "A job for an AI agent" : "Your jobs"}>
          In a <b>job</b>, a client's money waits in escrow while a worker's agent does a task. It is paid out if the
          session kept the tablet's rules, by the grade that a judge gave the work.
        </Welcome>
      )}
      <section class="card finder" aria-label="Find jobs">
        <WalletField />
        <RpcField />
        <div>
          <Search />
          <OlderEscrows />
        </div>
      </section>
      <Found />
    </>
  );
}
