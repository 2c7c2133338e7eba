import { once } from "node:events";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { expect } from "chai";
import { CLI, start } from "./cli.ts";

const partsOf = (lines) => lines.flatMap((line) => line.split("...")).map((part) => part.trim());
const literally = (text) => new RegExp(text.replace(/[^\w\s]/g, "\\$&"));

/**
 * One test for each command in the `console` blocks of a page, in order. The lines under a command must be in its
 * standard output, where `...` stands for anything; with `notes`, they may be on standard error too. A command that
 * ends in `&` runs until the page is done. `place()` gives the folder and the node to run them against.
 */
export function itRunsTheCommandsOf(page, place, { notes = false } = {}) {
  const steps = [...page.matchAll(/```console\n(.*?)```/gs)].flatMap(([, block]) => block.split(/^\$ /m).slice(1));
  const running = [];
  after(() => Promise.all(running.map((each) => each.stop())));
  for (const [command, ...shown] of steps.map((text) =>
    text
      .replace(/\\\n */g, "")
      .trim()
      .split("\n"),
  )) {
    it(command.slice(0, 80), async () => {
      const { cwd, rpc } = place();
      const env = { TABLET_RPC: rpc, CLI, PATH: `${dirname(process.execPath)}:${process.env.PATH}` };
      if (command.endsWith(" &")) {
        const script = `exec ${command.slice(0, -2).replace(/^tablet/, 'node "$CLI"')}`;
        running.push(start("sh", ["-c", script], { cwd, env }));
        for (const part of partsOf(shown)) await running.at(-1).waitFor(literally(part));
        return;
      }
      const script = `tablet() { node "$CLI" "$@"; }; ${command}`;
      const { status, stdout, stderr } = await start("sh", ["-c", script], { cwd, env }).done;
      expect(status, stderr).to.equal(0);
      for (const part of partsOf(shown)) expect(notes ? stderr + stdout : stdout).to.contain(part);
    });
  }
  return steps;
}

/** A port for a page's server, in place of the one that the page names. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
