import { wordLength } from "./bits.ts";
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

/**
 * - `packed`: one tick, 32 pins to a word.
 * - `audit`: 32 ticks of a session, one word to a pin. `state` holds their claimed new state and then their claimed
 *   outputs, `newState` holds the same of the 32 ticks before, and the lanes that are wrong are set in `outputs[0]`.
 *   The indices are ignored.
 */
export type Layout = "packed" | "audit";

const PARAMETERS = "s,sAt,x,xAt,n,nAt,y,yAt";
/** V8 does not optimise very long functions, so large circuits are cut into parts of about this many operands. */
const OPERANDS_PER_PART = 1_500;

/** One statement of generated code, and the nodes that it reads. Node `i` is the variable `vi`. */
interface Statement {
  reads: number[];
  defines?: number;
  text: string;
}

function statements(logic: Logic, layout: Layout): Statement[] {
  // By De Morgan, a gate of two inverted variables is an OR that holds the node's inverse, and needs no NOT.
  const holdsInverse = new Uint8Array(firstAnd(logic) + logic.ands.length);
  const needsNot = (literal: Literal): number => (literal & 1) ^ holdsInverse[literal >>> 1];
  const operand = (literal: Literal): string => `${needsNot(literal) ? "~" : ""}v${literal >>> 1}`;

  const gates = logic.ands.map(([a, b], i): Statement => {
    const node = firstAnd(logic) + i;
    holdsInverse[node] = needsNot(a) & needsNot(b);
    const value = holdsInverse[node] ? `${operand(a ^ 1)}|${operand(b ^ 1)}` : `${operand(a)}&${operand(b)}`;
    return { reads: [a >>> 1, b >>> 1], defines: node, text: `const v${node}=${value};` };
  });

  if (layout === "audit") {
    const checks = [...logic.newState, ...logic.outputs].map((literal, pin) => ({
      reads: [literal >>> 1],
      text: `wrong|=${operand(literal)}^s[${pin}];`,
    }));
    return [...gates, ...checks];
  }

  const stores = (array: string, literals: Literal[]): Statement[] =>
    Array.from({ length: wordLength(literals.length) }, (_, word) => {
      const bits = literals.slice(32 * word, 32 * (word + 1));
      const packed = bits.map((literal, i) => `(v${literal >>> 1}&1)<<${i}`).join("|");
      const inverted = bits.reduce((mask, literal, i) => mask | (needsNot(literal) << i), 0);
      const text = `${array}[${array}At+${word}]=(${packed})^${inverted};`;
      return { reads: bits.map((literal) => literal >>> 1), text };
    });
  return [...gates, ...stores("n", logic.newState), ...stores("y", logic.outputs)];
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
function generateKernel(circuit: Circuit, layout: Layout): Kernel {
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
    if (layout === "packed") return `${array}[${array}At+${pin >>> 5}]>>${pin & 31}`;
    // In a session, the state before a tick is the state after it, one lane along.
    return array === "s" ? `s[${pin}]<<1|n[${pin}]>>>31` : `x[${pin}]`;
  }

  function body(part: Statement[]): string {
    const present = new Set<number>();
    let source = "";
    for (const { reads, defines, text } of part) {
      for (const node of reads) {
        if (!present.has(node)) source += `const v${node}=${load(node)};`;
        present.add(node);
      }
      source += text;
      if (defines === undefined) continue;
      present.add(defines);
      if (crossing.has(defines)) source += `w[${crossing.get(defines)}]=v${defines};`;
    }
    return layout === "audit" ? `let wrong=0;${source}y[0]|=wrong;` : source;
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

const kernels: Record<Layout, WeakMap<object, Kernel>> = { packed: new WeakMap(), audit: new WeakMap() };

/** The kernel of a circuit, compiled on first use. */
export function kernelOf(circuit: Circuit, layout: Layout): Kernel {
  let kernel = kernels[layout].get(circuit.gates);
  if (!kernel) kernels[layout].set(circuit.gates, (kernel = generateKernel(circuit, layout)));
  return kernel;
}
