import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { formatCount, plural } from "../../src/format.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { familyOf } from "../../src/netlist/known.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { state, update } from "../browser/store.ts";
import { SHOWCASE } from "../model/bundled.ts";
import { chooseTablet, currentSession, openTablets } from "../model/state.ts";
import { OpenDialog } from "./open-dialog.tsx";
import { Button, Card, Facts } from "./parts.tsx";

/** A file may give itself any name, so a tablet that the page does not know shows its hash beside it. */
function titleOf(tablet: Tablet): string {
  const { name, hash } = tablet;
  const plain = SHOWCASE.includes(tablet) || familyOf(hash) || name.includes(hash.slice(0, 10));
  return plain ? name : `${name} (${hash.slice(0, 10)})`;
}

/** Chooses among the open tablets, or opens another. */
export function TabletPicker(): JSX.Element {
  const tablets = openTablets(state.value);
  const [opening, setOpening] = useState(false);
  const id = useId();
  return (
    <div class="picker">
      <div class="field">
        <label for={id}>Tablet</label>
        <select
          id={id}
          value={tablets.indexOf(currentSession(state.value).tablet)}
          onChange={({ currentTarget }) => update((it) => chooseTablet(it, tablets[currentTarget.selectedIndex]))}
        >
          {tablets.map((tablet, i) => (
            <option value={i}>{titleOf(tablet)}</option>
          ))}
        </select>
      </div>
      <Button onClick={() => setOpening(true)}>Open another…</Button>
      {opening && <OpenDialog onClose={() => setOpening(false)} />}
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
    <Card title="About this tablet">
      <Facts
        rows={[
          ["Netlist", `${titleOf(tablet)}: ${sizes.join(", ")}`],
          ["Tablet hash", <code>{tablet.hash}</code>],
          ["SHA-256", <code>{tablet.sha256}</code>],
        ]}
      />
    </Card>
  );
}
