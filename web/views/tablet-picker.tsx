import type { JSX } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { connect } from "../../src/chain/connect.ts";
import { readTablet } from "../../src/chain/processor.ts";
import { locate, quote, TabletError } from "../../src/errors.ts";
import { formatCount, plural } from "../../src/format.ts";
import { nandCount, parseLocation } from "../../src/netlist/circuit.ts";
import { parseTabletFile } from "../../src/netlist/file.ts";
import { familyOf } from "../../src/netlist/known.ts";
import { step, zeroState } from "../../src/netlist/step.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { layoutOf } from "../model/layout.ts";
import { checkGates, checkSize, MAX_TABLET_FILE_BYTES } from "../model/limits.ts";
import { useTask } from "./hooks.ts";
import { Button, Facts, FileButton, Form, Problem, TextField } from "./parts.tsx";

interface Props {
  tablet: Tablet;
  tablets: readonly Tablet[];
  rpc: string;
  onRpc: (rpc: string) => void;
  onChoose: (tablet: Tablet) => void;
}

/** A file may give itself any name, so a tablet that is not known by its hash shows that hash beside it. */
function titleOf({ name, hash }: Tablet): string {
  return familyOf(hash) || name.includes(hash.slice(0, 10)) ? name : `${name} (${hash.slice(0, 10)})`;
}

function pinCount(label: string, text: string): number | undefined {
  if (!/^\d*$/.test(text.trim())) throw new TabletError(`${label} must be a whole number, not ${quote(text)}`);
  return text.trim() === "" ? undefined : Number(text);
}

async function fromFile(file: File, nIn: string, nOut: string): Promise<Tablet> {
  const counts = { nIn: pinCount("Inputs", nIn), nOut: pinCount("Outputs", nOut) };
  try {
    checkSize(file, MAX_TABLET_FILE_BYTES);
    return createTablet(parseTabletFile(new Uint8Array(await file.arrayBuffer()), counts));
  } catch (error) {
    throw locate(error, file.name);
  }
}

async function fromChain(rpc: string, text: string): Promise<Tablet> {
  const location = parseLocation(text);
  if (!location)
    throw new TabletError(`${quote(text)} is not ADDRESS:ID, a processor's address and a circuit's number`);
  return readTablet(await connect(rpc.trim()), location);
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

/** Chooses among the open tablets, or opens another from a file or a chain. */
export function TabletPicker({ tablet, tablets, rpc, onRpc, onChoose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [nIn, setNIn] = useState("");
  const [nOut, setNOut] = useState("");
  const [location, setLocation] = useState("");
  const task = useTask();
  const id = useId();
  const open = (load: () => Promise<Tablet>): void =>
    task.run(async (current) => {
      const loaded = checkGates(await load());
      await prepare(loaded);
      if (!current()) return;
      onChoose(loaded);
      dialog.current?.close();
    });
  return (
    <div class="picker">
      <div class="field">
        <label for={`${id}-tablet`}>Tablet</label>
        <select
          id={`${id}-tablet`}
          value={tablet.hash}
          onChange={({ currentTarget }) => onChoose(tablets[currentTarget.selectedIndex])}
        >
          {tablets.map((it) => (
            <option key={it.hash} value={it.hash}>
              {titleOf(it)}
            </option>
          ))}
        </select>
      </div>
      <Button onClick={() => dialog.current?.showModal()}>Open another…</Button>
      <dialog ref={dialog} aria-labelledby={id}>
        <header>
          <h2 id={id}>Open a tablet</h2>
          <Button onClick={() => dialog.current?.close()}>Close</Button>
        </header>
        <h3>From a file</h3>
        <p class="hint">JSON, hex text or raw bytes. The last two need their pin counts, unless the hash is known.</p>
        <div class="row">
          <TextField label="Inputs" value={nIn} onInput={setNIn} placeholder="optional" />
          <TextField label="Outputs" value={nOut} onInput={setNOut} placeholder="optional" />
          <FileButton onFile={(file) => open(() => fromFile(file, nIn, nOut))}>Choose a tablet file</FileButton>
        </div>
        <h3>From a chain</h3>
        <p class="hint">Any TAP-02 processor. The page asks this RPC and no other host.</p>
        <Form onSubmit={() => open(() => fromChain(rpc, location))}>
          <TextField label="RPC" value={rpc} onInput={onRpc} />
          <div class="row">
            <TextField label="Address and id" value={location} onInput={setLocation} placeholder="0x…:1" />
            <button class="button">{task.busy ? "Reading…" : "Read the tablet"}</button>
          </div>
        </Form>
        <Problem text={task.problem} />
      </dialog>
    </div>
  );
}

/** What the page is evaluating: sizes, and the hashes that it worked out from the bytes. */
export function TabletFacts({ tablet }: { tablet: Tablet }): JSX.Element {
  const sizes = [
    `${formatCount(nandCount(tablet))} NAND`,
    `${formatCount(tablet.nState)} LATCH`,
    plural(tablet.netlist.length, "byte"),
  ];
  return (
    <Facts
      rows={[
        ["Netlist", `${titleOf(tablet)}: ${sizes.join(", ")}`],
        ["SHA-256", <code>{tablet.sha256}</code>],
        ["Tablet hash", <code>{tablet.hash}</code>],
      ]}
    />
  );
}
