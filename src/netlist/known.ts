import v2 from "../../tablets/agents-v2/tablet.json" with { type: "json" };
import v3 from "../../tablets/agents-v3/tablet.json" with { type: "json" };
import type { Legend } from "./legend.ts";
import type { Pins } from "./pins.ts";

/** The names of the tablets that ship with the package. */
export const BUNDLED_NAMES = ["agents-v3", "agents-v2"] as const;
export type BundledName = (typeof BUNDLED_NAMES)[number];
export const DEFAULT_TABLET: BundledName = "agents-v3";

/** The processor on BNB Smart Chain that holds both originals. */
export const ORIGINALS_PROCESSOR = "0x6Fb4089e7Cbaa9660Fd11056274Cbd8117EE5B38";

/** An original tablet and our equivalent of it. They are recognised by hash, since the chain keeps no names. */
export interface Family {
  bundled: BundledName;
  pins: Pins;
  legend: Legend;
  original: { id: number; bytes: number; sha256: string; hash: string };
  /** The tablet hash of the bundled netlist. */
  bundledHash: string;
}

export const FAMILIES: readonly Family[] = [
  {
    bundled: "agents-v3",
    pins: { inputs: v3.inputs, outputs: v3.outputs, state: v3.state },
    legend: v3.legend,
    original: {
      id: 284,
      bytes: 2157,
      sha256: "de800761487244af5d15c710489146e1ae9804a4f6c2dea0ab12aa52eebae71c",
      hash: "0x518babb6890c04891d876e770f58145a2db6600bb56df642f102e37a789d721c",
    },
    bundledHash: "0x1a2afbf98d4c7c0fbb250381afc330d18d18e5c81403c6940d1a197242ee027b",
  },
  {
    bundled: "agents-v2",
    pins: { inputs: v2.inputs, outputs: v2.outputs, state: v2.state },
    legend: v2.legend,
    original: {
      id: 283,
      bytes: 1104,
      sha256: "93d65a3634679190d9383d9f29c2dc2ea999a070c95b5800c40b157ab6a59825",
      hash: "0x25e94440cd410458466d9735633c1942f699c1a469088cfe29043e10b266628a",
    },
    bundledHash: "0xcfefa4257fa8f66779cbdfcc973885d5b27b8eec4e2354229506b6118dae076e",
  },
];

/** The family of a tablet hash, if it is an original or a bundled tablet. */
export function familyOf(hash: string): Family | undefined {
  return FAMILIES.find((family) => hash === family.original.hash || hash === family.bundledHash);
}

/** Whether two tablet hashes are the same, or an original and its proved equivalent. */
export function sameBehaviour(a: string, b: string): boolean {
  return a === b || (familyOf(a) !== undefined && familyOf(a) === familyOf(b));
}

/** What each value of `pay`, `judge` and a verdict's grade means. */
export const GRADES = ["none", "partial", "full"] as const;
