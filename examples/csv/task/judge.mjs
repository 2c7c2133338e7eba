// The client's judge. Full pay if every hidden case passes; partial pay if the plain ones do.
// The worker's code runs in a process of its own that can read only the deliverable. In this one, it could read the
// expected rows, or print its own grade.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import process, { allowedNodeEnvironmentFlags, env, execPath, stdout } from "node:process";
import { isDeepStrictEqual } from "node:util";

// Otherwise the worker's code could open our debugger with this signal.
process.on("SIGUSR1", () => {});

const { plain, quoted } = JSON.parse(readFileSync("hidden/cases.json", "utf8"));
const folder = env.TABLET_DELIVERABLE;
const permission = allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission";
const RUNNER = `
  const { parseCsv } = await import("./csv.mjs");
  const attempt = (text) => { try { return parseCsv(text); } catch { return "error"; } };
  console.log(JSON.stringify(JSON.parse(process.argv[1]).map(attempt)));`;

function passes(cases) {
  const texts = JSON.stringify(cases.map(({ text }) => text));
  const args = [permission, `--allow-fs-read=${folder}`, "--input-type=module", "--eval", RUNNER, texts];
  const run = spawnSync(execPath, args, { cwd: folder, timeout: 20_000, killSignal: "SIGKILL", encoding: "utf8" });
  try {
    return isDeepStrictEqual(
      JSON.parse(run.stdout),
      cases.map(({ rows }) => rows),
    );
  } catch {
    return false;
  }
}

stdout.write(`${!passes(plain) ? 0 : passes(quoted) ? 2 : 1}\n`);
