import { z } from "zod";
import { messageOf, TabletError } from "../errors.ts";
import { MAX_FILE_BYTES } from "../files/io.ts";
import { parseRequest } from "../journal/records.ts";
import type { Route } from "../gateway/route.ts";
import type { JsonObject } from "../netlist/json.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { denial, undecided } from "./denial.ts";
import { type AgentEvent, agentEvent, decisionReply, type EventContext } from "../govern/events.ts";
import type { Governor } from "../gateway/governor.ts";
import { hookInput } from "./hook-client.ts";

const HOOK_CLIENTS = { claude, codex };
export type HookClientName = keyof typeof HOOK_CLIENTS;

const hookQuery = z.object({
  job: z.string().optional(),
  shadow: z.stringbool().optional(),
  settings: z.string().optional().describe("The file that installs the hook"),
  nonce: z
    .string()
    .optional()
    .describe("Answer {nonce, reply}, so that the caller can tell the gateway from a stranger"),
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
    return adapter.encode(hook, await governor.handle({ ...adapter.hooks[hook](input), ...context, ...where }));
  } catch (thrown) {
    const error = thrown instanceof RangeError ? new TabletError("the hook's input is nested too deeply") : thrown;
    if (hook !== "PreToolUse") throw error;
    return context.shadow ? {} : denial(undecided(messageOf(error)));
  }
}

/** The routes through which agents reach a governor. */
export function adapterRoutes(governor: Governor): Route[] {
  const hooks = (Object.keys(HOOK_CLIENTS) as HookClientName[]).map((client): Route => ({
    method: "POST",
    path: `/hooks/${client}`,
    summary: `Answer a hook of ${client}, in that client's own format`,
    body: hookInput,
    query: hookQuery,
    reply: z.looseObject({}),
    bodyLimit: MAX_FILE_BYTES,
    async handle({ body, query }): Promise<JsonObject> {
      const { nonce, settings, ...context } = parseRequest(hookQuery, query);
      const reply = await answerHook(governor, client, body, { ...context, settings: settings ? [settings] : [] });
      return nonce === undefined ? reply : { nonce, reply };
    },
  }));
  return [
    ...hooks,
    {
      method: "POST",
      path: "/agent-events",
      summary: "Map one event of an agent to ticks, and decide on it",
      body: agentEvent,
      reply: decisionReply,
      bodyLimit: MAX_FILE_BYTES,
      handle: ({ body }) => governor.handle(body as AgentEvent),
    },
    {
      method: "POST",
      path: "/sessions/:id/grade",
      summary: "Run the judge again on a session that got no grade",
      reply: z.object({ message: z.string() }),
      refusals: { 409: "The session is not waiting for a grade" },
      handle: async ({ params }) => ({ message: await governor.regrade(params.id) }),
    },
    {
      method: "POST",
      path: "/sessions/:id/reset",
      summary: "Renew an agent's budget and let it go on in a new session",
      reply: z.object({}),
      refusals: { 409: "The session does not belong to a connected agent" },
      handle: ({ params }) => governor.reset(params.id).then(() => ({})),
    },
  ];
}
