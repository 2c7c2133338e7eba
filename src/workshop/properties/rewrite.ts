import { TabletError } from "../../errors.ts";
import { type Source, withoutComments } from "../verilog/sources.ts";

const TEMPORAL = /\|=>|##|\$(?:past|rose|fell|stable|changed)\b|\bassert\s+property\s*\(\s*@/;
/** Only an assertion's action can put `else` straight after a parenthesis. */
const ACTION = /(?<=\))\s*else\s+\$(?:error|fatal|warning|info|display)\b(?:"(?:[^"\\\n]|\\.)*"|[^;"])*/g;
const IMPLICATION = /((?:\b\w+\s*:\s*)?\b(?:assert|assume)\s+)property(\s*\([^;]*?)\|->([^;]*\))(\s*;)/g;

const lineBreaks = (text: string): string => text.replace(/[^\n]/g, "");

/** How many parentheses the premise leaves open, if they all enclose the whole implication. */
function enclosingDepth(premise: string, conclusion: string): number | undefined {
  const leading = /^[\s(]*/.exec(premise)?.[0].length ?? 0;
  const open: number[] = [];
  for (const { 0: mark, index } of premise.matchAll(/[()]/g)) {
    if (mark === "(") open.push(index);
    else open.pop();
  }
  let depth = 0;
  for (const { 0: mark, index } of conclusion.matchAll(/[()]/g)) {
    if ((depth += mark === "(" ? 1 : -1) >= 0) continue;
    return open.every((at) => at < leading) && /^[\s)]*$/.test(conclusion.slice(index)) ? open.length : undefined;
  }
  return undefined;
}

/** Puts assertions into the forms that yosys reads: each `|->` becomes an `if`, and messages go. Lines keep their numbers. */
export function rewriteAssertions(source: Source): Source {
  const code = withoutComments(source.text).replace(ACTION, lineBreaks);
  function refuse(index: number, problem: string): never {
    throw new TabletError(`${source.name}:${lineBreaks(code.slice(0, index)).length + 1}: ${problem}`);
  }
  const temporal = TEMPORAL.exec(code);
  if (temporal) refuse(temporal.index, "a property speaks of one tick; write next_NAME for the state after it");
  function toIf(_: string, head: string, premise: string, conclusion: string, end: string, index: number): string {
    const depth = conclusion.includes("|->") ? undefined : enclosingDepth(premise, conclusion);
    if (!depth) refuse(index, "a property can have one |->, as its outermost operator; join premises with &&");
    const condition = premise.replaceAll("\n", " ") + ")".repeat(depth);
    return `always @* if ${condition} ${head} ${"(".repeat(depth)}${lineBreaks(premise)}${conclusion}${end}`;
  }
  return { ...source, text: code.replace(IMPLICATION, toIf) };
}

/** Words yosys's complaint at the `always` that a rewritten `|->` puts inside another. */
export function explainNesting(error: unknown): never {
  if (!(error instanceof TabletError && error.message.includes("unexpected TOK_ALWAYS"))) throw error;
  throw new TabletError(`${error.message}; inside an always block, write if (a) assert (b) in place of a |-> b`);
}
