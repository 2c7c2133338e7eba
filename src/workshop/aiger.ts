import { quote, TabletError } from "../errors.ts";
import { formatCount } from "../format.ts";
import { firstAnd, type Literal, type Logic, prune } from "../netlist/logic.ts";
import { defaultPins, invertedPin, type Pins } from "../netlist/pins.ts";
import { MAX_GATES, MAX_PINS } from "../netlist/records.ts";
import { Graph, resultsOf, variable } from "./graph.ts";

/** An AIGER file's circuit. Latches that start at 1 are stored inverted. */
export interface Aiger {
  logic: Logic;
  pins: Pins;
}

/** Reads the lines and the packed numbers of a file, and refuses to run off its end. */
class Reader {
  readonly #bytes: Buffer;
  #at = 0;
  #line = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get done(): boolean {
    return this.#at >= this.#bytes.length;
  }

  line(): string {
    const end = this.#bytes.indexOf("\n", this.#at);
    const text = this.#bytes.toString("utf8", this.#at, end < 0 ? undefined : end);
    this.#at = end < 0 ? this.#bytes.length : end + 1;
    this.#line++;
    return text.trim();
  }

  /** A line of `least` to `most` literals. */
  literals(what: string, least: number, most: number, highest: number): number[] {
    if (this.done) throw new TabletError(`the file is truncated: it ends before ${what}`);
    const text = this.line();
    const numbers = text.split(/\s+/).map((word) => (/^\d+$/.test(word) ? Number(word) : Infinity));
    if (numbers.length >= least && numbers.length <= most && Math.max(...numbers) <= highest) return numbers;
    throw new TabletError(
      `line ${this.#line}: expected ${what}, with no literal above ${highest}, found ${quote(text)}`,
    );
  }

  /** A number in seven bits to a byte. */
  packed(what: string): number {
    let value = 0;
    for (let scale = 1; !this.done; scale *= 128) {
      const byte = this.#bytes[this.#at++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new TabletError(`the file is truncated: it ends inside ${what}`);
  }
}

function parseHeader(line: string): { binary: boolean; counts: number[] } {
  const header = /^a([ai])g((?: +\d+){5,9})$/.exec(line);
  if (!header) throw new TabletError(`expected an AIGER header such as "aag 3 2 0 1 1", found ${quote(line)}`);
  const [variables, nIn, nState, nOut, nAnd, nBad = 0, ...others] = header[2].trim().split(/ +/).map(Number);
  for (const [what, count, most] of [
    ["inputs", nIn, MAX_PINS],
    ["outputs", nOut + nBad, MAX_PINS],
    ["variables", variables, MAX_GATES],
  ] as const) {
    if (count > most) throw new TabletError(`it declares ${count} ${what}; the most is ${formatCount(most)}`);
  }
  const binary = header[1] === "i";
  if (binary ? variables !== nIn + nState + nAnd : variables < nIn + nState + nAnd) {
    throw new TabletError(`its ${variables} variables do not fit its inputs, latches and gates`);
  }
  if (others.some(Boolean))
    throw new TabletError("it has constraints, justice or fairness, which a tablet cannot hold");
  return { binary, counts: [variables, nIn, nState, nOut, nBad, nAnd] };
}

/** Builds the gates behind a literal. The text form may list gates in any order. */
function linker(graph: Graph, built: Int32Array, gates: ReadonlyMap<number, number[]>): (literal: number) => Literal {
  const linked = (literal: number): Literal => built[literal >>> 1] ^ (literal & 1);
  return (root) => {
    const path = built[root >>> 1] < 0 ? [root >>> 1] : [];
    while (path.length > 0) {
      const node = path[path.length - 1];
      const operands = gates.get(node);
      if (!operands) throw new TabletError(`literal ${2 * node} is read, but nothing defines it`);
      if (path.length > gates.size) throw new TabletError(`literal ${2 * node} is in a loop with no latch in it`);
      const missing = operands.find((literal) => built[literal >>> 1] < 0);
      if (missing !== undefined) path.push(missing >>> 1);
      else built[path.pop() as number] = graph.and(linked(operands[0]), linked(operands[1]));
    }
    return linked(root);
  };
}

function readSymbols(reader: Reader, logic: Logic, nOut: number): Record<keyof Pins, string[]> {
  const names = defaultPins(logic) as Record<keyof Pins, string[]>;
  const lists: Record<string, string[]> = { i: names.inputs, l: names.state, o: names.outputs, b: names.outputs };
  while (!reader.done) {
    const line = reader.line();
    if (line === "c") break;
    if (line === "") continue;
    // yosys lists all the names of a latch, and the first will do.
    const [, kind, position, name] = /^(l)(\d+) +(\S+)/.exec(line) ?? /^([iob])(\d+) +(.+)/.exec(line) ?? [];
    const pin = Number(position) + (kind === "b" ? nOut : 0);
    if (!kind || pin >= lists[kind].length) throw new TabletError(`expected a pin's name, found ${quote(line)}`);
    lists[kind][pin] = name;
  }
  return names;
}

/** Reads AIGER, text or binary. Bad-state properties are outputs, after the others. */
export function parseAiger(bytes: Uint8Array): Aiger {
  const reader = new Reader(bytes);
  const { binary, counts } = parseHeader(reader.line());
  const [variables, nIn, nState, nOut, nBad, nAnd] = counts;
  const read = (what: string, least: number, most = least): number[] =>
    reader.literals(what, least, most, 2 * variables + 1);
  const built = new Int32Array(1 + variables).fill(-1, 1);
  const gates = new Map<number, number[]>();
  function fresh(literal: number): number {
    if (!(literal & 1) && built[literal >>> 1] < 0 && !gates.has(literal >>> 1)) return literal >>> 1;
    throw new TabletError(`literal ${literal} cannot be defined: it is constant, inverted or defined already`);
  }

  for (let i = 0; i < nIn; i++) built[fresh(binary ? variable(i) : read(`input ${i}`, 1)[0])] = variable(i);
  const latches = Array.from({ length: nState }, (_, i) => {
    const what = `latch ${i}`;
    const [own, next, first = 0] = binary ? [variable(nIn + i), ...read(what, 1, 2)] : read(what, 2, 3);
    if (first > 1 && first !== own) throw new TabletError(`${what} must start at 0, at 1, or at its own literal`);
    const inverted = Number(first === 1);
    built[fresh(own)] = variable(nIn + i) ^ inverted;
    return { next, inverted };
  });
  const outputs = Array.from({ length: nOut + nBad }, (_, i) => read(`output ${i}`, 1)[0]);
  for (let i = 0; i < nAnd; i++) {
    const [what, own] = [`gate ${i}`, variable(nIn + nState + i)];
    const left = binary ? own - reader.packed(what) : 0;
    const [result, ...operands] = binary ? [own, left, left - reader.packed(what)] : read(what, 3);
    if (!(operands[1] >= 0)) throw new TabletError(`${what} reads a literal below 0`);
    gates.set(fresh(result), operands);
  }

  const graph = new Graph({ nIn, nState });
  const link = linker(graph, built, gates);
  const newState = latches.map(({ next, inverted }) => link(next) ^ inverted);
  const logic = graph.toLogic({ newState, outputs: outputs.map(link) });
  const names = readSymbols(reader, logic, nOut);
  const state = names.state.map((name, i) => (latches[i].inverted ? invertedPin(name) : name));
  return { logic, pins: { ...names, state } };
}

/** A circuit with its state cut open: the state follows the inputs, and the new state comes ahead of the outputs. */
export function withoutState(logic: Logic): Logic {
  const outputs = resultsOf(logic);
  return prune({
    ands: logic.ands,
    nIn: logic.nIn + logic.nState,
    nState: 0,
    nOut: outputs.length,
    newState: [],
    outputs,
  });
}

/** The binary AIGER file of a circuit that has no state. */
export function formatAiger(logic: Logic): Uint8Array {
  const { nIn, ands, outputs } = logic;
  const head = [`aig ${nIn + ands.length} ${nIn} 0 ${outputs.length} ${ands.length}`, ...outputs, ""].join("\n");
  const body: number[] = [];
  ands.forEach(([a, b], i) => {
    for (let delta of [2 * (firstAnd(logic) + i) - Math.max(a, b), Math.abs(a - b)]) {
      for (; delta > 127; delta >>>= 7) body.push(128 | (delta & 127));
      body.push(delta);
    }
  });
  return new Uint8Array(Buffer.concat([Buffer.from(head), Buffer.from(body)]));
}
