import { REGISTRY_LIMITS } from "../chain/registry.ts";
import { TabletError } from "../errors.ts";
import { readFileWith } from "../files/io.ts";
import { saveTablet } from "../files/tablets.ts";
import { formatCount, plural } from "../format.ts";
import { parseRules } from "../rules/parse.ts";
import { buildRules } from "../workshop/rules/build.ts";
import { note, type OutputOptions, report } from "./output.ts";
import { tabletJson, tabletLines } from "./tablet-summary.ts";
import type { WorkshopOptions } from "./workshop.ts";

export interface RuleBuildOptions extends WorkshopOptions, OutputOptions {
  out: string;
  name?: string;
  lowBitFirst?: boolean;
}

/** `tablet build` for a rule file. */
export async function buildRuleFile([path, ...others]: string[], options: RuleBuildOptions): Promise<void> {
  if (others.length > 0) throw new TabletError("a rule file is built alone; give no other files");
  if (options.top ?? options.param ?? options.lowBitFirst)
    throw new TabletError("--top, --param and --low-bit-first are for Verilog, not for a rule file");
  if (/\.(hex|bin|tap)$/i.test(options.out)) {
    throw new TabletError("--out must be a JSON file, since a netlist alone does not hold its patterns");
  }
  const { file, tablet, ...review } = await readFileWith(path, async (bytes) => {
    const file = parseRules(bytes);
    return { file, ...(await buildRules(file, options)) };
  });
  if (tablet.gates.length > REGISTRY_LIMITS.gates) {
    review.warnings.push(
      `the tablet has ${plural(tablet.gates.length, "gate")}, and the registry stores at most ` +
        `${formatCount(REGISTRY_LIMITS.gates)}, so it can govern agents but not settle a job`,
    );
  }
  for (const warning of review.warnings) note(`warning: ${warning}`);
  await saveTablet(options.out, tablet);
  const [proved, examples] = [file.rules.map(({ name }) => name), file.examples.length];
  report(options, { ...tabletJson(tablet), proved, examples, ...review, out: options.out }, [
    ...tabletLines(tablet),
    `Proved ${plural(proved.length, "rule")} for sessions of any length.` +
      (examples > 0 ? ` Ran ${plural(examples, "example")}.` : ""),
    `Wrote ${options.out}.`,
  ]);
}
