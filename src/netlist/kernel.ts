import { wordLength } from "./bits.ts";
import type { Circuit } from "./circuit.ts";
import { interpreterOf, type TickFunction } from "./interpreter.ts";
import { firstAnd, type Literal, type Logic, toLogic } from "./logic.ts";

/**
 * Generated straight-line code for one evaluation. The results must not overlap the arguments.
 */
export type Kernel = TickFunction;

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

/** A circuit this small compiles in a few milliseconds, and V8 soon optimises the code. */
export const SMALL_GATES = 1_000;
/** Beyond this, generated code outgrows the processor's caches, and a loop over a table is as quick. */
const MAX_COMPILED_GATES = 20_000;
/** Between the two, code is generated once the loop has had about as much work as compiling would take. */
const TICKS_BEFORE_COMPILING: Record<Layout, number> = { packed: 4_000, audit: 400_000 };

/** What is known of how to run one circuit in one layout. */
interface Tier {
  ticks: number;
  kernel?: Kernel;
  interpreter?: TickFunction;
}

const tiers: Record<Layout, WeakMap<object, Tier>> = { packed: new WeakMap(), audit: new WeakMap() };

function tierOf(circuit: Circuit, layout: Layout, ticks: number): Tier {
  let tier = tiers[layout].get(circuit.gates);
  if (!tier) tiers[layout].set(circuit.gates, (tier = { ticks: 0 }));
  if (tier.kernel) return tier;
  tier.ticks += ticks;
  const most = tier.ticks > TICKS_BEFORE_COMPILING[layout] ? MAX_COMPILED_GATES : SMALL_GATES;
  if (circuit.gates.length <= most) tier.kernel = generateKernel(circuit, layout);
  return tier;
}

/** The quickest way to evaluate this many further ticks, one at a time. */
export function stepperOf(circuit: Circuit, ticks: number): TickFunction {
  const tier = tierOf(circuit, "packed", ticks);
  return tier.kernel ?? (tier.interpreter ??= interpreterOf(circuit));
}

/** The code that audits a circuit, if it is worth compiling for this many further ticks. */
export function auditKernelOf(circuit: Circuit, ticks: number): Kernel | undefined {
  return tierOf(circuit, "audit", ticks).kernel;
}
