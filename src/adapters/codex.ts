import { commonHooks, commonReply, type HookClient } from "./hook-client.ts";

/** Codex. It takes `continue` or `stopReason` beside a denial for a failed hook, and runs the tool. */
export const codex: HookClient = {
  // With current models a tool's name starts with that of its group, as in `collaborationspawn_agent`.
  hooks: commonHooks({
    subagent: /spawn_agent$/,
    readOnly: /(view_image|update_plan|wait_agent|list_agents)$/,
    // A shell command with no result may still be running.
    silent: /^(?!Bash$)/,
  }),
  encode: commonReply,
};
