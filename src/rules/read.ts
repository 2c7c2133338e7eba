import { formatCount } from "../format.ts";
import { checkFormat } from "../netlist/json.ts";
import { Entry, type Locator } from "./entry.ts";
import { checkPattern, type EventPatterns, type Patterns, type ToolCall } from "./patterns.ts";
import {
  ACTIONS,
  BUILT_IN_EVENTS,
  compareRules,
  CONDITIONS,
  eventName,
  PATTERN_KEYS,
  RESULTS,
  type Rule,
  type Rules,
  RULES_FORMAT,
} from "./rules.ts";

/** The most rules in a file, and the most events. */
export const MAX_RULES = 500;
export const MAX_PATTERNS = 5_000;
export const MAX_BEYOND = 1_000_000;
const MAX_EXAMPLES = 1_000;

const ANSWERS = ["grant", ...ACTIONS] as const;

/** A call of an example, and how it ended. */
export interface ExampleCall {
  call: ToolCall;
  result?: (typeof RESULTS)[number];
}

/** A call with the answer that the file's author expects, in a fresh session in which only `after` came before. */
export interface Example {
  place: string;
  after: (ExampleCall | "prompt")[];
  call: ToolCall;
  expect: (typeof ANSWERS)[number];
  rule?: string;
}

/** A rule file. Its examples are no part of its tablet. */
export interface RuleFile extends Rules {
  examples: Example[];
}

type PatternFields = Partial<Record<keyof Patterns, Entry>>;

function readEvents(section: Entry | undefined): Rules["events"] {
  let count = 0;
  const patternsIn = (fields: PatternFields): Patterns => {
    const list = (key: keyof Patterns): string[] =>
      (fields[key]?.items() ?? []).map((item) => {
        if (++count > MAX_PATTERNS) item.refuse(`a file takes at most ${formatCount(MAX_PATTERNS)} patterns`);
        const pattern = item.text("a pattern");
        item.check(() => checkPattern(key, pattern));
        return pattern;
      });
    return {
      runs: list("runs"),
      reads: list("reads"),
      writes: list("writes"),
      tools: list("tools"),
      hosts: list("hosts"),
    };
  };
  const event = ([name, entry]: [string, Entry]): [string, EventPatterns] => {
    if (BUILT_IN_EVENTS.includes(name)) entry.refuse(`the event ${name} is built in; give yours another name`);
    const fields = entry.fields("an event", [...PATTERN_KEYS, "except"]);
    const patterns = patternsIn(fields);
    if (PATTERN_KEYS.every((key) => patterns[key].length === 0)) {
      entry.refuse(`the event ${name} needs a pattern under one of ${PATTERN_KEYS.join(", ")}`);
    }
    return [name, { ...patterns, except: patternsIn(fields.except?.fields("except", PATTERN_KEYS) ?? {}) }];
  };
  return Object.fromEntries([...(section?.named("events", MAX_RULES) ?? [])].map(event));
}

function readCount(entry: Entry): number {
  const digits = entry.text("beyond").replace(/[_,](?=\d{3})/g, "");
  if (/^\d+$/.test(digits) && Number(digits) <= MAX_BEYOND) return Number(digits);
  return entry.refuse(`beyond must be a whole number from 0 to ${formatCount(MAX_BEYOND)}`);
}

function readRule(name: string, entry: Entry, known: readonly string[]): Rule {
  const fields = entry.fields("a rule", [...ACTIONS, ...CONDITIONS, "since", "message"]);
  const actions = ACTIONS.filter((key) => fields[key]);
  const conditions = CONDITIONS.filter((key) => fields[key]);
  if (actions.length !== 1) entry.refuse(`the rule ${name} needs exactly one of deny, ask and abort`);
  if (conditions.length > 1) {
    entry.refuse(`the rule ${name} has both ${conditions[0]} and ${conditions[1]}; a rule takes one condition`);
  }
  if (conditions.length === 0) fields.since?.refuse("since needs after, without or beyond");

  const readEvent = (field: Entry): string => {
    if (Array.isArray(field.value)) field.refuse("name one event; give it several patterns, or write several rules");
    const { base, result, declared } = eventName(field.text("the event").toLowerCase());
    if (result && !declared) field.refuse(`${base} is built in, and only the events of the file have results`);
    return field.oneOf("an event", known);
  };
  const [action] = actions;
  const target = fields[action] as Entry;
  const rule: Rule = { name, action, event: readEvent(target) };
  const { moment } = eventName(rule.event);
  if (moment === "end" && action !== "deny") target.refuse("pay can only be denied");
  if (moment === "end") fields.beyond?.refuse("pay comes once, so beyond does not apply to it");
  if ((moment === "result" || moment === "prompt") && action !== "abort") {
    target.refuse(`${rule.event} is not a call, so it cannot be refused; only abort applies to it`);
  }
  for (const key of ["after", "without", "since"] as const) {
    const field = fields[key];
    if (field && (rule[key] = readEvent(field)) === "pay") field.refuse("pay ends a session, so nothing follows it");
  }
  if (fields.beyond) rule.beyond = readCount(fields.beyond);
  if (fields.message) rule.message = fields.message.text("the message");
  return rule;
}

function readCall(entry: Entry, { runs, reads, writes, tools, hosts }: PatternFields): ToolCall {
  if (!(runs ?? reads ?? writes ?? tools ?? hosts)) entry.refuse(`a call needs one of ${PATTERN_KEYS.join(", ")}`);
  const texts = (field: Entry | undefined): string[] | undefined => field?.items().map((item) => item.text("a value"));
  return {
    tool: tools?.text("the tool") ?? (runs ? "Bash" : writes ? "Write" : reads ? "Read" : "WebFetch"),
    command: runs?.lines("the command"),
    reads: texts(reads),
    writes: texts(writes),
    urls: texts(hosts)?.map((host) => (host.includes("://") ? host : `https://${host}/`)),
  };
}

function readExample(entry: Entry, rules: readonly Rule[]): Example {
  const fields = entry.fields("an example", [...PATTERN_KEYS, "after", "expect", "rule"]);
  const earlier = (item: Entry): ExampleCall | "prompt" => {
    if (typeof item.value === "string")
      return item.oneOf("a call such as { runs: ls }, or a prompt", ["prompt"] as const);
    const step = item.fields("an earlier call", [...PATTERN_KEYS, "result"]);
    return { call: readCall(item, step), result: step.result?.oneOf("a result", RESULTS) };
  };
  const names = rules.map(({ name }) => name);
  return {
    place: entry.place,
    after: fields.after?.items().map(earlier) ?? [],
    call: readCall(entry, fields),
    expect:
      fields.expect?.oneOf("an answer", ANSWERS) ?? entry.refuse(`an example needs expect: ${ANSWERS.join(", ")}`),
    rule: fields.rule?.oneOf("a rule", names),
  };
}

/** Checks the data of a rule file, such as the JSON that a tablet carries. */
export function readRules(data: unknown, locator: Locator = (path) => path.join(".") || "rules"): RuleFile {
  const file = new Entry(data, locator);
  const head = file.entries("a rule file");
  const [format, version] = ["format", "version"].map(
    (key) =>
      head.get(key)?.text(key).toLowerCase() ??
      file.refuse(`a rule file starts with "format: ${RULES_FORMAT.format}" and "version: ${RULES_FORMAT.version}"`),
  );
  const wrong = head.get(format === RULES_FORMAT.format ? "version" : "format") as Entry;
  wrong.check(() => checkFormat({ format, version }, RULES_FORMAT));
  const fields = file.fields("a rule file", ["format", "version", "events", "rules", "examples"]);

  const events = readEvents(fields.events);
  const declared = Object.keys(events).flatMap((name) => [name, ...RESULTS.map((result) => `${name}.${result}`)]);
  const known = [...declared, ...BUILT_IN_EVENTS];
  const entries = fields.rules?.named("rules", MAX_RULES) ?? file.refuse(`the file has no "rules"`);
  const rules = [...entries].map(([name, entry]) => readRule(name, entry, known)).sort(compareRules);
  const examples = fields.examples?.items() ?? [];
  examples.at(MAX_EXAMPLES)?.refuse(`a file takes at most ${formatCount(MAX_EXAMPLES)} examples`);
  return { events, rules, examples: examples.map((entry) => readExample(entry, rules)) };
}
