/** A seeded stream of random numbers (mulberry32), the same on every machine. */
export class Random {
  readonly #state: Int32Array;

  constructor(seed: number) {
    this.#state = Int32Array.of(seed);
  }

  /** 32 random bits. */
  word(): number {
    let x = (this.#state[0] = (this.#state[0] + 0x6d2b79f5) | 0);
    x = Math.imul(x ^ (x >>> 15), x | 1);
    x ^= x + Math.imul(x ^ (x >>> 7), x | 61);
    return x ^ (x >>> 14);
  }

  /** From 0 up to but not including 1. */
  fraction(): number {
    return (this.word() >>> 0) / 2 ** 32;
  }

  /** A whole number from 0 up to but not including `bound`. */
  below(bound: number): number {
    return (this.fraction() * bound) | 0;
  }

  /** 32 bits of which about an eighth, a quarter, a half, three quarters or seven eighths are set, by `turn`. */
  biasedWord(turn: number): number {
    const lean = (turn % 5) - 2;
    let bits = this.word();
    for (let i = 0; i < Math.abs(lean); i++) bits &= this.word();
    return lean > 0 ? ~bits : bits;
  }
}
