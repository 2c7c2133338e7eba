import ms, { type StringValue } from "ms";
import { z } from "zod";
import { isObject } from "../netlist/json.ts";

export const TASK_FORMAT = { format: "agent-tablet/task", version: 1 } as const;

/** The values of the `env` input and the `env_sel` output, in order. */
export const ENVIRONMENTS = ["hosted", "own", "partner"] as const;
/** Chat completions, OpenAI's Responses and Anthropic's Messages. */
export const MODEL_APIS = ["chat", "responses", "messages"] as const;
export type ModelApi = (typeof MODEL_APIS)[number];
/** The tools by which a model asks the harness itself. */
export const CONTROL_NAMES = ["search_tools", "request_secret", "spawn_subagent"] as const;
export const BUILTIN_NAMES = ["read_file", "write_file", "list_files"] as const;

const MAX_TOOLS = 10_000;

const MAX_DURATION = "7d";

/** A duration with a unit, read into milliseconds. */
const timeout = z
  .string('expected a duration with a unit, such as "90s" or "2h"')
  .transform((text) => (/^.{1,50}[a-z]$/i.test(text.trim()) ? Math.ceil(ms(text.trim() as StringValue)) : 0))
  .refine(
    (millis) => millis > 0 && millis <= ms(MAX_DURATION),
    `expected a duration with a unit, such as "90s", of at most ${MAX_DURATION}`,
  );
const text = z.string().refine((value) => !value.includes("\0"), "must not hold a NUL character");
const word = text.refine((value) => value !== "", "must not be empty");
/** A whole number, in quotes or not. */
const whole = (schema: z.ZodNumber): z.ZodType<number> =>
  z.preprocess((value) => (typeof value === "string" && /^\d+$/.test(value.trim()) ? Number(value) : value), schema);
/** One of our own words, in any letter case. */
const keyword = (value: unknown): unknown => (typeof value === "string" ? value.trim().toLowerCase() : value);
const count = whole(z.int().positive());
const name = z.string().regex(/^[\w-]{1,64}$/, "expected 1 to 64 letters, digits, _ or -");
const variable = z.string().regex(/^[A-Za-z_]\w*$/, "expected the name of an environment variable");
const command = z
  .array(text, 'expected a list of a program and its arguments, such as ["node", "./judge.mjs"]')
  .refine((words) => !!words[0], "must start with a program");
const env = z.record(variable, text).default({});
const secrets = z.array(variable).default([]);
const json = z.record(z.string(), z.unknown());

/** A URL that is safe to print: it holds no user name or password. */
const httpUrl = z
  .url({ protocol: /^https?$/, error: "expected an http:// or https:// URL", abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, "must not hold a user name or password");

const toolOptions = {
  idempotent: z.boolean().default(false),
  deferred: z.boolean().default(false),
  timeout: timeout.prefault("60s"),
};

const tool = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("function"),
    name,
    description: z.string().default(""),
    parameters: json.default({ type: "object", properties: {} }),
    command,
    env,
    secrets,
    ...toolOptions,
  }),
  z.strictObject({ type: z.literal("mcp"), name, server: name, tool: word.optional(), ...toolOptions }),
  z.strictObject({
    type: z.literal("builtin"),
    name: z.preprocess(keyword, z.enum(BUILTIN_NAMES)),
    deferred: toolOptions.deferred,
  }),
]);

const server = z
  .strictObject({ command: command.optional(), url: httpUrl.optional(), env, secrets })
  .refine((it) => !it.command !== !it.url, 'needs either "command" or "url"')
  .refine((it) => !it.url || it.secrets.length <= 1, 'with "url", takes one secret at most: its bearer token');

const environment = z.strictObject({ workspace: word.optional(), prefix: command.optional(), env });

/** A judge, as a task or a policy names it. */
export const judgeSchema = z.strictObject({ command, env, timeout: timeout.prefault("60s") });

/** The shape of a task file. Unknown keys are refused, so that a misspelt limit is never ignored. */
export const taskSchema = z.strictObject({
  format: z.string(),
  version: count,
  prompt: z.string().regex(/\S/, "must not be empty"),
  system: z.string().optional(),
  tablet: word.optional(),
  model: z
    .strictObject({
      url: httpUrl.optional(),
      name: word.optional(),
      api: z.preprocess(keyword, z.enum(MODEL_APIS, `expected one of ${MODEL_APIS.join(", ")}`)).optional(),
      contextTokens: count.default(128_000),
      timeout: timeout.prefault("10m"),
      parameters: json.default({}),
    })
    .prefault({}),
  budget: z
    .strictObject({ tokens: count.default(2_000_000), calls: count.default(1000), time: timeout.prefault("1h") })
    .prefault({}),
  workspace: word.optional(),
  files: z.array(word).optional(),
  tools: z
    .array(z.preprocess((it) => (isObject(it) ? { ...it, type: keyword(it.type) } : it), tool))
    .max(MAX_TOOLS)
    .default([]),
  servers: z.record(name, server).default({}),
  vault: z.record(variable, z.strictObject({ env: variable })).default({}),
  subagents: z
    .strictObject({ depth: whole(z.int().min(0).max(3)).default(1), wait: timeout.prefault("2m") })
    .prefault({ depth: 0 }),
  environment: z.preprocess(keyword, z.enum(ENVIRONMENTS)).default("hosted"),
  environments: z.partialRecord(z.enum(ENVIRONMENTS), environment).default({ hosted: { env: {} } }),
  deliverable: word.optional(),
  judge: judgeSchema.optional(),
});

/** A task file's content with its defaults filled in. Durations are in milliseconds. */
export type TaskFile = z.output<typeof taskSchema>;
export type ToolSpec = TaskFile["tools"][number];
export type ServerSpec = TaskFile["servers"][string];
