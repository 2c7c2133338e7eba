import type { Command } from "commander";
import { initRules } from "../../files/init.ts";
import { withJson } from "../options.ts";
import { type OutputOptions, report } from "../output.ts";

export function register(command: Command): void {
  withJson(command)
    .argument("[folder]", "the project's folder", ".")
    .action(async (folder: string, options: OutputOptions) => {
      const file = await initRules(folder);
      report(options, { file }, [
        `Wrote ${file}. Its rules refuse:`,
        "  reading secrets",
        "  force pushes and skipped git hooks",
        "  writing outside the project and the temporary folders",
        "  changing the rules, the hooks or the journal",
        "  repeating a call that keeps failing",
        "",
        "Next, hold an agent to them (claude, codex or pi):",
        "  tablet hooks install claude",
      ]);
    });
}
