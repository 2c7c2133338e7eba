import type { JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { connect } from "../../src/chain/connect.ts";
import { readTablet } from "../../src/chain/processor.ts";
import { quote, TabletError } from "../../src/errors.ts";
import { parseLocation } from "../../src/netlist/circuit.ts";
import { step, zeroState } from "../../src/netlist/step.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { nodeFor, PATIENCE } from "../browser/node.ts";
import { state, update } from "../browser/store.ts";
import { type Opened, openFile, showOpened } from "../model/files.ts";
import { layoutOf } from "../model/layout.ts";
import { checkTablet } from "../model/limits.ts";
import { useTask } from "./hooks.ts";
import { Button, FileButton, Form, Problem, TextField } from "./parts.tsx";

function pinCount(label: string, text: string): number | undefined {
  if (!/^\d*$/.test(text.trim())) throw new TabletError(`${label} must be a whole number, not ${quote(text)}`);
  return text.trim() === "" ? undefined : Number(text);
}

async function fromChain(rpc: string, text: string): Promise<Opened> {
  const location = parseLocation(text);
  if (!location) {
    throw new TabletError(`${quote(text)} is not ADDRESS:ID, a processor's address and a circuit's number`);
  }
  const client = rpc ? await connect(rpc, PATIENCE) : nodeFor()?.value;
  if (!client) throw new TabletError("enter an RPC, or connect a wallet under Jobs");
  return { kind: "tablet", tablet: checkTablet(await readTablet(client, location)) };
}

/** Compiles and lays out a tablet ahead of its first drawing, with a turn for the browser in between. */
async function prepare(tablet: Tablet): Promise<void> {
  const turn = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));
  await turn();
  step(tablet, zeroState(tablet), new Uint8Array());
  await turn();
  layoutOf(tablet);
  await turn();
}

/** Opens a tablet from a file or a chain. It exists only while it is open, so it starts fresh and closing cancels it. */
export function OpenDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [nIn, setNIn] = useState("");
  const [nOut, setNOut] = useState("");
  const [rpc, setRpc] = useState(state.peek().rpc);
  const [location, setLocation] = useState("");
  const task = useTask();
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const open = (load: () => Promise<Opened>, change = {}): void =>
    task.run(async (current) => {
      const opened = await load();
      if (opened.kind === "tablet") await prepare(opened.tablet);
      if (!current() || !dialog.current?.open) return;
      dialog.current.close();
      update((it) => showOpened({ ...it, ...change }, opened));
    });
  const fromFile = (file: File): void =>
    open(() => openFile(file, { nIn: pinCount("Inputs", nIn), nOut: pinCount("Outputs", nOut) }));
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <header>
        <h2 id={id}>Open a tablet</h2>
        <Button onClick={() => dialog.current?.close()}>Close</Button>
      </header>
      <h3>From a file</h3>
      <p class="hint">
        A rule file or a tablet file; you can also drop one on the page. A netlist's bare bytes need their pin counts.
      </p>
      <div class="row">
        <FileButton onFile={fromFile} primary>
          Choose a tablet file
        </FileButton>
        <div class="row counts">
          <TextField label="Inputs" value={nIn} onInput={setNIn} placeholder="optional" />
          <TextField label="Outputs" value={nOut} onInput={setNOut} placeholder="optional" />
        </div>
      </div>
      <h3>From a chain</h3>
      <p class="hint">Any TAP-02 processor. The page asks this RPC, or else your wallet, and nobody else.</p>
      <Form onSubmit={() => open(() => fromChain(rpc.trim(), location), { rpc: rpc.trim() })}>
        <TextField label="RPC" value={rpc} onInput={setRpc} placeholder="https://…" />
        <div class="row">
          <TextField label="Address and id" value={location} onInput={setLocation} placeholder="0x…:1" />
          <button class="button">Read the tablet</button>
        </div>
      </Form>
      {task.busy ? <progress aria-label="Reading" /> : <Problem text={task.problem} />}
    </dialog>
  );
}
