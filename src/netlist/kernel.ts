import type { Circuit } from "./circuit.ts";
import { firstAnd, type Literal, type Logic, toLogic } from "./logic.ts";

/**
 * Generated straight-line code for one evaluation. Each vector is an array and the index of its first word.
 * The results must not overlap the arguments.
 */
export type Kernel = (
  state: Int32Array,
  stateAt: number,
  inputs: Int32Array,
  inputsAt: number,
  newState: Int32Array,
  newStateAt: number,
  outputs: Int32Array,
  outputsAt: number,
) => void;

/** `packed`: one tick, 32 pins to a word. `lanes`: 32 independent ticks, one word to a pin. */
export type Layout = "packed" | "lanes";

const PARAMETERS = "s,sAt,x,xAt,n,nAt,y,yAt";
/** V8 does not optimise very long functions, so large circuits are cut into parts of about this many operands. */
const OPERANDS_PER_PART = 3_000;

/** One statement of generated code. `text` gets the expressions of the literals that it `reads`. */
interface Statement {
  reads: Literal[];
  defines?: number;
  text: (operands: string[]) => string;
}

function stores(array: string, literals: Literal[], layout: Layout): Statement[] {
  const perWord = layout === "packed" ? 32 : 1;
  return Array.from({ length: Math.ceil(literals.length / perWord) }, (_, word) => ({
    reads: literals.slice(word * perWord, (word + 1) * perWord),
    text: (bits): string =>
      `${array}[${array}At+${word}]=${layout === "lanes" ? bits[0] : bits.map((bit, i) => `(${bit}&1)<<${i}`).join("|")};`,
  }));
}

function statements(logic: Logic, layout: Layout): Statement[] {
  const gates = logic.ands.map((reads, i): Statement => {
    const node = firstAnd(logic) + i;
    return { reads, defines: node, text: ([a, b]) => `const v${node}=${a}&${b};` };
  });
  return [...gates, ...stores("n", logic.newState, layout), ...stores("y", logic.outputs, layout)];
}

function cut(all: Statement[]): Statement[][] {
  const parts: Statement[][] = [];
  let operands = Infinity;
  for (const statement of all) {
    if (operands >= OPERANDS_PER_PART) [operands, parts[parts.length]] = [0, []];
    parts[parts.length - 1].push(statement);
    operands += statement.reads.length;
  }
  return parts;
}

/** Compiles a circuit. Only numbers reach the generated source, so no netlist can inject code. */
export function generateKernel(circuit: Circuit, layout: Layout): Kernel {
  const logic = toLogic(circuit);
  const parts = cut(statements(logic, layout));
  // A node that a later part reads crosses over in the array `w`.
  const crossing = new Map<number, number>();

  function load(node: number): string {
    if (node === 0) return "0";
    if (node >= firstAnd(logic)) {
      if (!crossing.has(node)) crossing.set(node, crossing.size);
      return `w[${crossing.get(node)}]`;
    }
    const [array, pin] = node <= logic.nIn ? ["x", node - 1] : ["s", node - 1 - logic.nIn];
    return layout === "lanes" ? `${array}[${array}At+${pin}]` : `${array}[${array}At+${pin >>> 5}]>>${pin & 31}`;
  }

  function body(part: Statement[]): string {
    const present = new Set<number>();
    let source = "";
    for (const { reads, defines, text } of part) {
      for (const node of reads.map((literal) => literal >>> 1)) {
        if (!present.has(node)) source += `const v${node}=${load(node)};`;
        present.add(node);
      }
      source += text(reads.map((literal) => `${literal & 1 ? "~" : ""}v${literal >>> 1}`));
      if (defines === undefined) continue;
      present.add(defines);
      if (crossing.has(defines)) source += `w[${crossing.get(defines)}]=v${defines};`;
    }
    return source;
  }

  // Last part first, so that each part knows which of its nodes are wanted later.
  const bodies = parts.toReversed().map(body).reverse();
  const source =
    bodies.length === 1
      ? `return (${PARAMETERS})=>{${bodies[0]}}`
      : bodies.map((text, i) => `const p${i}=(${PARAMETERS})=>{${text}};`).join("") +
        `return (${PARAMETERS})=>{${bodies.map((_, i) => `p${i}(${PARAMETERS});`).join("")}}`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- compiling the netlist is the point
  const link = new Function("w", source) as (scratch: Int32Array) => Kernel;
  return link(new Int32Array(crossing.size));
}

const kernels: Record<Layout, WeakMap<object, Kernel>> = { packed: new WeakMap(), lanes: new WeakMap() };

/** The kernel of a circuit, compiled on first use. */
export function kernelOf(circuit: Circuit, layout: Layout): Kernel {
  let kernel = kernels[layout].get(circuit.gates);
  if (!kernel) kernels[layout].set(circuit.gates, (kernel = generateKernel(circuit, layout)));
  return kernel;
}
