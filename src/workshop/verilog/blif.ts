import { quote, TabletError } from "../../errors.ts";
import { formatCount, plural } from "../../format.ts";
import { MAX_PINS } from "../../netlist/records.ts";
import type { Source } from "./sources.ts";

/** BLIF as yosys is given it: checked, and with names of our own, which sort in the order of their declaration. */
export interface Blif {
  text: string;
  /** Our name for the top model, and the file's. */
  top: [ours: string, theirs: string];
  /** Puts the file's names back into a name or a message. */
  restore: (text: string) => string;
}

interface Statement {
  line: number;
  words: string[];
  /** The lines of a `.names` table. */
  rows: Statement[];
}

interface Model {
  name: string;
  statements: Statement[];
}

/** Statements about timing and tools, which say nothing about behaviour. */
const IGNORED =
  /^\.(attr|param|cname|area|delay|wire|wire_load_slope|cycle|clock_event|(default_)?(max_)?(in|out)put_(arrival|required|drive|load))$/;
const MAX_ROWS = 100_000;
const MAX_DEPTH = 100;
/** The gates and flip-flops that yosys writes as subcircuits. */
const YOSYS_CELL = /^\$_[A-Z\d_]+_$/;

function parseModels({ name: file, text }: Source): Model[] {
  const models: Model[] = [];
  let open: Model | undefined;
  let [words, dontCares]: [string[], boolean] = [[], false];
  const lines = text.split(/\r\n?|\n/);
  lines.forEach((whole, index) => {
    const code = whole.replace(/#.*/, "").trim();
    for (const word of code.replace(/\\$/, "").match(/\S+/g) ?? []) words.push(word);
    if (code.endsWith("\\") || words.length === 0) return;
    const statement = { line: index + 1, words, rows: [] };
    const [keyword, name = "blif"] = words;
    words = [];
    if (keyword === ".model" || (models.length === 0 && keyword.startsWith("."))) {
      models.push((open = { name: keyword === ".model" ? name : "blif", statements: [] }));
      dontCares = false;
      if (keyword === ".model") return;
    }
    const last = open?.statements.at(-1);
    if (!open) throw new TabletError(`${file}:${index + 1}: expected .model, found ${quote(keyword)}`);
    if (keyword === ".end") open = undefined;
    else if ((dontCares ||= keyword === ".exdc") || IGNORED.test(keyword)) return;
    else if (!keyword.startsWith(".") && last?.words[0] === ".names") last.rows.push(statement);
    else open.statements.push(statement);
  });
  if (models.length === 0) throw new TabletError(`${file}: no model found`);
  if (open || words.length) throw new TabletError(`${file}: the file is truncated: its last model has no .end`);
  return models;
}

const listed = ({ statements }: Model, ...keywords: string[]): string[] =>
  statements.flatMap(({ words }) => (keywords.includes(words[0]) ? words.slice(1) : []));

function checkTable({ words, rows }: Statement, refuse: (line: number, problem: string) => never): void {
  const width = words.length - 2;
  for (const row of rows) {
    const [pattern, value, ...rest] = width ? row.words : ["", ...row.words];
    if (pattern.length !== width || /[^01-]/.test(pattern) || !/^[01]$/.test(value) || rest.length) {
      refuse(
        row.line,
        `expected a row for ${plural(width, "input")} and an output, found ${quote(row.words.join(" "))}`,
      );
    }
    if (value !== rows[0].words.at(-1)) refuse(row.line, "a table's rows must all give 1, or all give 0");
  }
}

/** Checks a BLIF file, whose faults yosys would pass over or crash on, and makes it ready for yosys. */
export function prepareBlif(source: Source, asked?: string): Blif {
  const models = parseModels(source);
  const top = asked === undefined ? models[0] : models.find(({ name }) => name === asked);
  if (!top) throw new TabletError(`${source.name}: no model is named ${quote(asked ?? "")}`);
  function refuse(line: number, problem: string): never {
    throw new TabletError(`${source.name}:${line}: ${problem}`);
  }
  const theirs: string[] = [];
  const coin = (name: string): string => `blif${String(theirs.push(name) - 1).padStart(8, "0")}`;

  const scopes = models.map((model) => {
    const inputs = new Map([...new Set(listed(model, ".inputs", ".clock"))].map((name) => [name, coin(name)]));
    // An output gets a net of its own, since it may also be an input.
    const outputs = new Map(listed(model, ".outputs").map((name) => [name, coin(name)]));
    if (Math.max(inputs.size, outputs.size) > MAX_PINS) {
      throw new TabletError(`${source.name}: a model has more than ${formatCount(MAX_PINS)} inputs or outputs`);
    }
    if (outputs.size < listed(model, ".outputs").length) {
      throw new TabletError(`${source.name}: ${quote(model.name)} lists an output twice`);
    }
    return { ...model, id: coin(model.name), inputs, outputs };
  });
  const byName = new Map(scopes.map((scope) => [scope.name, scope]));
  if (byName.size < scopes.length) throw new TabletError(`${source.name}: two models have the same name`);

  // A few lines of models that hold one another can stand for any number of gates.
  const sizes = new Map<Model, number>();
  function sizeOf(model: Model, depth: number): number {
    sizes.set(model, NaN);
    const size = model.statements.reduce((sum, { line, words: [keyword, type], rows }) => {
      const inner = keyword === ".subckt" || keyword === ".gate" ? byName.get(type) : undefined;
      if (!inner) return sum + Math.max(1, rows.length);
      if (Number.isNaN(sizes.get(inner))) refuse(line, `${quote(type)} holds itself`);
      if (depth >= MAX_DEPTH) refuse(line, `models nest more than ${MAX_DEPTH} deep`);
      return sum + (sizes.get(inner) ?? sizeOf(inner, depth + 1));
    }, 0);
    return sizes.set(model, size).get(model) as number;
  }
  const outermost = byName.get(top.name) as (typeof scopes)[number];
  if (sizeOf(outermost, 0) > MAX_ROWS) {
    throw new TabletError(`${source.name}: it expands to more than ${formatCount(MAX_ROWS)} table rows and latches`);
  }

  const text = scopes.flatMap(({ id, inputs, outputs, statements }) => {
    const nets = new Map(inputs);
    const net = (name: string): string => nets.get(name) ?? (nets.set(name, coin(name)).get(name) as string);
    for (const { words } of statements) {
      const stored = words[0] === ".latch" ? words[2] : words.find((word) => word.startsWith("Q="))?.slice(2);
      if (stored !== undefined) net(stored);
    }

    function latch({ line, words }: Statement): string {
      const match = /^(\S+) (\S+)(?: (re|fe|ah|al|as) (\S+))?(?: ([0-3]))?$/.exec(words.slice(1).join(" "));
      if (!match) refuse(line, "expected .latch INPUT OUTPUT [TYPE CLOCK] [FIRST]");
      const [, d, q, type, clock = "NIL", first = "3"] = match;
      if (/^a/.test(type ?? ""))
        refuse(line, `${quote(q)} keeps its value without a clock edge, which a tablet cannot`);
      return [".latch", net(d), net(q), ...(clock === "NIL" ? [] : [type, net(clock)]), first].join(" ");
    }

    function instance({ line, words: [, type = "", ...wires] }: Statement): string {
      const inner = byName.get(type);
      if (!inner && !YOSYS_CELL.test(type)) refuse(line, `the file has no model named ${quote(type)}`);
      const connections = wires.map((wire) => {
        const [, pin = "", actual] = /^([^=]+)=(.+)$/.exec(wire) ?? [];
        const ours = inner ? (inner.inputs.get(pin) ?? inner.outputs.get(pin)) : /^[A-Z]{1,2}$/.exec(pin)?.[0];
        return ours ? `${ours}=${net(actual)}` : refuse(line, `${quote(wire)} names no pin of ${quote(type)}`);
      });
      return `.subckt ${inner?.id ?? type} ${connections.join(" ")}\n.cname ${coin(`${type}@${line}`)}`;
    }

    const body = statements.flatMap((statement) => {
      const { line, words, rows } = statement;
      const [keyword, ...names] = words;
      if ([".inputs", ".outputs", ".clock"].includes(keyword)) return [];
      if (keyword === ".latch") return latch(statement);
      if (keyword === ".subckt" || keyword === ".gate") return instance(statement);
      if (keyword === ".conn" && names.length === 2) return `.conn ${names.map(net).join(" ")}`;
      if (keyword !== ".names" || names.length === 0) refuse(line, `cannot read ${quote(words.join(" "))}`);
      checkTable(statement, refuse);
      const table = rows.map((row) => row.words.join(" "));
      if (table.join() === "1 1") return `.conn ${names.map(net).join(" ")}`;
      // A table with no rows is 0, whatever its inputs.
      return [`.names ${(rows.length ? names : names.slice(-1)).map(net).join(" ")}`, ...table];
    });
    return [
      `.model ${id}`,
      ...[...inputs.values()].map((ours) => `.inputs ${ours}`),
      ...[...outputs].map(([name, ours]) => `.outputs ${ours}\n.conn ${net(name)} ${ours}`),
      ...body,
      ".end\n",
    ];
  });
  return {
    text: text.join("\n"),
    top: [outermost.id, top.name],
    restore: (message) => message.replace(/blif(\d{8})/g, (whole, index: string) => theirs[Number(index)] ?? whole),
  };
}
