// The command that Claude Code and Codex run when the hook script finds no gateway, and that release 0.1.0 installed
// for every event. It loads nothing but what one request needs, and leaves all understanding to the gateway.
import { messageOf } from "../errors.ts";
import { askGateway } from "../gateway/launch.ts";
import { denial, labelled, undecided } from "./denial.ts";

const [client, hook, ...flags] = process.argv.slice(2);
const flag = (name: string): string | undefined => (flags.includes(name) ? flags[flags.indexOf(name) + 1] : undefined);
const query = new URLSearchParams(
  flag("--query") ?? { shadow: String(flags.includes("--shadow")), settings: flag("--settings") ?? "" },
);

async function ask(): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin) chunks.push(chunk as Buffer);
  const nonce = String(Math.random());
  query.set("nonce", nonce);
  query.set("job", process.env.TABLET_JOB?.trim() ?? "");
  const text = await askGateway(flag("--tablet-data"), `/hooks/${client}?${String(query)}`, Buffer.concat(chunks));
  if (!text.startsWith(`${nonce} `)) throw new Error("what answered is not the gateway");
  return text.slice(nonce.length + 1);
}

function failure(error: unknown): string {
  const refused = hook === "PreToolUse" && query.get("shadow") !== "true" && denial(undecided(messageOf(error)));
  return `0 ${JSON.stringify(refused || (hook === "UserPromptSubmit" ? { systemMessage: labelled(messageOf(error)) } : {}))}`;
}

const answer = await ask().catch(failure);
process.exitCode = Number(answer[0]);
process[process.exitCode ? "stderr" : "stdout"].write(`${answer.slice(2)}\n`);
