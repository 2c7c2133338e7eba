import { expect } from "chai";
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { TabletError } from "../../src/errors.ts";
import { bundledFile } from "../../src/files/tablets.ts";
import { byteLength, fitVector, getBit } from "../../src/netlist/bits.ts";
import { toLogic } from "../../src/netlist/logic.ts";
import { decodeFields, encodeFields } from "../../src/netlist/pins.ts";
import { buildTablet } from "../../src/workshop/build.ts";
import { Graph, variable } from "../../src/workshop/graph.ts";
import { layOut, toTablet } from "../../src/workshop/layout.ts";
import { referenceStep } from "../support/circuits.ts";

export const bundledSource = (name) => fileURLToPath(bundledFile(name, "tablet.v"));

export const build = (text, options) => buildTablet([{ name: "design.v", text }], options);

/** The message of the expected error with which `work` fails. */
export async function refusal(work) {
  const error = await Promise.resolve()
    .then(work)
    .then(
      () => expect.fail("it was accepted"),
      (thrown) => thrown,
    );
  expect(error, error.stack).to.be.instanceOf(TabletError);
  return error.message;
}

/** One tick by field name, through the plain reference loop. */
export function tick(tablet, state, inputs) {
  const { pins } = tablet;
  const result = referenceStep(tablet, encodeFields(pins.state, state), encodeFields(pins.inputs, inputs));
  return { next: decodeFields(pins.state, result.newState), outputs: decodeFields(pins.outputs, result.outputs) };
}

/** Every vector of up to 24 bits. */
export const allVectors = (bits) =>
  Array.from({ length: 2 ** bits }, (_, n) =>
    fitVector(Uint8Array.of(n, n >> 8, n >> 16).subarray(0, byteLength(bits)), bits),
  );

export const differOn = (a, b, { state, inputs }) =>
  JSON.stringify(referenceStep(a, state, inputs)) !== JSON.stringify(referenceStep(b, state, inputs));

/** Equivalence by brute force, sharing no code with the workshop. */
export function agreeEverywhere(a, b) {
  const inputs = allVectors(a.nIn);
  return allVectors(a.nState).every((state) => inputs.every((each) => !differOn(a, b, { state, inputs: each })));
}

/** A copy of a tablet, without pin names, in which one result is inverted on exactly one row. */
export function plantFault(tablet, { state, inputs }, kind, pin) {
  const graph = new Graph(tablet);
  const results = graph.add(toLogic(tablet));
  const bit = (i) => (i < tablet.nIn ? getBit(inputs, i) : getBit(state, i - tablet.nIn));
  const misses = Array.from({ length: tablet.nIn + tablet.nState }, (_, i) => variable(i) ^ bit(i));
  results[kind][pin] = graph.xor(results[kind][pin], graph.any(misses) ^ 1);
  return toTablet(layOut(graph.toLogic(results)));
}

/** A suite that needs a program. Without it, the suite is skipped, except under CI, where its tests fail. */
export function describeWith(program, title, body) {
  if (process.env.CI || !spawnSync(program, ["-V"]).error) return describe(title, body);
  return describe.skip(`${title} (skipped: ${program} is not installed)`, body);
}
