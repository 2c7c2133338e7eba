import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { LOCAL_RPC } from "../../../src/chain/connect.ts";
import { rpcFor, rpcNode } from "../../browser/node.ts";
import { state, update } from "../../browser/store.ts";
import { chosenWallet, connectWallet, forgetWallet, switchChain, wallets } from "../../browser/wallet.ts";
import { chainName } from "../../model/chains.ts";
import { useTask } from "../hooks.ts";
import { Button, Form, Problem, TextField } from "../parts.tsx";

/** A button for each wallet that the browser has. */
export function ConnectButtons(): JSX.Element {
  const task = useTask();
  if (wallets.value.length === 0) {
    const why = location.protocol === "file:" ? `Most wallets need the page served by "tablet ui".` : "";
    return <p class="hint">This browser offers the page no wallet. {why}</p>;
  }
  return (
    <>
      <div class="buttons">
        {wallets.value.map((wallet) => (
          <Button key={wallet.id} onClick={() => task.run(() => connectWallet(wallet))}>
            {wallet.icon?.startsWith("data:image/") && <img src={wallet.icon} alt="" />}
            Connect {wallet.name}
          </Button>
        ))}
      </div>
      {task.busy ? <p class="hint">Waiting for your answer in the wallet.</p> : <Problem text={task.problem} />}
    </>
  );
}

/** Asks the wallet to go to a chain, which it adds if it lacks it. */
export function SwitchButton({ chain }: { chain: number }): JSX.Element {
  const task = useTask();
  return (
    <>
      <div class="buttons">
        <Button onClick={() => task.run(() => switchChain(chain, rpcFor(chain)))}>
          Switch the wallet to {chainName(chain)}
        </Button>
      </div>
      {task.busy ? <p class="hint">Waiting for your answer in the wallet.</p> : <Problem text={task.problem} />}
    </>
  );
}

/** The connected wallet, or the means to connect one. */
export function WalletField(): JSX.Element {
  const { account, chain } = state.value.wallet ?? {};
  return (
    <div class="field wallet" role="group" aria-label="Wallet">
      <span>Wallet</span>
      {account ? (
        <>
          <code>{account}</code>
          <p class="hint">
            In {chosenWallet.value?.name}
            {chain !== undefined && `, on ${chainName(chain)}`}.{" "}
            <button type="button" class="link" onClick={forgetWallet}>
              Disconnect
            </button>
          </p>
        </>
      ) : (
        <ConnectButtons />
      )}
    </div>
  );
}

/** The node that the page reads from, if it is not to use the wallet's. */
export function RpcField(): JSX.Element {
  const { rpc } = state.value;
  const [draft, setDraft] = useState<string>();
  const { value: client, problem } = rpcNode.value;
  function use(url = draft): void {
    if (url !== undefined) update((it) => ({ ...it, rpc: url.trim() }));
    setDraft(undefined);
  }
  let status = <>A node's URL. The page asks it, or the wallet, and nobody else.</>;
  if (rpc)
    status = (
      <>
        {client
          ? `Connected to ${chainName(client.chain.id)}.`
          : problem
            ? "Not connected. The node must accept requests from a browser (CORS)."
            : "Connecting…"}
      </>
    );
  else if (["127.0.0.1", "localhost", ""].includes(location.hostname)) {
    status = (
      <>
        A node's URL, or{" "}
        <button type="button" class="link" onClick={() => use(LOCAL_RPC)}>
          the local chain
        </button>
        .
      </>
    );
  }
  return (
    <Form onSubmit={use}>
      <div class="row">
        <TextField label="RPC" value={draft ?? rpc} onInput={setDraft} onLeave={use} placeholder="https://…" />
        <button class="button">Use it</button>
      </div>
      <p class="hint">{status}</p>
    </Form>
  );
}
