import type { Circuit } from "../../netlist/circuit.ts";
import { FIRST_INPUT, type Gate, type Nand } from "../../netlist/records.ts";
import { resultSignals } from "./samples.ts";

/**
 * A NAND circuit that can be rewired in place. Nodes are numbered like the signals of a circuit whose LATCH records
 * come first. Each output has a gate of its own, which only later outputs and latches read, so that the gate count is
 * exactly that of the netlist.
 */
export class Network {
  /** The first node that is a gate. */
  readonly firstGate: number;
  readonly a: Int32Array;
  readonly b: Int32Array;
  /** How many gates and results read each node. A gate that nothing reads is dead. */
  readonly readers: Int32Array;
  /** 1 + the output that a gate yields; 0 for every other node. */
  readonly output: Int32Array;
  /** How many results a node is. */
  readonly resultCount: Int32Array;
  /** The `size` live gates, each after the gates that it reads. */
  readonly order: Int32Array;
  size = 0;
  readonly #shape: Circuit;
  #results: number[] = [];
  #free: number[] = [];
  readonly #pending: Int32Array;

  /** Has room for `nodes` nodes, constants and variables included. */
  constructor(shape: Circuit, nodes: number) {
    this.#shape = shape;
    this.firstGate = FIRST_INPUT + shape.nIn + shape.nState;
    this.a = new Int32Array(nodes);
    this.b = new Int32Array(nodes);
    this.readers = new Int32Array(nodes);
    this.output = new Int32Array(nodes);
    this.resultCount = new Int32Array(nodes);
    this.order = new Int32Array(nodes);
    this.#pending = new Int32Array(2 * nodes);
  }

  /** How many more gates fit. */
  get room(): number {
    return this.#free.length;
  }

  load(circuit: Circuit): void {
    const { nState, gates } = circuit;
    for (const counts of [this.readers, this.output, this.resultCount]) counts.fill(0);
    this.size = gates.length - nState;
    for (let i = 0; i < this.size; i++) {
      const node = (this.order[i] = this.firstGate + i);
      ({ a: this.a[node], b: this.b[node] } = gates[nState + i] as Nand);
    }
    this.#results = resultSignals(circuit);
    this.#results.forEach((node, i) => {
      this.hold(node);
      this.resultCount[node]++;
      if (i >= nState) this.output[node] = 1 + i - nState;
    });
    this.#free = [];
    for (let node = this.a.length - 1; node >= this.firstGate + this.size; node--) this.#free.push(node);
  }

  save(): Circuit {
    const { nIn, nOut, nState } = this.#shape;
    const body = this.order.subarray(0, this.size).filter((node) => !this.output[node]);
    const nands = [...body, ...this.#results.slice(nState)];
    const signals = this.a.map((_, node) => node);
    nands.forEach((node, i) => (signals[node] = this.firstGate + i));
    const gates: Gate[] = this.#results.slice(0, nState).map((node) => ({ op: "latch", d: signals[node] }));
    for (const node of nands) gates.push({ op: "nand", a: signals[this.a[node]], b: signals[this.b[node]] });
    return { nIn, nOut, nState, gates };
  }

  /** Adds a reader to a node, and counts the dead gates that this brings back. */
  hold(node: number): number {
    return this.#count(node, 1);
  }

  /** Takes a reader from a node, and counts the gates that die of it. */
  release(node: number): number {
    return this.#count(node, -1);
  }

  #count(root: number, change: number): number {
    const pending = this.#pending;
    let gates = 0;
    pending[0] = root;
    for (let top = 1; top > 0;) {
      const node = pending[--top];
      const before = this.readers[node];
      this.readers[node] = before + change;
      if (node < this.firstGate || (before > 0 && before + change > 0)) continue;
      gates++;
      pending[top++] = this.a[node];
      pending[top++] = this.b[node];
    }
    return gates;
  }

  /** A dead gate that is in no order yet. */
  allocate(a: number, b: number): number {
    const node = this.#free.pop() as number;
    this.a[node] = a;
    this.b[node] = b;
    return node;
  }

  /** Gives back a dead gate. */
  discard(node: number): void {
    this.#free.push(node);
  }

  /** Makes every reader of `gate` read `node` instead. */
  redirect(gate: number, node: number): void {
    const { a, b, readers, resultCount } = this;
    for (let i = 0; i < this.size; i++) {
      const reader = this.order[i];
      if (a[reader] === gate) a[reader] = node;
      if (b[reader] === gate) b[reader] = node;
    }
    if (resultCount[gate]) this.#results = this.#results.map((result) => (result === gate ? node : result));
    resultCount[node] += resultCount[gate];
    resultCount[gate] = 0;
    this.hold(node);
    readers[node] += readers[gate] - 1;
    readers[gate] = 1;
    this.release(gate);
  }
}
