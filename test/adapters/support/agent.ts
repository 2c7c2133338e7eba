import { readFileSync } from "node:fs";
import { join } from "node:path";
import { applyChange, planInstall } from "../../../src/adapters/install.ts";
import { answerHook } from "../../../src/adapters/routes.ts";
import { save } from "../../gateway/support/gateway.ts";
import { scratch, start } from "../../support/cli.ts";

/** A judge that runs a shell script, which lies outside every workspace. */
export const judgeBy = (script) => ({ command: ["sh", save(script, "judge.sh")] });
/** Full pay for 76127, partial for another number, and none for anything else. */
export const primesJudge = () => judgeBy('case "$(cat)" in 76127) echo 2;; [0-9]*) echo 1;; *) echo 0;; esac');

export const isDenial = (reply) => reply.hookSpecificOutput?.permissionDecision === "deny";

/** Plays Claude Code or Codex against a gateway. `transcript` has every input with its reply. */
export function hookAgent(gateway, client = "claude", context = {}, id = "conversation") {
  const cwd = scratch();
  const transcript = [];
  let count = 0;
  const base = { session_id: id, transcript_path: "/t", cwd, model: "mock", permission_mode: "default" };
  const as = (agent) => {
    const who = agent && { agent_id: agent, agent_type: "default" };
    const payload = (name, fields) => ({
      ...base,
      ...(client === "codex" && { turn_id: "t" }),
      ...who,
      hook_event_name: name,
      ...fields,
    });
    const send = async (name, fields) => {
      const input = payload(name, fields);
      const reply = await answerHook(gateway.governor, client, input, context);
      transcript.push({ input, reply });
      return reply;
    };
    const callOf = (tool_use_id, tool_name = "Bash") => ({ tool_use_id, tool_name, tool_input: { command: "make" } });
    const self = {
      payload,
      send,
      prompt: (fields) => send("UserPromptSubmit", { prompt: "go", ...fields }),
      pre: (call, tool) => send("PreToolUse", callOf(call, tool)),
      post: (call, tool, tool_response = "ok") => send("PostToolUse", { ...callOf(call, tool), tool_response }),
      fail: (call, tool, error = "Exit code 1\nfailed") =>
        client === "codex"
          ? self.post(call, tool, error)
          : send("PostToolUseFailure", { ...callOf(call, tool), error }),
      endBatch: async (...calls) =>
        client === "codex"
          ? {}
          : send("PostToolBatch", { tool_calls: calls.map((call) => ({ ...callOf(call), tool_response: "" })) }),
      /** One call that is a batch of its own. Gives the gate's reply. */
      async tool(tool = "Bash", end = "post") {
        const call = `call${count++}`;
        const reply = await self.pre(call, tool);
        if (!isDenial(reply)) await self[end](call, tool);
        await self.endBatch(call);
        return reply;
      },
      /** Starts a background subagent, and gives it. */
      async spawn(name) {
        const reply = await self.tool(client === "codex" ? "spawn_agent" : "Agent");
        if (isDenial(reply)) return undefined;
        await as(name).send("SubagentStart");
        return as(name);
      },
      stop: (last_assistant_message = "76127", running = []) =>
        send(agent ? "SubagentStop" : "Stop", {
          stop_hook_active: false,
          last_assistant_message,
          ...(agent && { agent_transcript_path: "/t" }),
          ...(client === "claude" && {
            background_tasks: running.map((id) => ({ id, type: "subagent", status: "running", description: "" })),
          }),
        }),
      interrupt: () => send("Interrupt", client === "claude" ? { source: "user", reason: "stop" } : {}),
    };
    return self;
  };
  return { ...as(), as, cwd, transcript };
}

/** Installs hooks in a new project, and gives a way to run one as the client does: by its command, in a shell. */
export async function installHooks(data, client = "claude", options = {}) {
  const cwd = scratch();
  const names = {
    claude: ".claude/settings.local.json",
    codex: ".codex/hooks.json",
    pi: ".pi/extensions/agent-tablet.js",
  };
  const file = join(cwd, names[client]);
  await applyChange(await planInstall({ client, file, data, ...options }));
  const handler = (hook) => JSON.parse(readFileSync(file, "utf8")).hooks[hook][0].hooks[0];
  const run = (hook, fields = {}, env = {}) => {
    const call = { tool_name: "Bash", tool_use_id: "c", tool_input: {} };
    const input = JSON.stringify({ session_id: "s", cwd, hook_event_name: hook, ...call, ...fields });
    return start("sh", ["-c", handler(hook).command], { input, env }).done;
  };
  return { cwd, file, handler, run };
}
