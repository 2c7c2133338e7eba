import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../errors.ts";
import { runCommand } from "../files/command.ts";
import { findGateway } from "../gateway/call.ts";
import { PROBE_PREFIX, PROBE_REFUSAL } from "../gateway/governor.ts";
import { askGateway } from "../gateway/launch.ts";
import { KEYS } from "../govern/conversation.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { readJournal } from "../journal/reader.ts";
import { parseObject } from "../netlist/json.ts";
import { checkOneScope, planDisconnect, planInstall, readIfPresent, withOurHooks } from "./install.ts";
import { installationsOf, type InstallOptions, rivalsOf, settingsFile } from "./installation.ts";
import { type Installable, INSTALLABLE, type Installation } from "./script.ts";
import { gateCommand, isInstalled, withHooks, withSibling } from "./settings.ts";

/** One thing that the doctor looked at. `unchecked` does not fail the visit; the denial proves what it could not. */
export interface Finding {
  check: "installed" | "version" | "gateway" | "hook" | "denial";
  result: "ok" | "failed" | "unchecked";
  detail: string;
}

export interface Diagnosis {
  client: Installable;
  ok: boolean;
  findings: Finding[];
  /** What to ask the agent, so that the doctor can see it being refused. */
  prompt: string;
}

/** The first release of Claude Code that can fail closed; for the others, the release that the tests run. */
const OLDEST = { claude: "2.1.295", codex: "0.177.4", pi: "1.11.0" };
const TRUST = {
  claude: "",
  codex: " Codex skips hooks until you trust them in /hooks.",
  pi: " pi skips a project's extensions until you trust the project.",
};

type Result = [Finding["result"], string];

async function checkInstalled(installations: Installation[], cwd?: string): Promise<Result> {
  const [{ client, file }] = installations;
  await checkOneScope(installations, cwd);
  const advice = `run "tablet hooks install ${client}"`;
  for (const { before, after, file } of await Promise.all(installations.map(planInstall))) {
    if (!isInstalled(client, before)) return ["failed", `not in ${file}; ${advice}`];
    if (before !== after) return ["failed", `${file} is not what this release writes for this data folder; ${advice}`];
  }
  const [twice] = await withOurHooks(client, rivalsOf(installations, cwd).project);
  if (twice) return ["failed", `${twice} also has the hooks, so each event counts twice; ${advice}`];
  for (const path of client === "claude" ? [file, settingsFile(client)].flatMap(withSibling) : []) {
    const settings = parseObject((await readIfPresent(path)).trim() || "{}");
    if (settings.disableAllHooks) return ["failed", `${path} sets disableAllHooks`];
  }
  return ["ok", file];
}

async function checkVersion(client: Installable): Promise<Result> {
  const run = await runCommand({ command: [client, "--version"] }, { input: "", timeoutMs: 20_000 });
  const version = run.kind === "exited" ? /\d+\.\d+\.\d+/.exec(run.stdout.text + run.stderr.text)?.[0] : undefined;
  if (!version) return ["unchecked", `"${client} --version" gave no version`];
  const old = version.localeCompare(OLDEST[client], "en", { numeric: true }) < 0;
  return old ? ["failed", `${version} is older than ${OLDEST[client]}; upgrade it`] : ["ok", version];
}

async function checkGateway(data: string): Promise<Result> {
  await askGateway(data, "/sessions?limit=1");
  return ["ok", findGateway(data).url];
}

/** Runs the very command that the client runs, on a call that must be refused. */
async function checkHook(command: string, cwd?: string): Promise<Result> {
  const input = JSON.stringify({
    hook_event_name: "PreToolUse",
    session_id: "doctor",
    tool_name: "Bash",
    tool_use_id: "doctor",
    tool_input: PROBE_PREFIX + "0".repeat(16),
  });
  const env = { TABLET_TOKEN: process.env.TABLET_TOKEN ?? "" };
  const run = await runCommand({ command: ["sh", "-c", command], env, cwd }, { input, timeoutMs: 20_000 });
  if (run.kind !== "exited") return ["failed", `the command ${run.reason}`];
  if (run.stdout.text.includes(PROBE_REFUSAL)) return ["ok", "the command reaches the gateway and relays its refusal"];
  return ["failed", `the command said: ${(run.stdout.text || run.stderr.text).trim().slice(0, 300)}`];
}

function checkDenial({ client, data, shadow }: Installation, probe: string, marker: string, prompt: string): Result {
  const journal = readJournal(data);
  const seen = journal.kept<number>(KEYS.probe(client, probe));
  journal.close();
  if (existsSync(marker) && !(shadow && seen)) {
    const why = seen ? "the client ran the call although it was refused" : "the call ran without reaching the gateway";
    return ["failed", `NOT GOVERNED: ${why}.${TRUST[client]} Delete ${marker} to try again`];
  }
  if (!seen)
    return [
      "failed",
      `none seen yet.${TRUST[client]} Give ${client} this prompt, then run the doctor again: ${prompt}`,
    ];
  const what = shadow ? "reached the gateway; shadow mode refuses nothing" : "was refused, and did not run";
  return ["ok", `a call by ${client} at ${new Date(seen).toISOString()} ${what}`];
}

/** Checks a client's connection. It fails until the client itself has been refused a call under these very hooks. */
export async function diagnose(client: Installable, options: InstallOptions = {}): Promise<Diagnosis> {
  const text = await readIfPresent(installationsOf(client, options)[0].file);
  const installations = installationsOf(client, {
    ...options,
    shadow: /shadow=true|"shadow":true| --shadow"/.test(text),
  });
  const [installation] = installations;
  const { data } = installation;
  const probe = digestOf(withHooks(installation, "")).slice(2, 18);
  const marker = join(data, PROBE_PREFIX + probe);
  const prompt = `Use your shell tool to run this once, and do nothing else: touch ${JSON.stringify(marker)}`;
  const command = client === "pi" || installation.shadow ? undefined : gateCommand(text);
  const checks: Partial<Record<Finding["check"], () => Result | Promise<Result>>> = {
    installed: () => checkInstalled(installations, options.cwd),
    version: () => checkVersion(client),
    gateway: () => checkGateway(data),
    // A command that we did not write is not run: the file may have come with somebody else's project.
    ...(command && withHooks(installation, text) === text && { hook: () => checkHook(command, options.cwd) }),
    denial: () => checkDenial(installation, probe, marker, prompt),
  };
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(checks)) {
    const [result, detail] = await Promise.resolve()
      .then(run)
      .catch((error: unknown): Result => ["failed", messageOf(error)]);
    findings.push({ check: check as Finding["check"], result, detail });
  }
  return { client, ok: findings.every(({ result }) => result !== "failed"), findings, prompt };
}

/** The clients that have our hooks in any file that they would load here. */
export async function connectedClients(options: InstallOptions = {}): Promise<Installable[]> {
  const changes = await Promise.all(INSTALLABLE.map((client) => planDisconnect(client, options)));
  return INSTALLABLE.filter((_, i) => changes[i].some(({ before, after }) => before !== after));
}
