import { toHex } from "../netlist/bits.ts";
import { FIRST_INPUT, type Gate, type Nand } from "../netlist/records.ts";

/** The number of a signal: 0 and 1 are the constants, then come the inputs, the state bits and the gates. */
export type Wire = number;

/**
 * NAND gates under construction, with constants folded and equal gates built once. The workshop lays circuits out
 * better, but it keeps improving, and the bytes of a rule file's tablet must never change.
 */
export class Gates {
  readonly #first: Wire;
  readonly #nands: [Wire, Wire][] = [];
  readonly #known = new Map<string, Wire>();

  constructor(nIn: number, nState: number) {
    this.#first = FIRST_INPUT + nIn + nState;
  }

  nand(a: Wire, b: Wire): Wire {
    if (a > b) [a, b] = [b, a];
    if (a === 0 || this.#inverseOf(b) === a) return 1;
    if (b === 1) return 0;
    if (a === 1) a = b;
    const known = (a === b ? this.#inverseOf(a) : undefined) ?? this.#known.get(`${a} ${b}`);
    if (known !== undefined) return known;
    const signal = this.#first + this.#nands.push([a, b]) - 1;
    this.#known.set(`${a} ${b}`, signal);
    return signal;
  }

  not(a: Wire): Wire {
    return this.nand(a, a);
  }

  and(...signals: Wire[]): Wire {
    return signals.reduce((all, signal) => this.not(this.nand(all, signal)), 1);
  }

  or(...signals: Wire[]): Wire {
    return signals.reduce((any, signal) => this.nand(this.not(any), this.not(signal)), 0);
  }

  choose(condition: Wire, then: Wire, otherwise: Wire): Wire {
    return this.or(this.and(condition, then), this.and(this.not(condition), otherwise));
  }

  /** The records: the state bits, the gates that are needed, the digest, and last the outputs. */
  records(newState: readonly Wire[], outputs: readonly Wire[], digest: Uint8Array): Gate[] {
    const last = outputs.map((signal) => this.#operandsOf(signal) ?? [this.not(signal), this.not(signal)]);
    const needed = new Set([...newState, ...last.flat()]);
    // A set also visits what is added to it on the way.
    for (const signal of needed) for (const operand of this.#operandsOf(signal) ?? []) needed.add(operand);
    const body = [...needed].filter((signal) => signal >= this.#first).sort((a, b) => a - b);
    const moved = new Map(body.map((signal, index) => [signal, this.#first + index]));
    const move = (signal: Wire): Wire => moved.get(signal) ?? signal;
    const nand = ([a, b]: readonly Wire[]): Nand => ({ op: "nand", a: move(a), b: move(b) });
    return [
      ...newState.map((signal): Gate => ({ op: "latch", d: move(signal) })),
      ...body.map((signal) => nand(this.#nands[signal - this.#first])),
      ...digestGates(digest, this.#first + body.length),
      ...last.map(nand),
    ];
  }

  #operandsOf(signal: Wire): readonly Wire[] | undefined {
    return signal < this.#first ? undefined : this.#nands[signal - this.#first];
  }

  #inverseOf(signal: Wire): Wire | undefined {
    const operands = this.#operandsOf(signal);
    return operands && operands[0] === operands[1] ? operands[0] : undefined;
  }
}

/**
 * Writes a digest whole into gates that no output or state bit reads: each operand is one digit, whose base is the
 * number of signals before its gate. Every other gate is read, so the bytes tell which gates these are.
 */
function digestGates(digest: Uint8Array, first: Wire): Nand[] {
  const gates: Nand[] = [];
  let rest = BigInt(toHex(digest));
  for (let room = 1n; room < 1n << BigInt(8 * digest.length);) {
    const base = BigInt(first + gates.length);
    gates.push({ op: "nand", a: Number(rest % base), b: Number((rest / base) % base) });
    rest /= base * base;
    room *= base * base;
  }
  return gates;
}
