import { dirname } from "node:path";
import { expect } from "chai";
import { CLI, start } from "./cli.ts";

/**
 * One test for each command in the `console` blocks of a page, in order. The lines under a command must be in its
 * output, where `...` stands for anything. `place()` gives the folder and the node to run them against.
 */
export function itRunsTheCommandsOf(page, place) {
  const steps = [...page.matchAll(/```console\n(.*?)```/gs)].flatMap(([, block]) => block.split(/^\$ /m).slice(1));
  for (const [command, ...shown] of steps.map((text) => text.trim().split("\n"))) {
    it(command.slice(0, 80), async () => {
      const { cwd, rpc } = place();
      const env = { TABLET_RPC: rpc, CLI, PATH: `${dirname(process.execPath)}:${process.env.PATH}` };
      const script = `tablet() { node "$CLI" "$@"; }; ${command}`;
      const { status, stdout, stderr } = await start("sh", ["-c", script], { cwd, env }).done;
      expect(status, stderr).to.equal(0);
      for (const part of shown.flatMap((line) => line.split("..."))) expect(stdout).to.contain(part.trim());
    });
  }
  return steps;
}
