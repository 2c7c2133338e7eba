import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startWorld } from "../support/chain.ts";
import { ROOT, scratch, start, startTablet } from "../support/cli.ts";
import { freePort, itRunsTheCommandsOf } from "../support/manual.ts";
import { describeSandboxed, EXAMPLE } from "./support.ts";

const [judgePort, modelPort] = [await freePort(), await freePort()];
const page = readFileSync(join(ROOT, "docs/hiring.md"), "utf8")
  .replaceAll("8600", judgePort)
  .replaceAll("8080", modelPort);

describeSandboxed("the guide to hiring", () => {
  const cwd = scratch();
  let world;
  const running = [];
  before(async () => {
    world = await startWorld();
    cpSync(EXAMPLE, join(cwd, "examples/csv"), { recursive: true });
    const [serve, model] = /```sh\n(.*?)\n```/s
      .exec(page)[1]
      .split("\n")
      .map((line) => line.split(" ").slice(1));
    running.push(startTablet(serve, { cwd, env: { TABLET_RPC: world.url } }), start(process.execPath, model, { cwd }));
    await Promise.all(running.map((it) => it.waitFor(/Listening on/)));
  });
  after(() => Promise.all([...running.map((it) => it.stop()), world?.stop()]));

  itRunsTheCommandsOf(page, () => ({ cwd, rpc: world.url }));
});
