import type { Z3_ast, Z3_context, Z3_solver, Z3Core } from "z3-solver";
import type { Literal } from "../netlist/logic.ts";
import type { Graph } from "./graph.ts";

/** When the solver gives up. A bound on conflicts gives the same answer on every machine; a deadline does not. */
export interface Effort {
  conflicts?: number;
  /** On the clock of `performance.now()`. */
  deadline?: number;
}

/** One bit for each variable of a row, that there is no such row, or that the effort ran out first. */
export type Answer = Uint8Array | "impossible" | "undecided";

const SATISFIABLE = 1;
const UNSATISFIABLE = -1;
const NO_LIMIT = 2 ** 32 - 1;
const INTERRUPT_EVERY_MS = 100;

let loaded: Promise<{ Z3: Z3Core }> | undefined;
/** z3 runs one call at a time in a process. */
let queue: Promise<unknown> = Promise.resolve();

/** Answers questions about one graph, which may grow between them. What it learns carries over. */
export class Solver {
  readonly #z3: Z3Core;
  readonly #context: Z3_context;
  readonly #solver: Z3_solver;
  readonly #graph: Graph;
  readonly #terms = new Map<number, Z3_ast>();

  private constructor(z3: Z3Core, graph: Graph) {
    const config = z3.mk_config();
    this.#z3 = z3;
    this.#graph = graph;
    this.#context = z3.mk_context(config);
    z3.del_config(config);
    this.#solver = z3.mk_solver_for_logic(this.#context, z3.mk_string_symbol(this.#context, "QF_FD"));
    z3.solver_inc_ref(this.#context, this.#solver);
    this.#terms.set(0, z3.mk_false(this.#context));
  }

  /** Lends a solver to `work`, which must not ask for another. z3 is loaded on first use. */
  static with<T>(graph: Graph, work: (solver: Solver) => Promise<T>): Promise<T> {
    const turn = queue.then(async () => {
      const { Z3 } = await (loaded ??= import("z3-solver").then(({ init }) => init()));
      const solver = new Solver(Z3, graph);
      try {
        return await work(solver);
      } finally {
        Z3.solver_dec_ref(solver.#context, solver.#solver);
        Z3.del_context(solver.#context);
      }
    });
    queue = turn.catch(() => undefined);
    return turn;
  }

  /** Looks for a row on which `goal` is true. */
  async satisfy(goal: Literal, { conflicts = NO_LIMIT, deadline = Infinity }: Effort = {}): Promise<Answer> {
    if (goal === 0) return "impossible";
    const [z3, context, solver] = [this.#z3, this.#context, this.#solver];
    this.#define(goal >>> 1);
    const params = z3.mk_params(context);
    z3.params_inc_ref(context, params);
    z3.params_set_uint(context, params, z3.mk_string_symbol(context, "max_conflicts"), conflicts);
    z3.solver_set_params(context, solver, params);
    z3.params_dec_ref(context, params);

    const timer = setInterval(() => {
      if (performance.now() > deadline) z3.solver_interrupt(context, solver);
    }, INTERRUPT_EVERY_MS);
    try {
      const status: number = await z3.solver_check_assumptions(context, solver, goal === 1 ? [] : [this.#term(goal)]);
      return status === SATISFIABLE ? this.#model() : status === UNSATISFIABLE ? "impossible" : "undecided";
    } finally {
      clearInterval(timer);
    }
  }

  #term(literal: Literal): Z3_ast {
    const term = this.#terms.get(literal >>> 1) as Z3_ast;
    return literal & 1 ? this.#z3.mk_not(this.#context, term) : term;
  }

  /** Gives z3 the clauses of the gates under `root` that it lacks. */
  #define(root: number): void {
    const [z3, context, { first, ands }] = [this.#z3, this.#context, this.#graph];
    const sort = z3.mk_bool_sort(context);
    const added: number[] = [];
    const pending = [root];
    for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
      if (this.#terms.has(node)) continue;
      this.#terms.set(node, z3.mk_const(context, z3.mk_int_symbol(context, node), sort));
      if (node < first) continue;
      added.push(node);
      pending.push(...ands[node - first].map((literal) => literal >>> 1));
    }
    for (const node of added) {
      const [a, b] = ands[node - first];
      for (const clause of [
        [2 * node + 1, a],
        [2 * node + 1, b],
        [2 * node, a ^ 1, b ^ 1],
      ]) {
        const terms = clause.map((literal) => this.#term(literal));
        z3.solver_assert(context, this.#solver, z3.mk_or(context, terms));
      }
    }
  }

  #model(): Uint8Array {
    const [z3, context] = [this.#z3, this.#context];
    const model = z3.solver_get_model(context, this.#solver);
    z3.model_inc_ref(context, model);
    const bits = Uint8Array.from({ length: this.#graph.first - 1 }, (_, index) => {
      const term = this.#terms.get(1 + index);
      const value = term && z3.model_eval(context, model, term, true);
      return value && (z3.get_bool_value(context, value) as number) === SATISFIABLE ? 1 : 0;
    });
    z3.model_dec_ref(context, model);
    return bits;
  }
}
