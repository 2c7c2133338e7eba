import { fieldsOf } from "../netlist/pins.ts";
import { FIRST_INPUT, type Gate } from "../netlist/records.ts";
import { Gates, type Wire } from "./gates.ts";
import type { RulePins, Memory } from "./pins.ts";
import { eventName, type EventName, MOMENTS, type Rule } from "./rules.ts";

/** Whether any of some signals is set, and if so the position of the first, low bit first. */
interface First {
  any: Wire;
  position: Wire[];
}

/**
 * Wires up a rule file. The same rules must give the same bytes in every release, so any change to these gates, even
 * to the order in which they are made, needs a new version of the rule file's format.
 */
class RuleCircuit {
  readonly #gates: Gates;
  readonly #layout: RulePins;
  readonly #rules: readonly Rule[];
  /** The signals of each input and state field, low bit first. */
  readonly #fields = new Map<string, Wire[]>();
  /** The same for each output, and for the next value of each state field. */
  readonly #results = new Map<string, Wire[]>();

  constructor(rules: readonly Rule[], layout: RulePins) {
    const { inputs, state } = layout.pins;
    this.#gates = new Gates(inputs.length, state.length);
    this.#layout = layout;
    this.#rules = rules;
    for (const { name, pins } of fieldsOf([...inputs, ...state]).values()) {
      this.#fields.set(
        name,
        pins.map((pin) => FIRST_INPUT + pin),
      );
    }
  }

  records(digest: Uint8Array): Gate[] {
    this.#decide();
    for (const [rule, memory] of this.#layout.memories) this.#remember(rule, memory);
    const signals = (names: readonly string[]): Wire[] => {
      const list: Wire[] = [];
      for (const { name, pins } of fieldsOf(names).values()) {
        pins.forEach((pin, weight) => (list[pin] = (this.#results.get(name) as Wire[])[weight]));
      }
      return list;
    };
    return this.#gates.records(signals(this.#layout.pins.state), signals(this.#layout.pins.outputs), digest);
  }

  #bits(field: string): Wire[] {
    return this.#fields.get(field) as Wire[];
  }

  #bit(field: string): Wire {
    return this.#fields.get(field)?.[0] ?? 0;
  }

  #output(field: string): Wire {
    return (this.#results.get(field) as Wire[])[0];
  }

  #momentIs(moment: EventName["moment"]): Wire {
    const value = MOMENTS.indexOf(moment);
    return this.#gates.and(...this.#bits("moment").map((bit, k) => ((value >> k) & 1 ? bit : this.#gates.not(bit))));
  }

  /** Whether the tick is of this kind, in a session that has not ended. */
  #at(moment: EventName["moment"]): Wire {
    return this.#gates.and(this.#momentIs(moment), this.#gates.not(this.#bit("ended")));
  }

  /** Whether the tick's pins show the event, if the tick is of its kind. */
  #shows({ base, result, moment }: EventName): Wire {
    if (result) return this.#bit(`${result}_${base}`);
    if (moment !== "call" || base === "call") return 1;
    return base === "change" ? this.#gates.not(this.#bit("is_repeat")) : this.#bit(`is_${base}`);
  }

  /** Whether the event may be happening, which is enough to make a rule apply later. */
  #possibly(name: string | undefined): Wire {
    if (name === undefined) return 0;
    const [g, event] = [this.#gates, eventName(name)];
    const when = event.moment === "call" ? g.or(this.#output("grant"), this.#output("ask")) : this.#at(event.moment);
    return g.and(when, this.#shows(event));
  }

  /** Whether the event is surely happening, as it must be to lift a rule. */
  #surely(name: string | undefined): Wire {
    if (name === undefined) return 0;
    const [g, event] = [this.#gates, eventName(name)];
    if (event.moment === "call") return g.and(this.#output("grant"), this.#shows(event));
    const opposite = event.result ? this.#bit(`${event.result === "ok" ? "failed" : "ok"}_${event.base}`) : 0;
    return g.and(this.#possibly(name), g.not(opposite));
  }

  /** Whether the call that `rule` decides is also a run of `other`, which may come first. */
  #alsoRuns(rule: Rule, other: string | undefined): Wire {
    const [own, { base, declared }] = [eventName(rule.event), eventName(other ?? "call")];
    return own.declared && !own.result && declared && base !== own.base ? this.#bit(`is_${base}`) : 0;
  }

  /** A count never passes its cap, so the cap's own one bits tell when it is there. */
  #isFull(field: string, cap: number): Wire {
    return this.#gates.and(...this.#bits(field).filter((_, weight) => (cap >> weight) & 1));
  }

  #condition(rule: Rule): Wire {
    const [g, memory] = [this.#gates, this.#layout.memories.get(rule)];
    if (!memory) return 1;
    if (rule.beyond) return this.#isFull(memory.field, rule.beyond);
    if (rule.after) return g.or(this.#bit(memory.field), this.#alsoRuns(rule, rule.after));
    const rerun = eventName(rule.without as string).result ? this.#alsoRuns(rule, rule.without) : 0;
    return g.or(g.not(this.#bit(memory.field)), this.#alsoRuns(rule, rule.since), rerun);
  }

  /** By halves, which takes a few gates for each signal however many there are. */
  #first(signals: readonly Wire[], width = this.#rules.length.toString(2).length): First {
    if (width === 0) return { any: signals[0] ?? 0, position: [] };
    const [g, half] = [this.#gates, 2 ** (width - 1)];
    const [low, high] = [signals.slice(0, half), signals.slice(half)].map((part) => this.#first(part, width - 1));
    const upper = high.any === 0 ? 0 : g.not(low.any);
    const position = low.position.map((bit, weight) => g.choose(upper, high.position[weight], bit));
    return { any: g.or(low.any, high.any), position: [...position, upper] };
  }

  #decide(): void {
    const [g, rules] = [this.#gates, this.#rules];
    const onCall = (rule: Rule): boolean => eventName(rule.event).moment === "call";
    // The rules on calls are many, so they are tied to the moment together, further down.
    const applies = rules.map((rule) => {
      const event = eventName(rule.event);
      return g.and(onCall(rule) ? 1 : this.#at(event.moment), this.#shows(event), this.#condition(rule));
    });
    const among = (test: (rule: Rule) => boolean, ahead: Wire = 0): First =>
      this.#first([ahead, ...rules.map((rule, index) => (test(rule) ? applies[index] : 0))]);
    const any = (action: Rule["action"], call: boolean): Wire =>
      among((rule) => rule.action === action && onCall(rule) === call).any;

    const [call, end, unclear] = [this.#at("call"), this.#at("end"), this.#bit("unclear")];
    const open = g.and(call, g.not(g.or(unclear, any("abort", true), any("deny", true))));
    const grant = g.and(open, g.not(any("ask", true)));
    const ask = g.and(open, any("ask", true), this.#bit("can_ask"));
    const abort = g.or(g.and(call, any("abort", true)), any("abort", false));
    const paid = g.and(end, g.not(any("deny", false)));
    // An unclear call takes position 0, which names no rule, unless a rule aborts.
    const ofCall = among(onCall, g.and(unclear, g.not(any("abort", true))));
    const ofOther = among((rule) => !onCall(rule));
    const results = {
      grant: [grant],
      deny: [g.and(this.#momentIs("call"), g.not(g.or(grant, ask, abort)))],
      ask: [ask],
      finish: [end],
      pay: this.#bits("judge").map((bit) => g.and(paid, bit)),
      abort: [abort],
      rule: ofCall.position.map((bit, weight) =>
        g.or(g.and(call, ofCall.any, bit), g.and(ofOther.any, ofOther.position[weight])),
      ),
      ended: [g.or(this.#bit("ended"), end, abort)],
    };
    for (const [name, signals] of Object.entries(results)) this.#results.set(name, signals);
  }

  #count(rule: Rule, field: string, cap: number): Wire[] {
    const g = this.#gates;
    const keep = g.not(this.#surely(rule.since));
    let carry = g.and(this.#possibly(rule.event), g.nand(this.#isFull(field, cap), keep));
    return this.#bits(field).map((stored, weight, bits) => {
      const either = g.or(g.and(stored, keep), carry);
      // A count that restarts carries nothing out of its lowest bit, and no count carries out of its highest.
      carry = weight === bits.length - 1 ? 0 : g.and(weight === 0 ? g.and(stored, keep) : stored, carry);
      return g.and(either, g.not(carry));
    });
  }

  #remember(rule: Rule, { field, running }: Memory): void {
    if (rule.beyond) return void this.#results.set(field, this.#count(rule, field, rule.beyond));
    const g = this.#gates;
    const [sets, lifts] = rule.after ? [rule.after, rule.since] : [rule.since, rule.without];
    const [stored, set] = [this.#bit(field), this.#possibly(sets)];
    const run = lifts === undefined ? undefined : eventName(lifts).base;
    // One call may be both events. Two of the file's events have no known order, so the one that sets the rule wins.
    const setsLast = sets !== undefined && eventName(sets).declared && sets !== run;
    const until = (bit: Wire, start: Wire): Wire =>
      setsLast ? g.and(g.or(bit, start), g.not(set)) : g.or(g.and(bit, g.not(set)), start);
    const lifted = g.and(this.#surely(lifts), running ? this.#bit(running) : 1);
    if (running) this.#results.set(running, [until(this.#bit(running), this.#possibly(run))]);
    const next = rule.after
      ? g.or(set, g.and(stored, g.not(lifted)))
      : g.and(until(stored, lifted), running ? g.not(this.#possibly(run)) : 1);
    this.#results.set(field, [next]);
  }
}

/** The records of the tablet for `rules`, with `digest` in gates that nothing reads. */
export function ruleRecords(rules: readonly Rule[], layout: RulePins, digest: Uint8Array): Gate[] {
  return new RuleCircuit(rules, layout).records(digest);
}
