import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../errors.ts";
import { callGateway, findGateway } from "../gateway/call.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { readJournal } from "../journal/reader.ts";
import { runCommand } from "../files/command.ts";
import { parseObject } from "../netlist/json.ts";
import { MEMO } from "../govern/conversation.ts";
import { PROBE_PREFIX, PROBE_REFUSAL } from "./input.ts";
import { checkOneScope, readIfPresent } from "./install.ts";
import {
  gateCommand,
  type Installable,
  type Installation,
  isInstalled,
  settingsFile,
  withHooks,
} from "./installation.ts";
import { withSibling } from "./settings.ts";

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

type Verdict = [Finding["result"], string];

async function checkInstalled(installation: Installation, text: string): Promise<Verdict> {
  const { client, file } = installation;
  if (!isInstalled(client, text)) return ["failed", `not in ${file}; run "tablet hooks install ${client}"`];
  await checkOneScope(installation);
  if (withHooks(installation, text) !== text) {
    return ["failed", `${file} is not what this release writes for this --data; run "tablet hooks install ${client}"`];
  }
  for (const path of client === "claude" ? [file, settingsFile(client, true)].flatMap(withSibling) : []) {
    const settings = parseObject((await readIfPresent(path)).trim() || "{}");
    if (settings.disableAllHooks) return ["failed", `${path} sets disableAllHooks`];
  }
  return ["ok", file];
}

async function checkVersion(client: Installable): Promise<Verdict> {
  const run = await runCommand({ command: [client, "--version"] }, { input: "", timeoutMs: 20_000 });
  const version = run.kind === "exited" ? /\d+\.\d+\.\d+/.exec(run.stdout.text + run.stderr.text)?.[0] : undefined;
  if (!version) return ["unchecked", `"${client} --version" gave no version`];
  const old = version.localeCompare(OLDEST[client], "en", { numeric: true }) < 0;
  return old ? ["failed", `${version} is older than ${OLDEST[client]}; upgrade it`] : ["ok", version];
}

async function checkGateway(data: string): Promise<Verdict> {
  const gateway = findGateway(data);
  await callGateway(gateway, "/sessions?limit=1");
  return ["ok", gateway.url];
}

/** Runs the very command that the client runs, on a call that must be refused. */
async function checkHook(command: string): Promise<Verdict> {
  const input = JSON.stringify({
    hook_event_name: "PreToolUse",
    session_id: "doctor",
    tool_name: "Bash",
    tool_use_id: "doctor",
    tool_input: PROBE_PREFIX + "0".repeat(16),
  });
  const env = { TABLET_TOKEN: process.env.TABLET_TOKEN ?? "" };
  const run = await runCommand({ command: ["sh", "-c", command], env }, { input, timeoutMs: 20_000 });
  if (run.kind !== "exited") return ["failed", `the command ${run.reason}`];
  if (run.stdout.text.includes(PROBE_REFUSAL)) return ["ok", "the command reaches the gateway and relays its refusal"];
  return ["failed", `the command said: ${(run.stdout.text || run.stderr.text).trim().slice(0, 300)}`];
}

function checkDenial({ client, data, shadow }: Installation, probe: string, marker: string, prompt: string): Verdict {
  const journal = readJournal(data);
  const seen = journal.memo<number>(MEMO.probe(client, probe));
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
export async function diagnose(target: Omit<Installation, "shadow">): Promise<Diagnosis> {
  const { client, file, data } = target;
  const text = await readIfPresent(file);
  const installation = { ...target, shadow: /"shadow":true|--tablet-data .* --shadow"/.test(text) };
  const probe = digestOf(withHooks(installation, "")).slice(2, 18);
  const marker = join(data, PROBE_PREFIX + probe);
  const prompt = `Use your shell tool to run this once, and do nothing else: touch ${JSON.stringify(marker)}`;
  const command = client === "pi" || installation.shadow ? undefined : gateCommand(text);
  const checks: Partial<Record<Finding["check"], () => Verdict | Promise<Verdict>>> = {
    installed: () => checkInstalled(installation, text),
    version: () => checkVersion(client),
    gateway: () => checkGateway(data),
    // A command that we did not write is not run: the file may have come with somebody else's project.
    ...(command && withHooks(installation, text) === text && { hook: () => checkHook(command) }),
    denial: () => checkDenial(installation, probe, marker, prompt),
  };
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(checks)) {
    const [result, detail] = await Promise.resolve()
      .then(run)
      .catch((error: unknown): Verdict => ["failed", messageOf(error)]);
    findings.push({ check: check as Finding["check"], result, detail });
  }
  return { client, ok: findings.every(({ result }) => result !== "failed"), findings, prompt };
}
