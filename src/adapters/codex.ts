import { denial, signed } from "./denial.ts";
import { commonHooks, type HookClient } from "./hook-client.ts";

/** Codex. It takes `continue` or `stopReason` beside a denial for a failed hook, and runs the tool. */
export const codex: HookClient = {
  hooks: commonHooks({ subagent: ["spawn_agent"], readOnly: ["view_image", "update_plan", "wait_agent"] }),
  encode(hook, { action, message = "" }) {
    if (action === "proceed") return message ? { systemMessage: signed(message) } : {};
    return hook === "PreToolUse" ? denial(message) : {};
  },
};
