// The command that Claude Code and Codex run for every event. It starts twice for each tool call, so it loads
// nothing but what one request needs, and leaves all understanding to the gateway.
import { messageOf } from "../errors.ts";
import { callGateway, DECISION_TIMEOUT_MS, findGateway } from "../gateway/call.ts";
import { denial, signed, undecided } from "./denial.ts";

const [client, hook, ...flags] = process.argv.slice(2);
const flag = (name: string): string | undefined => (flags.includes(name) ? flags[flags.indexOf(name) + 1] : undefined);
const shadow = flags.includes("--shadow");

async function ask(): Promise<unknown> {
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin) chunks.push(chunk as Buffer);
  const nonce = String(Math.random());
  const query = new URLSearchParams({ nonce, shadow: String(shadow), settings: flag("--settings") ?? "" });
  if (process.env.TABLET_JOB) query.set("job", process.env.TABLET_JOB.trim());
  const gateway = findGateway(flag("--tablet-data"));
  const text = await callGateway(
    gateway,
    `/hooks/${client}?${String(query)}`,
    Buffer.concat(chunks),
    DECISION_TIMEOUT_MS,
  );
  if (!text.startsWith(`{"nonce":"${nonce}","reply":{`)) throw new Error(`${gateway.url} is not the gateway`);
  return (JSON.parse(text) as { reply: unknown }).reply;
}

function failure(error: unknown): unknown {
  if (hook === "PreToolUse" && !shadow) return denial(undecided(messageOf(error)));
  return hook === "UserPromptSubmit" ? { systemMessage: signed(messageOf(error)) } : {};
}

process.stdout.write(`${JSON.stringify(await ask().catch(failure))}\n`);
