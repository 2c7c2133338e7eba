import type { Command } from "commander";
import { connect } from "../../chain/connect.ts";
import { requireDevChain } from "../../chain/dev.ts";
import { runDemo } from "../../demo/story.ts";
import { startChain } from "../../devnet/anvil.ts";
import { loadTablet } from "../../files/tablets.ts";
import { plural } from "../../format.ts";
import { nandCount } from "../../netlist/circuit.ts";
import { DEFAULT_TABLET, familyOf, ORIGINALS_PROCESSOR } from "../../netlist/known.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { TABLET_HELP, type TabletOptions, withJson, withPinCounts } from "../options.ts";
import { toJson } from "../output.ts";
import { provenance } from "../tablet-summary.ts";

function introduction(tablet: Tablet): string[] {
  const family = familyOf(tablet.hash);
  const size = `${plural(nandCount(tablet), "NAND gate")} in ${plural(tablet.netlist.length, "byte")}`;
  const lines = [`${tablet.name} holds an agent's rules as ${size}.${family ? ` It is ${provenance(tablet)}.` : ""}`];
  if (family?.bundledHash !== tablet.hash) return lines;
  const { id } = family.original;
  return [
    ...lines,
    "Fetch the original from BNB Chain with:",
    `  tablet read ${ORIGINALS_PROCESSOR}:${id} --rpc BNB_CHAIN_RPC_URL --out ${id}.json`,
  ];
}

export function register(command: Command): void {
  withJson(withPinCounts(command))
    .option("--tablet <tablet>", TABLET_HELP, DEFAULT_TABLET)
    .option("--rpc <url>", "a development chain to use (default: one of its own)")
    .action(async (options: TabletOptions & { tablet: string }) => {
      const tablet = await loadTablet(options.tablet, { ...options, rpc: options.rpc ?? process.env.TABLET_RPC });
      const own = options.rpc === undefined ? await startChain() : undefined;
      try {
        const node = await connect(own?.url ?? options.rpc);
        requireDevChain(node, "the demo");
        const say = (line: string): void => (options.json ? undefined : console.log(line));
        introduction(tablet).forEach(say);
        const result = await runDemo(node, tablet, say);
        if (options.json) console.log(toJson({ tablet: tablet.name, sha256: tablet.sha256, ...result }));
      } finally {
        await own?.stop();
      }
    });
}
