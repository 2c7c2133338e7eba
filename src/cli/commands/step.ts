import type { Command } from "commander";
import { stepDifference } from "../../chain/compare.ts";
import { RefusedError, within } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { fitVector, parseHex, toHex } from "../../netlist/bits.ts";
import { activeFields, describeBits, parseBits } from "../../netlist/pins.ts";
import { step, type StepResult } from "../../netlist/step.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { type ContractOptions, TABLET_HELP, type TabletOptions, withContracts, withTabletOptions } from "../options.ts";
import { note, report, table } from "../output.ts";

interface Options extends TabletOptions, ContractOptions {
  state: string;
  inputs: string;
  onChain?: boolean;
}

/** TAP-02's `step` reads hex of any length, so this command does too, and says what it made of it. */
function readBits(flag: string, names: readonly string[], text: string): Uint8Array {
  const lenient = (hex: string, bits: number): Uint8Array => {
    const given = parseHex(hex);
    const read = toHex(fitVector(given, bits));
    if (read !== toHex(given)) note(`note: the tablet has ${bits} bits for ${flag}, so it reads this as ${read}`);
    return given;
  };
  return within(flag, () => parseBits(names, text, lenient));
}

async function onChain(
  spec: string,
  tablet: Tablet,
  options: Options,
  ...vectors: [Uint8Array, Uint8Array]
): Promise<StepResult> {
  const [{ stepOnChain }, { findOnChain }] = await Promise.all([
    import("../../chain/processor.ts"),
    import("../../files/locate.ts"),
  ]);
  const { client, location } = await findOnChain({ name: tablet.name, spec, hashes: [tablet.hash] }, options);
  return stepOnChain(client, location, ...vectors);
}

export function register(command: Command): void {
  withContracts(withTabletOptions(command))
    .argument("<tablet>", TABLET_HELP)
    .requiredOption("--inputs <bits>", "hex, or names: model_done,judge=2")
    .option("--state <bits>", "hex, or names: phase=1,retries=3", "none")
    .option("--on-chain", "have the chain evaluate it, and compare")
    .action(async (spec: string, options: Options) => {
      const tablet = await loadTablet(spec, options);
      const { pins } = tablet;
      const state = readBits("--state", pins.state, options.state);
      const inputs = readBits("--inputs", pins.inputs, options.inputs);
      const result = step(tablet, state, inputs);
      const remote = options.onChain ? await onChain(spec, tablet, options, state, inputs) : result;
      const difference = stepDifference(tablet, result, remote);
      if (difference) throw new RefusedError(`the tick ${difference}`);
      const { newState, outputs } = result;
      const row = (label: string, names: readonly string[], vector: Uint8Array): string[] => [
        label,
        toHex(fitVector(vector, names.length)),
        describeBits(names, vector),
      ];
      report(
        options,
        { newState: toHex(newState), outputs: toHex(outputs), actions: activeFields(pins.outputs, outputs) },
        [
          ...table([
            row("state", pins.state, state),
            row("inputs", pins.inputs, inputs),
            row("outputs", pins.outputs, outputs),
            row("new state", pins.state, newState),
          ]),
          ...(options.onChain ? ["The chain gives the same answer."] : []),
        ],
      );
    });
}
