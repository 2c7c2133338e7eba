import type { Circuit } from "../../netlist/circuit.ts";
import type { Random } from "../random.ts";
import { type Columns, createColumns, loadVariables } from "./columns.ts";
import { Network } from "./network.ts";

const TRUE = 1;
/** The most NANDs that one move chains below the gate that it rewires. */
const MAX_DEPTH = 3;
/** Each link of a chain may bring a new gate at its side. */
const MAX_NEW_GATES = 2 * MAX_DEPTH;
/** How many first operands one search for a pair tries. */
const MAX_TRIES = 24;
/** The chances of a move's choices. Results vary little with them. */
const CHANCE = {
  /** Look for two operands among the existing signals before adding a link: at the gate, and further down. */
  pairAtTop: 0.2,
  pairBelow: 0.7,
  /** Keep one of the gate's operands as the first side. */
  keepOperand: 0.3,
  /** Make a new gate for a side, and make it an inverter. */
  newSide: 0.3,
  inverter: 0.6,
  /** Times `growth`: leave a duplicate gate in place, so that it can grow apart from its twin. */
  spareDuplicate: 0.9,
};

/**
 * A random walk among circuits that agree on the sample rows.
 *
 * A step picks a gate, finds the rows on which its value matters, and rebuilds it from other signals so that it keeps
 * its value on those rows. The walk proves nothing: its circuits are candidates.
 */
export class Walk {
  readonly network: Network;
  /** The gates that steps choose from, kept up to date as gates come and go. If empty, steps choose from all. */
  window: number[] = [];
  /** 1 for each node that steps do not try as an operand. */
  readonly far: Uint8Array;
  readonly #columns: Columns;
  readonly #random: Random;
  /** Columns: one for each node, one for each node with the gate inverted, then the masks. */
  readonly #nodes: number;
  readonly #masks: number;
  /** Lists: the signals that the gate may read, and two for filtering them. */
  readonly #usable: number;
  readonly #ones: number;
  readonly #zeros: number;
  #usableCount = 0;
  /** The chosen gate and all that depends on it, in order. */
  readonly #cone: Int32Array;
  #coneSize = 0;
  readonly #inCone: Uint8Array;
  /** The move being tried: `NAND(sides[0], NAND(sides[1], ... NAND(left, right)))`. */
  readonly #sides = new Int32Array(MAX_DEPTH);
  #left = 0;
  #right = 0;
  readonly #created = new Int32Array(MAX_NEW_GATES);
  #createdCount = 0;

  private constructor(columns: Columns, network: Network, random: Random) {
    const nodes = network.a.length;
    this.network = network;
    this.#columns = columns;
    this.#random = random;
    this.#nodes = nodes;
    this.#masks = 2 * nodes;
    this.#usable = (this.#masks + 3) * columns.stride;
    this.#ones = this.#usable + nodes;
    this.#zeros = this.#ones + nodes;
    this.#cone = new Int32Array(nodes);
    this.#inCone = new Uint8Array(nodes);
    this.far = new Uint8Array(nodes);
  }

  /** For circuits of the given shape, with up to `nodes` signals. */
  static async create(shape: Circuit, nodes: number, rows: number, random: Random): Promise<Walk> {
    return new Walk(await createColumns(rows, 2 * nodes + 3, 3 * nodes), new Network(shape, nodes), random);
  }

  /** Goes on from a circuit whose LATCH records come first, on the given rows. */
  start(circuit: Circuit, variables: readonly Int32Array[]): void {
    const { network } = this;
    network.load(circuit);
    this.window = [];
    loadVariables(this.#columns, variables);
    for (let i = 0; i < network.size; i++) this.#evaluate(network.order[i]);
  }

  /** Tries one move. One that adds `n` gates is allowed with probability `growth ** n`. */
  step(growth: number): void {
    const { network, window } = this;
    const random = this.#random;
    const gate = window.length ? window[random.below(window.length)] : network.order[random.below(network.size)];
    const on = this.#masks;
    const off = on + 1;
    const care = on + 2;
    this.#findCone(gate);
    this.#findCare(care);
    this.#columns.and(on, care, gate);
    this.#columns.without(off, care, gate);
    this.#createdCount = 0;
    const merged = random.fraction() >= growth * CHANCE.spareDuplicate && this.#merge(gate, on, off);
    if (merged || (network.room >= MAX_NEW_GATES && this.#rebuild(gate, on, off, growth))) this.#settle(gate);
    for (let i = 0; i < this.#coneSize; i++) this.#inCone[this.#cone[i]] = 0;
  }

  #evaluate(gate: number): void {
    this.#columns.nand(gate, this.network.a[gate], this.network.b[gate]);
  }

  /** Splits the nodes into the gate's cone and the signals that it may read without making a loop. */
  #findCone(gate: number): void {
    const { a, b, order, size, output, firstGate } = this.network;
    const { words } = this.#columns;
    const inCone = this.#inCone;
    const cone = this.#cone;
    const { far } = this;
    let coneSize = 0;
    let usable = this.#usable;
    for (let node = 0; node < firstGate; node++) if (!far[node]) words[usable++] = node;
    for (let i = 0; i < size; i++) {
      const node = order[i];
      const inside = inCone[a[node]] | inCone[b[node]] | Number(node === gate);
      inCone[node] = inside;
      cone[coneSize] = words[usable] = node;
      coneSize += inside;
      usable += Number((inside | output[node] | far[node]) === 0);
    }
    this.#coneSize = coneSize;
    this.#usableCount = usable - this.#usable;
  }

  /** The rows on which inverting the gate changes a result. */
  #findCare(care: number): void {
    const { a, b, resultCount } = this.network;
    const columns = this.#columns;
    const inCone = this.#inCone;
    const inverted = this.#nodes;
    const gate = this.#cone[0];
    columns.and(care, TRUE, Number(resultCount[gate] > 0));
    if (resultCount[gate]) return;
    columns.nand(inverted + gate, gate, gate);
    for (let i = 1; i < this.#coneSize; i++) {
      const node = this.#cone[i];
      columns.nand(inverted + node, a[node] + inverted * inCone[a[node]], b[node] + inverted * inCone[b[node]]);
      if (resultCount[node]) columns.addDifference(care, node, inverted + node);
    }
  }

  /** The usable signals, with the outputs before `limit` as well. */
  #withOutputs(limit: number): number {
    const { order, size, output } = this.network;
    let count = this.#usableCount;
    for (let i = 0; i < size && limit > 1; i++) {
      const node = order[i];
      const earlier = output[node] > 0 && output[node] < limit;
      if (earlier && !this.#inCone[node]) this.#columns.words[this.#usable + count++] = node;
    }
    return count;
  }

  /** Replaces the gate by a signal that is already there. */
  #merge(gate: number, on: number, off: number): boolean {
    const columns = this.#columns;
    if (this.network.output[gate]) return false;
    const usable = this.#withOutputs(this.#coneSize === 1 ? this.#nodes : 0);
    const zeros = columns.zerosOn(off, this.#usable, usable, this.#zeros);
    const equal = columns.onesOn(on, this.#zeros, zeros, this.#ones);
    if (equal > 0) this.network.redirect(gate, this.#pick(this.#ones, equal));
    return equal > 0;
  }

  #pick(list: number, count: number): number {
    return this.#columns.words[list + this.#random.below(count)];
  }

  #create(a: number, b: number): number {
    const node = (this.#created[this.#createdCount++] = this.network.allocate(a, b));
    this.far[node] = 0;
    this.#evaluate(node);
    return node;
  }

  /** Gives the gate new operands, paid for by the gates that only it reads. */
  #rebuild(gate: number, on: number, off: number, growth: number): boolean {
    const { network } = this;
    const { a, b } = network;
    const random = this.#random;
    const sides = this.#sides;
    let budget = network.release(a[gate]) + network.release(b[gate]);
    while (random.fraction() < growth) budget++;

    let depth = 0;
    let found = false;
    let usable = this.#withOutputs(network.output[gate]);
    for (; budget >= 0; depth++) {
      // A NAND is 0 only where both operands are 1, so both must be 1 on every `off` row.
      const ones = this.#columns.onesOn(off, this.#usable, usable, this.#ones);
      const last = depth === MAX_DEPTH || budget === 0;
      const pairChance = depth === 0 ? CHANCE.pairAtTop : CHANCE.pairBelow;
      if (last || random.fraction() < pairChance) found = this.#findPair(gate, on, ones, budget);
      if (found || last) break;
      const side = (sides[depth] = this.#chooseSide(gate, off, ones, depth, budget));
      budget -= 1 + network.hold(side);
      // The other operand must be 1 on the `off` rows too, and 0 on the `on` rows that the side leaves at 1.
      this.#columns.and(on, on, side);
      const swap = on;
      on = off;
      off = swap;
      usable = this.#usableCount;
    }

    if (found) {
      let left = this.#left;
      let right = this.#right;
      for (let level = depth - 1; level >= 0; level--) {
        right = this.#create(left, right);
        left = sides[level];
      }
      a[gate] = left;
      b[gate] = right;
    }
    network.hold(a[gate]);
    network.hold(b[gate]);
    for (let level = 0; level < depth; level++) network.release(sides[level]);
    if (!found) for (let i = 0; i < this.#createdCount; i++) network.discard(this.#created[i]);
    return found;
  }

  /** One operand, old or new, that is 1 on every `off` row. */
  #chooseSide(gate: number, off: number, ones: number, depth: number, budget: number): number {
    const random = this.#random;
    const columns = this.#columns;
    const { a, b } = this.network;
    if (depth === 0 && random.fraction() < CHANCE.keepOperand) return random.below(2) ? a[gate] : b[gate];
    if (budget < 2 || random.fraction() >= CHANCE.newSide) return this.#pick(this.#ones, ones);
    const first = random.fraction() < CHANCE.inverter ? TRUE : this.#pick(this.#usable, this.#usableCount);
    const mask = this.#masks + 2;
    columns.and(mask, off, first);
    const partners = columns.zerosOn(mask, this.#usable, this.#usableCount, this.#zeros);
    return this.#create(first, this.#pick(this.#zeros, partners));
  }

  /** Picks at random, among the listed signals, an affordable new pair that is never both 1 on an `on` row. */
  #findPair(gate: number, on: number, ones: number, budget: number): boolean {
    const { network } = this;
    const columns = this.#columns;
    const { words, width, stride } = columns;
    const mask = this.#masks + 2;
    const a = network.a[gate];
    const b = network.b[gate];
    // One of any such pair is 0 on any given `on` row, which rules out most first operands.
    let word = this.#random.below(width);
    for (let i = 0; i < width && words[on * stride + word] === 0; i++) word = (word + 1) % width;
    const row = words[on * stride + word] & -words[on * stride + word];
    let seen = 0;
    for (let i = 0, tried = 0, start = this.#random.below(ones); i < ones && tried < MAX_TRIES; i++) {
      const left = words[this.#ones + ((start + i) % ones)];
      if (words[left * stride + word] & row) continue;
      tried++;
      columns.and(mask, on, left);
      const partners = columns.zerosOn(mask, this.#ones, ones, this.#zeros);
      if (partners === 0) continue;
      const remaining = budget - network.hold(left);
      for (let j = 0; j < partners && remaining >= 0; j++) {
        const right = words[this.#zeros + j];
        const unchanged = (left === a && right === b) || (left === b && right === a);
        // An inverter is offered once, as a NAND with the constant.
        if (unchanged || (right === left && left !== TRUE)) continue;
        const cost = network.hold(right);
        network.release(right);
        if (cost > remaining || this.#random.below(++seen) > 0) continue;
        this.#left = left;
        this.#right = right;
      }
      network.release(left);
    }
    return seen > 0;
  }

  /** Drops dead gates, puts the new ones and the cone last, and brings the cone's values up to date. */
  #settle(gate: number): void {
    const { network } = this;
    const { order, readers } = network;
    let size = 0;
    for (let i = 0; i < network.size; i++) {
      const node = order[i];
      if (readers[node] === 0) network.discard(node);
      else if (!this.#inCone[node]) order[size++] = node;
    }
    for (let i = 0; i < this.#createdCount; i++) order[size++] = this.#created[i];
    for (let i = readers[gate] ? 0 : 1; i < this.#coneSize; i++) this.#evaluate((order[size++] = this.#cone[i]));
    network.size = size;
    if (this.window.length === 0) return;
    this.window = this.window.filter((node) => readers[node] > 0);
    for (let i = 0; i < this.#createdCount; i++) this.window.push(this.#created[i]);
  }
}
