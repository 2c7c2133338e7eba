import type { Tablet } from "../netlist/tablet.ts";
import { namedJobPins } from "./terms.ts";

const PREFIXES = { inputs: "IN", outputs: "OUT", state: "STATE" } as const;

/** The letters and digits of a name, in runs. Nothing else of it reaches the source. */
const wordsOf = (name: string): string[] => name.match(/[A-Za-z0-9]+/g) ?? [];

/** A constant for each pin. Names that differ only in case or punctuation are told apart by their numbers. */
function pinConstants(prefix: string, names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name, pin) => {
    let constant = [prefix, ...wordsOf(name)].join("_").toUpperCase();
    while (constant === prefix || taken.has(constant)) constant += `_PIN_${pin}`;
    taken.add(constant);
    return `    uint${names.length > 256 ? 16 : 8} internal constant ${constant} = ${pin};`;
  });
}

/** The four outputs that `Tablets.EndingPins` takes, if the tablet names them. */
function endingPins(tablet: Tablet): string[] {
  const pins = namedJobPins(tablet);
  if (!pins) return [];
  const { finishPin: FINISH, abortPin: ABORT, payHighPin: PAY_HIGH, payLowPin: PAY_LOW } = pins;
  const ending = Object.entries({ FINISH, ABORT, PAY_HIGH, PAY_LOW });
  return ending.map(([name, pin]) => `    uint16 internal constant ${name} = ${pin};`);
}

/**
 * A Solidity library with a tablet's hash and the number of each pin, for use with `contracts/Tablets.sol`.
 * @example formatSolidity(await loadTablet("agents-v3")) // "... library AgentsV3Pins { ..."
 */
export function formatSolidity(tablet: Tablet): string {
  const name = wordsOf(tablet.name).map((word) => word[0].toUpperCase() + word.slice(1));
  const groups = [
    [`    bytes32 internal constant HASH = ${tablet.hash};`],
    endingPins(tablet),
    ...(["inputs", "outputs", "state"] as const).map((kind) => pinConstants(PREFIXES[kind], tablet.pins[kind])),
  ];
  return [
    "// SPDX-License-Identifier: MIT",
    "pragma solidity ^0.8.24;",
    "",
    `library ${name.join("").replace(/^(?=\d|$)/, "Tablet")}Pins {`,
    groups.flatMap((lines) => (lines.length ? [lines.join("\n")] : [])).join("\n\n"),
    "}",
  ].join("\n");
}
