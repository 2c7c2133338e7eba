import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { checkCommand } from "cc-safety-net/api";
import { workspaceOnDisk } from "../../src/files/workspace.ts";
import { step, zeroState } from "../../src/netlist/step.ts";
import {
  classifier,
  compileRules,
  decisionOf,
  inputsOf,
  parseRules,
  STARTER_RULES,
  type ToolCall,
  type Workspace,
} from "../../src/rules/index.ts";
import { HAS_SHARED, sharedPath } from "../../test/support/shared-data.ts";
import { inScratch, type Measurement, percentile, timeCall } from "./measure.ts";

const ROUNDS = 5;
const STAND_INS = ["git status", "npm test 2>&1 | tail -20", "grep -n TODO src/*.ts", "cd docs && cat index.md"];
const CEDAR_PATTERNS = [
  ".env",
  ".ssh/",
  ".aws/",
  "push*--force",
  "push* -f",
  "--no-verify",
  "rm -rf /",
  "> /etc/",
  "rules.yaml",
  "hooks uninstall",
];

/** The whole decision under the starter rules: parse, match, and step the tablet. True if the call is refused. */
function starter(workspace: Workspace): (call: ToolCall) => boolean {
  const rules = parseRules(STARTER_RULES);
  const tablet = compileRules(rules);
  const classify = classifier(rules.events);
  let state = zeroState(tablet);
  return (call) => {
    const { newState, outputs } = step(tablet, state, inputsOf(tablet, { kind: "call", ...classify(call, workspace) }));
    state = newState;
    return decisionOf(tablet, outputs).action !== "grant";
  };
}

function cedar(): (command: string) => boolean {
  const scope = "(principal, action, resource)";
  const forbids = CEDAR_PATTERNS.map((text) => `forbid${scope} when { context.command like "*${text}*" };`);
  preparsePolicySet("starter", { staticPolicies: [`permit${scope};`, ...forbids].join("\n") });
  const [principal, action, resource] = ["Agent", "Action", "Shell"].map((type) => ({ type, id: "one" }));
  return (command) => {
    const answer = statefulIsAuthorized({
      principal,
      action,
      resource,
      context: { command },
      preparsedPolicySetId: "starter",
      entities: [],
    });
    if (answer.type !== "success") throw new Error(`Cedar failed: ${answer.errors[0].message}`);
    return answer.response.decision === "deny";
  };
}

/** Each decider's median CPU time for a command, and the share that it refuses. They take turns, so that drift is shared. */
function sideBySide(
  commands: string[],
  deciders: ((command: string) => boolean)[],
): { time: number; refused: number }[] {
  const results = deciders.map(() => ({ times: [] as number[], refused: 0 }));
  for (let round = -2; round < ROUNDS; round++) {
    for (const [i, refuses] of deciders.entries()) {
      const start = process.cpuUsage();
      results[i].refused = (100 * commands.filter((command) => refuses(command)).length) / commands.length;
      const { user, system } = process.cpuUsage(start);
      if (round >= 0) results[i].times.push((user + system) / commands.length);
    }
  }
  return results.map(({ times, refused }) => ({ time: percentile(times, 0.5), refused }));
}

async function measureAll(home: string): Promise<Measurement[]> {
  const commands = HAS_SHARED
    ? (JSON.parse(readFileSync(sharedPath("real-commands.json"), "utf8")) as string[])
    : STAND_INS;
  const root = join(home, "project");
  mkdirSync(root);
  const inMemory = starter({ root: "/home/dev/project", home: "/home/dev" });
  const onDisk = starter(workspaceOnDisk(root, home));
  const shell = (command: string): ToolCall => ({ tool: "Bash", command });
  const [ours, withDisk, safetyNet, policies] = sideBySide(commands, [
    (command) => inMemory(shell(command)),
    (command) => onDisk(shell(command)),
    (command) => checkCommand({ command, cwd: root }).kind === "deny",
    cedar(),
  ]);

  for (let file = 0; file < 10_000; file++) {
    if (file % 20 === 0) mkdirSync(join(root, `part${file / 20}`));
    writeFileSync(join(root, `part${Math.floor(file / 20)}`, `file${file}.ts`), "");
  }
  const once = async (name: string, call: ToolCall, refused: boolean): Promise<Measurement> => {
    if (onDisk(call) !== refused) throw new Error(`${name} got the wrong answer`);
    return { name, value: await timeCall(() => onDisk(call), 3), unit: "ms" };
  };
  const peer = (name: string, { time, refused }: typeof ours): Measurement => ({
    name,
    value: time,
    unit: "µs",
    beside: `refuses ${refused.toFixed(1)}%`,
  });
  return [
    { name: "a decision, in memory", value: ours.time, unit: "µs", atMost: safetyNet.time / 10 },
    { name: "a decision, with links and folders from a disk", value: withDisk.time, unit: "µs" },
    peer("cc-safety-net", safetyNet),
    peer("Cedar, ten text patterns", policies),
    {
      name: `refused, of ${commands.length} ${HAS_SHARED ? "real" : "stand-in"} commands`,
      value: ours.refused,
      unit: "%",
      atMost: 1,
    },
    await once("a search of 10,000 files", { tool: "Grep", reads: ["."] }, false),
    await once(
      "a here-document of 1 MB",
      shell(`cat > a.txt <<'EOF'\n${"Some $(text) here.\n".repeat(53_000)}EOF`),
      false,
    ),
    await once("refusing 1 MB of nested substitutions", shell("$(".repeat(500_000)), true),
  ];
}

export function bench(): Promise<Measurement[]> {
  return inScratch(async (home) => {
    // cc-safety-net takes its settings from the home folder.
    const own = process.env.HOME;
    process.env.HOME = home;
    return measureAll(home).finally(() => (process.env.HOME = own));
  });
}
