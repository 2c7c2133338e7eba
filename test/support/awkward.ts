import { encodeRecords } from "../../src/netlist/records.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { randomTablet } from "./circuits.ts";

/** A tablet whose gate `i` is `gateAt(i)`. */
export const patternTablet = (nIn, nOut, count, gateAt) =>
  createTablet({ nIn, nOut, netlist: encodeRecords(Array.from({ length: count }, (_, i) => gateAt(i))) });

const nand = (a, b) => ({ op: "nand", a, b });
const latch = (d) => ({ op: "latch", d });

/** The kinds of netlist that trip evaluators up, each as a function of a seeded source. */
export const AWKWARD_TABLETS = {
  "no inputs": (random) => randomTablet(random, { nIn: 0, nOut: 5, nState: 9, nand: 60 }),
  "no state": (random) => randomTablet(random, { nIn: 9, nOut: 9, nState: 0, nand: 80 }),
  "LATCH records anywhere, outputs among them": (random) =>
    randomTablet(random, { nIn: 5, nOut: 30, nState: 40, nand: 40 }),
  "LATCH feeding LATCH": () => patternTablet(1, 12, 12, (i) => latch(i % 2 ? 2 + i : 14 - i)),
  "constants as operands, results and state": (random) =>
    patternTablet(2, 24, 24, (i) => (i % 6 ? nand(random(4 + i), random(2)) : latch(random(3)))),
  "one signal in many results": () =>
    patternTablet(2, 9, 10, (i) => (i === 0 ? nand(2, 3) : i < 5 ? latch(4) : nand(3 + i, 3 + i))),
  "mostly dead gates": (random) => randomTablet(random, { nIn: 16, nOut: 1, nState: 1, nand: 500 }),
  "a chain 1,500 gates deep": () => patternTablet(7, 1, 1500, (i) => nand(8 + i, 2 + (i % 7))),
  "exactly 256 pins of each kind": (random) => randomTablet(random, { nIn: 256, nOut: 256, nState: 256, nand: 300 }),
  "more than 256 pins": (random) => randomTablet(random, { nIn: 300, nOut: 257, nState: 270, nand: 400 }),
  "more than 512 pins": (random) => randomTablet(random, { nIn: 769, nOut: 520, nState: 513, nand: 600 }),
  "4,000 gates": (random) => randomTablet(random, { nIn: 64, nOut: 64, nState: 100, nand: 3900, reach: 50 }),
};

/** The tablets that cost the most to store and to evaluate. */
export const LARGEST_TABLETS = {
  "8,192 outputs of 8,192 inputs": () => patternTablet(8192, 8192, 8192, (i) => nand(2 + i, 2 + ((i + 99) % 8192))),
  "8,192 LATCH records that are all outputs": () => patternTablet(8192, 8192, 8192, (i) => latch(2 + i)),
  "half LATCH records and half gates, all outputs": () =>
    patternTablet(8192, 8192, 8192, (i) => (i < 4096 ? nand(2 + 2 * i, 3 + 2 * i) : latch(8194 + i - 4096))),
  // Each gate is read twice, the second time as late as can be, so none is inlined and few slots are reused.
  "8,192 gates that all need a slot": () =>
    patternTablet(40, 4, 8192, (i) => nand(41 + i, i < 4096 ? 2 + (i % 40) : 42 + i - 4096)),
  "a full program among 7,500 gates that nothing reads": () =>
    patternTablet(8192, 4, 8192, (i) => (i < 7500 ? nand(2 + i, 3 + i) : nand(8193 + i, 2 + i))),
};
