import { TabletError } from "../../errors.ts";
import { formatCount } from "../../format.ts";

/** A Boolean function in a {@link Diagrams}. Equal functions have equal numbers; 0 is false and 1 is true. */
export type Bdd = number;

/** The most nodes held at once: about 230 MB. */
export const MAX_NODES = 2 ** 23;
const FIRST_CAPACITY = 2 ** 14;
const MAX_CACHE_ENTRIES = 2 ** 20;
/** The level of the two constants, below every variable. */
const BOTTOM = 2 ** 30;
/** Stand in the cache where a third operand would. */
const SHIFT_TAG = -2;
const EXISTS_TAG = -4;

/** The functions grew past the limit on nodes. */
export class TooManyNodesError extends TabletError {
  override name = "TooManyNodesError";

  constructor(limit: number) {
    super(`this tablet's states are too irregular to explore in ${formatCount(limit)} decision nodes`);
  }
}

function hash(a: number, b: number, c: number): number {
  const mixed = Math.imul(a, 0x9e3779b1) + Math.imul(b, 0x85ebca77) + Math.imul(c, 0xc2b2ae3d);
  return mixed ^ (mixed >>> 15);
}

/** Reduced ordered binary decision diagrams. A variable is named by its level, and level 0 is on top. */
export class Diagrams {
  limit = MAX_NODES;
  /** Four words for each node: level, low, high, and the next node in its bucket or in the free list. */
  #nodes = new Int32Array(0);
  #buckets = new Int32Array(0);
  /** Four words for each entry: three operands and the result. */
  #cache = new Int32Array(0);
  #free = 0;
  #used = 0;
  #collectAt = FIRST_CAPACITY / 2;
  readonly #levelSets: Uint8Array[] = [];

  constructor() {
    this.#rebuild(FIRST_CAPACITY, () => false);
  }

  variable(level: number): Bdd {
    return this.#make(level, 0, 1);
  }

  not(f: Bdd): Bdd {
    return this.choose(f, 0, 1);
  }

  and(f: Bdd, g: Bdd): Bdd {
    return f < g ? this.choose(f, g, 0) : this.choose(g, f, 0);
  }

  or(f: Bdd, g: Bdd): Bdd {
    return f < g ? this.choose(f, 1, g) : this.choose(g, 1, f);
  }

  /** If `f` then `g` else `h`. */
  choose(f: Bdd, g: Bdd, h: Bdd): Bdd {
    if (f < 2 || g === h) return f === 0 ? h : g;
    if (g === 1 && h === 0) return f;
    const known = this.#recall(f, g, h);
    if (known >= 0) return known;
    const level = Math.min(this.#level(f), this.#level(g), this.#level(h));
    const low = this.choose(this.#branch(f, level, 0), this.#branch(g, level, 0), this.#branch(h, level, 0));
    const high = this.choose(this.#branch(f, level, 1), this.#branch(g, level, 1), this.#branch(h, level, 1));
    return this.#remember(f, g, h, this.#make(level, low, high));
  }

  /** Names a set of levels for {@link andExists}. */
  levelSet(levels: readonly number[]): number {
    const members = new Uint8Array(Math.max(0, ...levels) + 1);
    for (const level of levels) members[level] = 1;
    return this.#levelSets.push(members) - 1;
  }

  /** Where `f` and `g` both hold for some values of the variables in `set`. */
  andExists(f: Bdd, g: Bdd, set: number): Bdd {
    if (f === 0 || g === 0) return 0;
    if (f === 1 && g === 1) return 1;
    const known = this.#recall(f, g, EXISTS_TAG - set);
    if (known >= 0) return known;
    const level = Math.min(this.#level(f), this.#level(g));
    const hidden = this.#levelSets[set][level];
    const low = this.andExists(this.#branch(f, level, 0), this.#branch(g, level, 0), set);
    if (hidden && low === 1) return 1;
    const high = this.andExists(this.#branch(f, level, 1), this.#branch(g, level, 1), set);
    return this.#remember(f, g, EXISTS_TAG - set, hidden ? this.or(low, high) : this.#make(level, low, high));
  }

  /** `f` with each of its variables replaced by the one a level above. */
  raise(f: Bdd): Bdd {
    if (f < 2) return f;
    const known = this.#recall(f, 0, SHIFT_TAG);
    if (known >= 0) return known;
    const [level, low, high] = [this.#level(f), this.#nodes[4 * f + 1], this.#nodes[4 * f + 2]];
    return this.#remember(f, 0, SHIFT_TAG, this.#make(level - 1, this.raise(low), this.raise(high)));
  }

  /** True for just one setting of the variables at `levels`, which ascend: that with those in `ones` set. */
  point(levels: readonly number[], ones: ReadonlySet<number>): Bdd {
    return levels.reduceRight(
      (rest, level) => (ones.has(level) ? this.#make(level, 0, rest) : this.#make(level, rest, 0)),
      1,
    );
  }

  /** The levels to set so that `f` holds, leaving each variable clear where it can. `f` must not be false. */
  pick(f: Bdd): Set<number> {
    const ones = new Set<number>();
    while (f > 1) {
      const high = this.#nodes[4 * f + 1] === 0;
      if (high) ones.add(this.#level(f));
      f = this.#nodes[4 * f + (high ? 2 : 1)];
    }
    return ones;
  }

  /** For how many settings of `variables` variables `f` holds. It must depend on no others. */
  count(f: Bdd, variables: number): bigint {
    const counts = new Map([
      [0, 0n],
      [1, 1n << BigInt(variables)],
    ]);
    const visit = (node: Bdd): bigint => {
      if (!counts.has(node))
        counts.set(node, (visit(this.#nodes[4 * node + 1]) + visit(this.#nodes[4 * node + 2])) / 2n);
      return counts.get(node) as bigint;
    };
    return visit(f);
  }

  /** If there is much to gain, frees every function but `roots`, which keep their numbers. */
  collect(roots: () => Iterable<Bdd>): void {
    if (this.#used < this.#collectAt) return;
    const live = new Uint8Array(this.#buckets.length);
    const mark = (f: Bdd): void => {
      for (; f > 1 && !live[f]; f = this.#nodes[4 * f + 2]) {
        live[f] = 1;
        mark(this.#nodes[4 * f + 1]);
      }
    };
    for (const root of roots()) mark(root);
    this.#rebuild(live.length, (node) => live[node] === 1);
    this.#collectAt = Math.min(Math.max(3 * this.#used, live.length / 2, 2 ** 17), (this.#used + this.limit) / 2);
  }

  #level(f: Bdd): number {
    return this.#nodes[4 * f];
  }

  #branch(f: Bdd, level: number, value: number): Bdd {
    return this.#nodes[4 * f] === level ? this.#nodes[4 * f + 1 + value] : f;
  }

  #make(level: number, low: Bdd, high: Bdd): Bdd {
    if (low === high) return low;
    const nodes = this.#nodes;
    const bucket = hash(level, low, high) & (this.#buckets.length - 1);
    for (let node = this.#buckets[bucket]; node !== 0; node = nodes[4 * node + 3]) {
      if (nodes[4 * node] === level && nodes[4 * node + 1] === low && nodes[4 * node + 2] === high) return node;
    }
    const node = this.#free;
    if (node === 0) {
      const capacity = this.#buckets.length;
      if (capacity >= this.limit) throw new TooManyNodesError(this.limit);
      this.#rebuild(2 * capacity, (old) => old < capacity);
      return this.#make(level, low, high);
    }
    this.#free = nodes[4 * node + 3];
    this.#used++;
    nodes[4 * node] = level;
    nodes[4 * node + 1] = low;
    nodes[4 * node + 2] = high;
    nodes[4 * node + 3] = this.#buckets[bucket];
    return (this.#buckets[bucket] = node);
  }

  /** Lays the tables out afresh for `capacity` nodes, of which those that `keep` accepts stay. */
  #rebuild(capacity: number, keep: (node: Bdd) => boolean): void {
    if (capacity > this.#buckets.length) {
      const grown = new Int32Array(4 * capacity);
      grown.set(this.#nodes);
      grown[0] = grown[4] = BOTTOM;
      this.#nodes = grown;
      this.#buckets = new Int32Array(capacity);
      this.#cache = new Int32Array(4 * Math.min(capacity, MAX_CACHE_ENTRIES));
    }
    const [nodes, buckets] = [this.#nodes, this.#buckets.fill(0)];
    this.#cache.fill(0);
    this.#free = this.#used = 0;
    for (let node = capacity - 1; node > 1; node--) {
      if (keep(node)) {
        const bucket = hash(nodes[4 * node], nodes[4 * node + 1], nodes[4 * node + 2]) & (capacity - 1);
        nodes[4 * node + 3] = buckets[bucket];
        buckets[bucket] = node;
        this.#used++;
      } else {
        nodes[4 * node + 3] = this.#free;
        this.#free = node;
      }
    }
  }

  #recall(a: number, b: number, c: number): Bdd {
    const cache = this.#cache;
    const at = (hash(a, b, c) << 2) & (cache.length - 1);
    return cache[at] === a && cache[at + 1] === b && cache[at + 2] === c ? cache[at + 3] : -1;
  }

  #remember(a: number, b: number, c: number, result: Bdd): Bdd {
    const cache = this.#cache;
    const at = (hash(a, b, c) << 2) & (cache.length - 1);
    cache[at] = a;
    cache[at + 1] = b;
    cache[at + 2] = c;
    return (cache[at + 3] = result);
  }
}
