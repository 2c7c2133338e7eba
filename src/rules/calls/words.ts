import {
  forEachChild,
  type ParameterExpansionPart,
  type ParsedScript,
  type SyntaxNode,
  type Word,
  type WordPart,
} from "unbash";
import { type WorkLimit, Unclear } from "./budget.ts";
import { ANY, expandBraces, GAP, hasMarks, markWildcards, ONE, STAR, UNKNOWN } from "./glob.ts";
import { DOTGLOB } from "./scope.ts";

/** What expanding a word needs from the shell. */
export interface Expander {
  budget: WorkLimit;
  /** Undefined for a variable that the command has not set. */
  variable: (name: string) => string | undefined;
  /** One of the values. The command is read again for each of the others. */
  choose: (key: object, values: readonly string[]) => string;
  /** Reads a nested script, and gives what it prints. */
  substitute: (script: ParsedScript | undefined) => string;
  /** Notes what a process substitution prints, and gives the path that stands for it. */
  descriptor: (output: string) => string;
  /** Runs `work` one level deeper. */
  nested: <T>(work: () => T) => T;
}

const MOST_BRACES = 1024;

/** Reads the substitutions in something whose value does not matter. */
export function scan(node: SyntaxNode, shell: Expander): void {
  shell.budget.spend(1);
  if (node.type === "Script") shell.substitute(node);
  else shell.nested(() => forEachChild(node, (child) => scan(child, shell)));
}

/** `${name%suffix}` and `${name##prefix}`, for plain text with at most a `*` at its far end. */
function removed(value: string, operator: string, pattern: string): string {
  const suffix = operator[0] === "%";
  const open = (suffix ? pattern.at(-1) : pattern[0]) === STAR;
  const text = open ? (suffix ? pattern.slice(0, -1) : pattern.slice(1)) : pattern;
  if (hasMarks(text)) return UNKNOWN;
  const last = open ? suffix === (operator.length === 1) : suffix;
  const at = last ? value.lastIndexOf(text) : value.indexOf(text);
  if (at < 0 || (!open && at !== (suffix ? value.length - text.length : 0))) return value;
  return suffix ? value.slice(0, at) : value.slice(at + text.length);
}

function parameter(part: ParameterExpansionPart, shell: Expander): string {
  const { operation, index, prefix } = part;
  let value = shell.variable(part.parameter);
  if (index && !/^[@*]$/.test(index.text)) value = value?.split(GAP)[Number(wordText(index, shell))] ?? UNKNOWN;
  if (prefix === "!") value = shell.variable(value ?? "");
  if (prefix === "#") return "0";
  if (!operation) return value ?? UNKNOWN;
  if (operation.type === "Default") {
    const operand = wordText(operation.operand, shell);
    if (operation.operator.endsWith("?")) return value ?? UNKNOWN;
    if (operation.operator.endsWith("+")) return value === "" ? "" : operand;
    return value === undefined || value === UNKNOWN ? shell.choose(part, [UNKNOWN, operand]) : value || operand;
  }
  if (operation.type === "Remove")
    return removed(value ?? UNKNOWN, operation.operator, wordText(operation.operand, shell));
  if (operation.type === "Replace" && value !== undefined && value.length < 4096) {
    const [old, replacement] = [operation.pattern, operation.replacement].map((word) => wordText(word, shell));
    if (hasMarks(old) || replacement.length > 255) return UNKNOWN;
    return value[operation.operator === "//" ? "replaceAll" : "replace"](old, () => replacement);
  }
  scan(operation, shell);
  return UNKNOWN;
}

/** The text of a part. With `splits`, what is expanded outside quotes falls into words and its wildcards work. */
function partText(part: WordPart, shell: Expander, splits: boolean): string {
  const expanded = (value: string): string =>
    splits ? markWildcards(shell.budget.text(value), STAR).replace(/\s+/g, GAP) : shell.budget.text(value);
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return partsText(part.parts, shell);
    case "Glob":
      if (part.kind === "bracket") scan(part, shell);
      return part.kind !== "star" ? ONE : shell.variable(DOTGLOB) ? ANY : STAR;
    case "ExtendedGlob":
      scan(part, shell);
      return part.operator === "!" ? STAR : ANY;
    case "BraceExpansion":
      return part.parts ? `{${partsText(part.parts, shell)}}` : part.text;
    case "SimpleExpansion":
      return expanded(shell.variable(part.text.slice(1)) ?? UNKNOWN);
    case "ParameterExpansion":
      return expanded(shell.nested(() => parameter(part, shell)));
    case "CommandExpansion":
      return expanded(shell.substitute(part.script).trimEnd());
    case "ProcessSubstitution":
      return shell.descriptor(shell.substitute(part.script));
    case "ArithmeticExpansion":
      scan(part, shell);
      return "0";
  }
}

export function partsText(parts: readonly WordPart[], shell: Expander): string {
  shell.budget.spend(parts.length >> 2);
  return parts.map((part) => partText(part, shell, false)).join("");
}

function withHome(text: string, shell: Expander): string {
  return text.replace(/^((?:\w+=)?)~([\w.+-]*)(?=\/|$)/, (_, before: string, user: string) => {
    const home = shell.variable({ "": "HOME", "+": "PWD", "-": "OLDPWD" }[user] ?? "HOME") ?? UNKNOWN;
    if (/^[+-]?$/.test(user) || home.endsWith(`/${user}`)) return before + home;
    return before + (user === "root" ? "/root" : `/home/${user}`);
  });
}

const startsAtHome = (word: Word): boolean => /^(\w+=)?~/.test(word.text);

/** A word as one text, as on the right of an assignment. */
export function wordText(word: Word, shell: Expander): string {
  const text = shell.budget.text(word.parts ? partsText(word.parts, shell) : word.value);
  return startsAtHome(word) ? withHome(text, shell) : text;
}

function braceChoices(text: string): string[] | undefined {
  // A range of numbers is represented by its ends, and a range of letters by a wildcard.
  const listed = text.replace(/\{(-?\d+)\.\.(-?\d+)(\.\.-?\d+)?\}/g, "{$1,$2}").replace(/\{\w\.\.\w\}/g, ONE);
  return listed.length > 1 << 14 ? undefined : expandBraces(markWildcards(listed, STAR), MOST_BRACES);
}

/** The arguments that a word becomes. */
export function splitFields(word: Word, shell: Expander): string[] {
  const { parts } = word;
  if (!parts) return [wordText(word, shell)];
  shell.budget.spend(parts.length);
  let texts = [""];
  for (const part of parts) {
    const text = partText(part, shell, true);
    const choices = part.type === "BraceExpansion" ? braceChoices(text) : [text];
    if (!choices) throw new Unclear("The braces in the command give too many words to check. Use fewer.");
    if (choices.length > 1) shell.budget.spend(texts.length * choices.length + text.length);
    texts = texts.flatMap((start) => choices.map((choice) => shell.budget.text(start + choice)));
  }
  if (startsAtHome(word) || parts[0].type === "BraceExpansion") texts = texts.map((text) => withHome(text, shell));
  const fields = texts.flatMap((text) => text.split(GAP));
  shell.budget.spend(fields.length);
  // Only quotes keep an empty word, and `"$@"` with nothing in it leaves none.
  return /^["']/.test(word.text) && !word.text.includes("@") ? fields : fields.filter((field) => field !== "");
}
