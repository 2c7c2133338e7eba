import { type ErrorCode, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, parseDocument, visit } from "yaml";
import { messageOf, quote, TabletError, UNPRINTABLE } from "../errors.ts";
import { formatCount } from "../format.ts";
import { decodeText } from "../netlist/text.ts";
import type { Path } from "./entry.ts";
import { readRules, type RuleFile } from "./read.ts";

/** The most characters in a rule file. */
const MAX_RULE_FILE = 256 * 1024;

/** Parsing takes about a kilobyte for each word, mark and space. */
const MAX_TOKENS = 60_000;
const MAX_DEPTH = 100;
/** The library searches the whole document for each one. */
const MAX_ALIASES = 500;

const QUOTE_STARS = "put a pattern that starts with * in quotes";
const TOO_DEEP = "it nests too deep";
const PROBLEMS: Partial<Record<ErrorCode, string>> = {
  BAD_ALIAS: QUOTE_STARS,
  MULTIPLE_DOCS: "a rule file holds one YAML document",
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

/** Refuses what would be slow to parse, from its tokens alone. */
function checkSize(text: string): void {
  if (text.length > MAX_RULE_FILE) throw new TabletError(`a rule file takes at most ${MAX_RULE_FILE >> 10} KiB`);
  let [count, depth] = [0, 0];
  for (const token of new Lexer().lex(text)) {
    depth += token === "[" || token === "{" ? 1 : token === "]" || token === "}" ? -1 : 0;
    if (depth > MAX_DEPTH) throw new TabletError(TOO_DEEP);
    if (++count > MAX_TOKENS) throw new TabletError(`a rule file takes at most ${formatCount(MAX_TOKENS)} YAML tokens`);
  }
}

/** Where the last key or item of `path` starts in the text. */
function offsetOf(node: unknown, path: Path): number {
  let marker = node;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    const item = isSeq(node) ? node.items[Number(key)] : undefined;
    [marker, node] = [pair?.key ?? item ?? marker, pair?.value ?? item];
  }
  return (isNode(marker) ? marker.range?.[0] : undefined) ?? 0;
}

/**
 * Reads a rule file. An error names its line.
 * @example compileRules(parseRules(await readFile("rules.yaml")))
 */
export function parseRules(source: string | Uint8Array): RuleFile {
  const text = (typeof source === "string" ? source : decodeText(source))
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n");
  checkSize(text);
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): string => `line ${Math.max(1, lineCounter.linePos(offset).line)}`;
  const fault = (node: unknown, problem: string): TabletError =>
    new TabletError(`${lineAt(offsetOf(node, []))}: ${problem}`);
  // The failsafe schema reads every value as text, so `runs: true` names a program. The library's own check for
  // repeated keys takes quadratic time.
  const document = parseDocument(text, {
    schema: "failsafe",
    uniqueKeys: false,
    stringKeys: true,
    prettyErrors: false,
    lineCounter,
  });
  const error = document.errors.at(0) ?? document.warnings.at(0);
  if (error) {
    const pasted = text.indexOf("\u00A0");
    if (pasted >= 0) throw new TabletError(`${lineAt(pasted)}: a no-break space, which YAML does not take for a space`);
    const problem = PROBLEMS[error.code] ?? `not valid YAML (${error.message.replace(UNPRINTABLE, " ").slice(0, 200)})`;
    throw new TabletError(`${lineAt(error.pos[0])}: ${problem}`);
  }
  const anchors = new Set<string | undefined>();
  let aliases = 0;
  visit(document, {
    Alias(_, alias) {
      if (!anchors.has(alias.source)) throw fault(alias, QUOTE_STARS);
      if (++aliases > MAX_ALIASES) throw fault(alias, `a rule file takes at most ${MAX_ALIASES} aliases`);
    },
    Value(_, node) {
      anchors.add(node.anchor);
      const keys = new Set<string>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (keys.has(String(key))) throw fault(key, `${quote(String(key))} is given twice`);
        keys.add(String(key));
      }
    },
  });
  let data: unknown;
  try {
    data = document.toJS();
  } catch (failure) {
    throw new TabletError(`not valid YAML (${messageOf(failure)})`);
  }
  return readRules(data, (path) => lineAt(offsetOf(document.contents, path)));
}
