import type { Literal } from "../../netlist/logic.ts";
import type { Memory } from "../../rules/pins.ts";
import { type Action, eventName, MOMENTS, type Rule } from "../../rules/rules.ts";
import type { Graph } from "../graph.ts";

/** A number as literals, low bit first. */
export type Bits = readonly Literal[];

/** Gives an input or state field by name. */
export type FieldReader = (name: string) => Bits;

/** Whether `bits` is `value`. */
export function equals(graph: Graph, bits: Bits, value: number): Literal {
  return graph.any(bits.map((bit, weight) => bit ^ ((value >> weight) & 1))) ^ 1;
}

function atLeast(graph: Graph, bits: Bits, value: number): Literal {
  if (value >= 2 ** bits.length) return 0;
  return bits.reduce((lower, bit, weight) => ((value >> weight) & 1 ? graph.and(bit, lower) : graph.or(bit, lower)), 1);
}

/**
 * What the rule language says of one tick, case by case as docs/rules.md words it. The compiler's gates are proved
 * against this, so it must not call or copy them: the two have in common only the names of the pins.
 */
export class Statement {
  /** Whether each rule applies to this tick. */
  readonly applies = new Map<Rule, Literal>();
  /** Whether each rule is the one that the tick names. */
  readonly named = new Map<Rule, Literal>();
  readonly answer: Record<Action | "grant" | "finish" | "paid", Literal>;
  readonly #graph: Graph;
  readonly #read: FieldReader;
  readonly #memories: ReadonlyMap<Rule, Memory>;

  /** @param otherAsks whether some rule that is not among `rules` asks a person about this call */
  constructor(
    graph: Graph,
    rules: readonly Rule[],
    memories: ReadonlyMap<Rule, Memory>,
    read: FieldReader,
    otherAsks = 0,
  ) {
    this.#graph = graph;
    this.#read = read;
    this.#memories = memories;
    const call = this.at("call");
    const unclear = graph.and(call, this.#flag("unclear"));
    let earlier = 0;
    for (const rule of rules) {
      const applies = graph.and(this.#shows(rule.event), this.#holds(rule));
      this.applies.set(rule, applies);
      this.named.set(rule, this.#all(applies, earlier ^ 1, rule.action === "abort" ? 1 : unclear ^ 1));
      earlier = graph.or(earlier, applies);
    }
    const some = (action: Action): Literal =>
      graph.any(rules.filter((rule) => rule.action === action).map((rule) => this.applies.get(rule) as Literal));
    const [abort, asks] = [some("abort"), graph.or(some("ask"), otherAsks)];
    const refused = graph.any([this.#flag("ended"), unclear, some("deny"), graph.and(asks, this.#flag("can_ask") ^ 1)]);
    const passes = this.#all(call, abort ^ 1, refused ^ 1);
    this.answer = {
      abort,
      deny: this.#all(equals(graph, read("moment"), MOMENTS.indexOf("call")), abort ^ 1, refused),
      ask: graph.and(passes, asks),
      grant: graph.and(passes, asks ^ 1),
      finish: this.at("end"),
      paid: graph.and(this.at("end"), some("deny") ^ 1),
    };
  }

  /** Whether this tick is of the given kind, in a session that goes on. */
  at(moment: (typeof MOMENTS)[number]): Literal {
    const kind = equals(this.#graph, this.#read("moment"), MOMENTS.indexOf(moment));
    return this.#graph.and(kind, this.#flag("ended") ^ 1);
  }

  /** Whether the event happens on this tick, or may. A refused call does not. */
  possibly(name: string | undefined): Literal {
    if (name === undefined) return 0;
    const passes = eventName(name).moment === "call" ? this.#graph.or(this.answer.grant, this.answer.ask) : 1;
    return this.#graph.and(this.#shows(name), passes);
  }

  /** Whether a rule's count is one that a session can reach. */
  inRange(rule: Rule, bits?: Bits): Literal {
    const memory = this.#memories.get(rule);
    return memory && rule.beyond ? atLeast(this.#graph, bits ?? this.#read(memory.field), rule.beyond + 1) ^ 1 : 1;
  }

  /** The value of each of a rule's state fields after this tick. */
  next(rule: Rule): [field: string, value: Bits][] {
    const { after, without, beyond, since } = rule;
    const memory = this.#memories.get(rule);
    if (!memory) return [];
    if (beyond) return [[memory.field, this.#nextCount(rule, this.#read(memory.field), beyond)]];
    const [setter, lifter] = after ? [after, since] : [since, without];
    const [stored, sets] = [this.#flag(memory.field), this.possibly(setter)];
    // A call that is two of the file's events may do them in either order. With a built-in event, or twice the same
    // one, there is no second order.
    const setsAfter = (name: string): Literal => (setter && setter !== name && eventName(setter).declared ? sets : 0);
    if (!memory.running) {
      const lifts = this.#surely(lifter);
      const next = after
        ? this.#cases(stored, [sets, 1], [lifts, 0])
        : this.#cases(stored, [setsAfter(without as string), 0], [lifts, 1], [sets, 0]);
      return [[memory.field, [next]]];
    }
    const run = eventName(lifter as string).base;
    const [running, starts] = [this.#flag(memory.running), this.possibly(run)];
    const lifts = this.#graph.and(running, this.#surely(lifter));
    const next = after
      ? this.#cases(stored, [sets, 1], [lifts, 0])
      : this.#cases(stored, [sets, 0], [starts, 0], [lifts, 1]);
    return [
      [memory.field, [next]],
      [memory.running, [this.#cases(running, [setsAfter(run), 0], [starts, 1], [sets, 0])]],
    ];
  }

  #nextCount({ event, since }: Rule, count: Bits, cap: number): Bits {
    const [happens, restarts] = [this.possibly(event), this.#surely(since)];
    const grows = this.#graph.and(happens, atLeast(this.#graph, count, cap) ^ 1);
    return count.map((bit, weight) => {
      const plusOne = this.#graph.xor(bit, this.#all(...count.slice(0, weight)));
      return this.#cases(bit, [restarts, weight === 0 ? happens : 0], [grows, plusOne]);
    });
  }

  /** Whether a rule's condition holds, in the worst order of this call's events. */
  #holds(rule: Rule): Literal {
    const { event, after, without, beyond, since } = rule;
    if (beyond === 0 || [after, without, beyond].every((clause) => clause === undefined)) return 1;
    const remembered = this.#read((this.#memories.get(rule) as Memory).field);
    if (beyond) return atLeast(this.#graph, remembered, beyond);
    const mayComeFirst = after ? [after] : [since, eventName(without as string).result && without];
    const own = eventName(event);
    const sameCall = mayComeFirst
      .flatMap((name) => (name && own.declared && own.moment === "call" ? eventName(name) : []))
      .filter(({ base, declared }) => declared && base !== event)
      .map(({ base }) => this.#shows(base));
    return this.#graph.any([after ? remembered[0] : remembered[0] ^ 1, ...sameCall]);
  }

  #surely(name: string | undefined): Literal {
    if (name === undefined) return 0;
    const { base, result } = eventName(name);
    const unknown = result ? this.#graph.and(this.#flag(`ok_${base}`), this.#flag(`failed_${base}`)) : 0;
    return this.#all(this.possibly(name), this.answer.ask ^ 1, unknown ^ 1);
  }

  #shows(name: string): Literal {
    const { base, result, moment } = eventName(name);
    if (result) return this.#graph.and(this.at(moment), this.#flag(`${result}_${base}`));
    if (["call", "prompt", "pay"].includes(name)) return this.at(moment);
    return this.#graph.and(this.at(moment), name === "change" ? this.#flag("is_repeat") ^ 1 : this.#flag(`is_${name}`));
  }

  #flag(name: string): Literal {
    return this.#read(name)[0];
  }

  #all(...literals: Literal[]): Literal {
    return literals.reduce((all, literal) => this.#graph.and(all, literal), 1);
  }

  /** The value of the first case that holds. */
  #cases(otherwise: Literal, ...cases: [when: Literal, value: Literal][]): Literal {
    return cases.reduceRight((rest, [when, value]) => this.#graph.choose(when, value, rest), otherwise);
  }
}
