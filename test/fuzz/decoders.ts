// Feeds one decoder damaged and outsized files. As a program, so that its memory can be capped.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { keccak256 } from "viem";
import { claude } from "../../src/adapters/claude.ts";
import { hookInput } from "../../src/adapters/hook-client.ts";
import { withHooks, withoutHooks } from "../../src/adapters/settings.ts";
import { encodeDescription, withDescription } from "../../src/chain/description.ts";
import { parseVerdict } from "../../src/chain/verdict-file.ts";
import { TabletError } from "../../src/errors.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { tabletChooser } from "../../src/files/traces.ts";
import { readCall } from "../../src/govern/arguments.ts";
import { agentEvent } from "../../src/govern/events.ts";
import { parseRequest } from "../../src/journal/records.ts";
import { readHashChain } from "../../src/journal/trace-chain.ts";
import { unpackArchive } from "../../src/judge/archive.ts";
import { readManifest } from "../../src/judge/manifest.ts";
import { formatTabletFile, parseTabletFile } from "../../src/netlist/file.ts";
import { parseObject } from "../../src/netlist/json.ts";
import { toLogic } from "../../src/netlist/logic.ts";
import { parsePinFile } from "../../src/netlist/pin-file.ts";
import { step } from "../../src/netlist/step.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { decodeText } from "../../src/netlist/text.ts";
import { classifier } from "../../src/rules/classify.ts";
import { compileRules } from "../../src/rules/compile.ts";
import { inputsOf } from "../../src/rules/moments.ts";
import { openTablet } from "../../src/rules/open.ts";
import { parseRules } from "../../src/rules/parse.ts";
import { STARTER_RULES } from "../../src/rules/starter.ts";
import { parseTask } from "../../src/task/task.ts";
import { formatTraceFile, parseTraceFile } from "../../src/trace/file.ts";
import { recordObservations } from "../../src/trace/observations.ts";
import { decodePages, packPages } from "../../src/trace/pages.ts";
import { recordTrace } from "../../src/trace/trace.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { formatAiger, parseAiger, withoutState } from "../../src/workshop/aiger.ts";
import { prepareBlif } from "../../src/workshop/verilog/blif.ts";
import { seeded } from "../support/circuits.ts";
import { longestSession } from "../support/sessions.ts";

const v3 = bundledTablet("agents-v3");
const sample = (path) => readFileSync(join(import.meta.dirname, "../..", path));
const json = (bytes) => parseObject(decodeText(bytes));
const stepOnce = (bytes, counts) => step(createTablet(parseTabletFile(bytes, counts)), bytes, bytes);

const classify = classifier(parseRules(STARTER_RULES).events);
const workspace = { root: "/home/dev/project", home: "/home/dev" };
const COMMAND = `f() { git -C "$1" push -u "\${2:-origin}"; }; d=$(mktemp -d) && cd ~/x || exit 1
for a in {a,b}*.ts; do sed -i s/a/b/ "\${a%.ts}" 2>&1 | tee -a $d/log; done; find . -name '*.o' -exec cp {} .. \\;
curl -d @a https://a.test/x?y | xargs -I{} sudo sh -c 'tar cf - {}' && bash <<E\nnpx jest; f $((1+2)) <(ls)\nE`;

const described = createTablet({ ...compileRules(parseRules(STARTER_RULES)), rules: undefined });

const team = compileRules(parseRules(sample("examples/rules.yaml")));

const HIRED = "test/released/0.2.0/judge/archives/0x318dd0aa152f81c3d2294a20f5043e5e346295160b851570c6c1c8bc699c20b5";
function asFile(bytes, read) {
  const folder = mkdtempSync(join(tmpdir(), "fuzz-"));
  writeFileSync(join(folder, "file"), bytes);
  return read(join(folder, "file")).finally(() => rmSync(folder, { recursive: true }));
}

export const DECODERS = {
  description: [encodeDescription(described), (bytes) => withDescription(described, bytes)],
  "short pages": [packPages(longestSession(v3), "claim"), (bytes) => decodePages(v3, 2041, bytes)],
  "shell command": [
    Buffer.from(COMMAND),
    (bytes) => {
      const { unclear } = classify({ tool: "Bash", command: Buffer.from(bytes).toString() }, workspace);
      if (unclear) throw new TabletError(unclear);
    },
  ],
  "tablet JSON": ["test/released/0.1.0/tablet.json", stepOnce],
  "rule file": ["examples/rules.yaml", (bytes) => compileRules(parseRules(bytes))],
  "tablet with rules": [
    Buffer.from(formatTabletFile(compileRules(parseRules(sample("examples/rules.yaml"))))),
    openTablet,
  ],
  "raw netlist": [v3.netlist, (bytes) => stepOnce(bytes, v3)],
  tapnet: [Buffer.concat([Buffer.from("TAPNET\x01\0\0\0\0\x10\0\0\0\x11"), v3.netlist]), stepOnce],
  "pin file": [
    Buffer.from('{"nIn":2,"inputs":[{"name":"a","lsb":0,"width":2}],"outputs":[{"name":"y","offset":0,"width":1}]}'),
    (bytes) => stepOnce(Buffer.from("00000002000003"), { pinFile: parsePinFile(json(bytes)) }),
  ],
  legend: ["tablets/agents-v3/tablet.json", stepOnce],
  AIGER: [formatAiger(withoutState(toLogic(v3))), parseAiger],
  BLIF: [
    Buffer.from(
      ".model m\n.inputs a b\n.outputs y\n.latch d y re b 1\n.names a y d\n1- 1\n.subckt $_NOT_ A=a Y=n\n.end\n",
    ),
    (bytes) => prepareBlif({ name: "m.blif", text: decodeText(bytes) }),
  ],
  trace: [
    "test/released/0.1.0/trace.jsonl",
    async (bytes) => {
      const file = await parseTraceFile([bytes], tabletChooser());
      await readHashChain([bytes], { ...file, ...verifyTrace(file.tablet, file.trace) });
    },
  ],
  "trace with rules": [
    Buffer.from(formatTraceFile(team, recordTrace(team, [inputsOf(team, { kind: "call", events: ["push"] })]))),
    (bytes) => parseTraceFile([bytes], tabletChooser()),
  ],
  "hook input": [
    Buffer.from(
      '{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/a","tool_name":"mcp__fs__move_file","tool_use_id":"c",' +
        '"tool_input":{"command":"rm x","args":["y"],"paths":["~/a"],"source":"b","destination":"c","url":"https://h","cwd":"d"}}',
    ),
    (bytes) => {
      const event = {
        ...claude.hooks.PreToolUse(parseRequest(hookInput, json(bytes))),
        client: "claude",
        conversation: "s",
      };
      const { tool, input } = parseRequest(agentEvent, event);
      classify(readCall(tool, input, "/a"), workspace);
    },
  ],
  "client settings": [
    Buffer.from(
      '{"model":"x","hooks":{"Stop":[{"matcher":"*","hooks":[{"type":"command","command":"a # agent-tablet"}]}],"Other":[]}}',
    ),
    (bytes) => withoutHooks("claude", withHooks({ client: "claude", file: "/a", data: "/b" }, decodeText(bytes))),
  ],
  observations: ["examples/sessions/partial.txt", (bytes) => Array.fromAsync(recordObservations(v3, [bytes]))],
  "page link": [
    Buffer.from(
      `#v=1&tablet=a&rules={"format":"agent-tablet/rules","version":1,"events":{"a":{"runs":"rm"}},"rules":{"b":{"deny":"a"}}}` +
        `&ticks=04*2&calls={"1":{"kind":"runs","text":"rm","outcome":"ok"}}&at=1&inputs=0x04`,
    ),
    async (bytes) => (await import("../../web/model/link.ts")).parseLink(Buffer.from(bytes).toString()),
  ],
  manifest: [
    `${HIRED}/manifest.json`,
    (bytes) => asFile(bytes, (path) => readManifest(path, { brief: keccak256(bytes), tablet: v3.hash })),
  ],
  archive: [`${HIRED}/work.tar`, (bytes) => asFile(bytes, (path) => unpackArchive(path, `${path}.out`))],
  verdict: ["test/released/0.1.0/verdict.json", (bytes) => parseVerdict(json(bytes))],
  task: ["examples/primes/task.json", (bytes) => parseTask(json(bytes), "/")],
};

const SMALL = [
  "null",
  "true",
  "-1",
  "0",
  "1e99",
  "1.5",
  "65536",
  '""',
  '"__proto__"',
  "[]",
  "{}",
  "[null]",
  '{"toString":0}',
  '"\\u0000"',
];
const HUGE = [
  `${"[".repeat(1e5)}${"]".repeat(1e5)}`,
  `"${"0".repeat(5e5)}"`,
  `"${" ".repeat(5e5)}x"`,
  "9".repeat(1e5),
  `[${"0,".repeat(2e5)}0]`,
];

function damage(random, bytes) {
  const at = random(bytes.length);
  const splice = (from, length, insert) =>
    Buffer.concat([bytes.subarray(0, from), Buffer.from(insert), bytes.subarray(from + length)]);
  const values = [
    ...Buffer.from(bytes)
      .toString("latin1")
      .matchAll(/(?<=": ?|\w: )("[^"]*"|\d+|\[[^\]]*\])/g),
  ];
  const value = values[random(values.length)] ?? { index: at, 0: "" };
  const kind = random(20);
  if (kind < 7) return splice(at, 1, [random(256)]);
  if (kind < 9) return splice(at, 1 + random(30), []);
  if (kind < 11) return splice(at, 0, bytes.subarray(random(bytes.length)));
  return splice(value.index, value[0].length, kind < 19 ? SMALL[random(SMALL.length)] : HUGE[random(HUGE.length)]);
}

if (import.meta.main) {
  const [source, decode] = DECODERS[process.argv[2]];
  const original = typeof source === "string" ? sample(source) : source;
  const random = seeded(284);
  const seen = { read: 0, refused: 0 };
  for (let run = 0; run < 1500; run++) {
    try {
      await decode(new Uint8Array(damage(random, original)));
      seen.read++;
    } catch (error) {
      if (!(error instanceof TabletError)) throw error;
      seen.refused++;
    }
  }
  console.log(JSON.stringify(seen));
}
