import type { Command } from "commander";
import { saveTablet } from "../../files/tablets.ts";
import { formatCount } from "../../format.ts";
import { buildTablet } from "../../workshop/build.ts";
import { readSources } from "../../workshop/verilog/sources.ts";
import type { RuleBuildOptions } from "../build-rules.ts";
import { withJson } from "../options.ts";
import { note, report } from "../output.ts";
import { tabletJson, tabletLines } from "../tablet-summary.ts";
import { protectSources } from "../protect.ts";
import { withDesign, withTimeout } from "../workshop.ts";

export function register(command: Command): void {
  withJson(withTimeout(withDesign(command)))
    .argument("<files...>", "a rule file (.yaml), Verilog or SystemVerilog files, or one BLIF or AIGER file")
    .requiredOption("--out <file>", "the tablet file to write")
    .option("--name <name>", "the tablet's name (default: the top module's)")
    .option("--low-bit-first", "number each port and register from its low bit, as TapeOut's other compilers do")
    .action(async (files: string[], options: RuleBuildOptions) => {
      if (files.some((file) => /\.(ya?ml|json)$/i.test(file))) {
        return (await import("../build-rules.ts")).buildRuleFile(files, options);
      }
      const sources = await readSources(files);
      protectSources(
        options.out,
        sources.map(({ name }) => name),
      );
      const { tablet, lowerings, warnings } = await buildTablet(sources, { ...options, parameters: options.param });
      for (const warning of warnings) note(`warning: ${warning}`);
      await saveTablet(options.out, tablet);
      report(options, { ...tabletJson(tablet), lowerings, warnings, out: options.out }, [
        ...tabletLines(tablet),
        `Proved equal to the design gate for gate, which has ${formatCount(lowerings.structural)} NAND.`,
        `Wrote ${options.out}. Next: tablet check to prove its properties, tablet optimize to shrink it.`,
      ]);
    });
}
