import { TabletError } from "../../errors.ts";
import { type Logic, prune } from "../../netlist/logic.ts";
import { decodeText } from "../../netlist/text.ts";
import { formatAiger, parseAiger, withoutState } from "../aiger.ts";
import type { Miter } from "../miter.ts";
import type { Answer } from "../solver.ts";
import { askYosys } from "./thread.ts";

/** An inverter costs as much as a NAND. */
export const NAND_LIBRARY = `GATE ZERO 0 Y=CONST0;
GATE ONE 0 Y=CONST1;
GATE BUF 2 Y=A; PIN * NONINV 1 999 1 0 1 0
GATE NOT 1 Y=!A; PIN * INV 1 999 1 0 1 0
GATE NAND 1 Y=!(A*B); PIN * INV 1 999 1 0 1 0
`;

/** The packaged ABC is reached through yosys, which wants a gate to hand it and the same gate back. */
const CARRIER = "module carrier(input a, b, output y); assign y = a & b; endmodule";

/** Runs ABC's commands on a circuit with no state, and gives the files that they wrote; or undefined if stopped. */
async function runAbc(
  logic: Logic,
  commands: readonly string[],
  results: string[],
  ...limit: [seconds: number, stop?: AbortSignal]
): Promise<Uint8Array[] | undefined> {
  const all = [
    "write_blif /carrier.blif; read_library /nand.genlib",
    ...commands,
    "read_blif /carrier.blif; strash; map",
  ];
  const inline = all.join(";").replaceAll("; ", ";").replaceAll(" ", ",");
  const reply = await askYosys(
    {
      script: `read_verilog carrier.v; simplemap; abc -g NAND -script +${inline}`,
      files: { "carrier.v": CARRIER, "nand.genlib": NAND_LIBRARY, "in.aig": formatAiger(logic) },
      results,
    },
    ...limit,
  );
  if (reply && !reply.results?.every(Boolean)) throw new TabletError("ABC gave up, perhaps on too large a circuit");
  return reply?.results as Uint8Array[] | undefined;
}

/** Ways to shrink a circuit and map it to NAND gates. None is best on all circuits. */
const RECIPES = [
  "&get -n; &fraig -x; &put; dc2; dch -f; amap -m; mfs2",
  "dc2; dc2; dch; amap -m -F 20; mfs2 -a; strash; dch; amap -m -F 20; mfs2 -a",
  "&get -n; &dch; &nf -R 10000; &put; mfs2 -a",
];

/** What each recipe makes of a circuit, unproved; or undefined if time runs out. */
export async function remap(logic: Logic, seconds: number): Promise<Logic[] | undefined> {
  const { nState } = logic;
  const open = withoutState(logic);
  if (open.ands.length === 0) return [logic];
  const files = await runAbc(
    open,
    RECIPES.map((recipe, i) => `read /in.aig; ${recipe}; strash; write_aiger /out${i}.aig`),
    RECIPES.map((_, i) => `out${i}.aig`),
    seconds,
  );
  return files?.map((file) => {
    const { ands, outputs } = parseAiger(file).logic;
    return { ...logic, ands, newState: outputs.slice(0, nState), outputs: outputs.slice(nState) };
  });
}

/**
 * Looks for a row on which a miter's circuits differ, with the engine of ABC's `cec`.
 * If `bounded`, it gives up after a fixed effort, which is the same on every machine.
 */
export async function abcDifference(
  { graph, differs }: Miter,
  bounded: boolean,
  ...limit: [seconds: number, stop?: AbortSignal]
): Promise<Answer> {
  const shape = { nIn: graph.nIn + graph.nState, nState: 0, nOut: 1 };
  const files = await runAbc(
    prune({ ...shape, ands: graph.ands, newState: [], outputs: [differs] }),
    ["read /in.aig", bounded ? "iprove -N 3 -M 5000" : "iprove -N 5", "write_status /status.txt"],
    ["status.txt"],
    ...limit,
  );
  const status = files ? decodeText(files[0]) : "";
  if (status.startsWith("snl_UNSAT")) return "impossible";
  const row = /^snl_SAT.*\n\s*([01]+)\s*$/.exec(status)?.[1];
  return row?.length === shape.nIn ? Uint8Array.from(row, Number) : "undecided";
}
