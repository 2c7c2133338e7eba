import { resolve } from "node:path";
import { z } from "zod";
import { messageOf, TabletError } from "../errors.ts";
import { MAX_FILE_BYTES } from "../files/io.ts";
import type { Governor } from "../gateway/governor.ts";
import type { Route } from "../gateway/http.ts";
import { governorRoutes } from "../gateway/routes.ts";
import type { EventBody, EventContext, GateDecision } from "../govern/events.ts";
import { parseRequest } from "../journal/records.ts";
import type { JsonObject } from "../netlist/json.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { denial, undecided } from "./denial.ts";
import { hookInput } from "./hook-client.ts";
import { fingerprintSettings } from "./settings.ts";

const HOOK_CLIENTS = { claude, codex };
export type HookClientName = keyof typeof HOOK_CLIENTS;

const hookQuery = z.object({
  job: z.string().optional(),
  shadow: z.stringbool().optional(),
  settings: z.string().optional().describe("The file that installs the hook, from the data folder"),
  nonce: z
    .string()
    .optional()
    .describe("Answer as the text `NONCE STATUS OUTPUT`, by which a command hook can tell the gateway from a stranger"),
});

/** The reply to one hook of Claude Code or Codex. A tool call that cannot be decided is denied. */
export async function answerHook(
  governor: Governor,
  client: HookClientName,
  payload: unknown,
  context: EventContext = {},
): Promise<JsonObject> {
  const adapter = HOOK_CLIENTS[client];
  const hook = String((payload as JsonObject | undefined)?.hook_event_name);
  try {
    const input = parseRequest(hookInput, payload);
    if (!Object.hasOwn(adapter.hooks, hook)) return {};
    const where = { client, conversation: input.session_id, agent: input.agent_id ?? undefined, workspace: input.cwd };
    const send = (body: EventBody): Promise<GateDecision> => governor.handle({ ...body, ...context, ...where });
    const reminder = hook === "Stop" && !input.stop_hook_active ? await send({ type: "stopping" }) : undefined;
    return adapter.encode(hook, reminder?.action === "refuse" ? reminder : await send(adapter.hooks[hook](input)));
  } catch (thrown) {
    const error = thrown instanceof RangeError ? new TabletError("the hook's input is nested too deeply") : thrown;
    if (hook !== "PreToolUse") throw error;
    return context.shadow ? {} : denial(undecided(messageOf(error)));
  }
}

/** The routes through which agents reach a governor. */
export function adapterRoutes(governor: Governor, directory = "."): Route[] {
  const hooks = (Object.keys(HOOK_CLIENTS) as HookClientName[]).map((client): Route => ({
    method: "POST",
    path: `/hooks/${client}`,
    summary: `Answer a hook of ${client}, in that client's own format`,
    body: hookInput,
    query: hookQuery,
    reply: z.looseObject({}),
    bodyLimit: MAX_FILE_BYTES,
    async handle({ body, query }): Promise<JsonObject | string> {
      const { nonce, settings: file, job, shadow } = parseRequest(hookQuery, query);
      const settings = file ? fingerprintSettings(resolve(directory, file)) : undefined;
      const reply = await answerHook(governor, client, body, { job: job || undefined, shadow, settings });
      if (nonce === undefined) return reply;
      // A closing client shows nothing but what a failed hook writes on standard error.
      const parting = (body as JsonObject).hook_event_name === "SessionEnd" && reply.systemMessage;
      return parting ? `${nonce} 1 ${parting as string}` : `${nonce} 0 ${JSON.stringify(reply)}`;
    },
  }));
  return [...hooks, ...governorRoutes(governor)];
}
