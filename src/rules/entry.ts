import { closest, distance } from "fastest-levenshtein";
import { locate, quote, TabletError, UNPRINTABLE } from "../errors.ts";
import { isObject } from "../netlist/json.ts";

/** The keys and list positions that lead to a value. */
export type Path = readonly (string | number)[];
/** Says where a path is, for a message. */
export type Locator = (path: Path) => string;

const MAX_TEXT = 1_000;
const NAME = /^[a-z][a-z0-9_-]{0,63}$/;

/** A value of a rule file that has not been checked yet, and where it stands. Keys and names ignore letter case. */
export class Entry {
  readonly value: unknown;
  readonly #path: Path;
  readonly #locator: Locator;

  constructor(value: unknown, locator: Locator, path: Path = []) {
    this.value = value;
    this.#locator = locator;
    this.#path = path;
  }

  /** Its line, or its path in a file without lines. */
  get place(): string {
    return this.#locator(this.#path);
  }

  refuse(problem: string): never {
    throw new TabletError(`${this.place}: ${problem}`);
  }

  /** Runs `work`, and names this place in any expected error. */
  check(work: () => void): void {
    try {
      work();
    } catch (error) {
      throw locate(error, this.place);
    }
  }

  /** The entries under any keys. A key with nothing under it has none. */
  entries(what: string): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    if (this.#isEmpty()) return entries;
    if (!isObject(this.value)) this.refuse(`${what} must be written as "key: value" pairs`);
    for (const [key, value] of Object.entries(this.value)) {
      const entry = new Entry(value, this.#locator, [...this.#path, key]);
      if (entries.has(key.toLowerCase())) entry.refuse(`${quote(key)} is given twice`);
      entries.set(key.toLowerCase(), entry);
    }
    return entries;
  }

  /** The entries under names that the file's author chose. */
  named(what: string, most: number): Map<string, Entry> {
    const entries = this.entries(what);
    if (entries.size > most) this.refuse(`a file takes at most ${most} ${what}`);
    for (const [name, entry] of entries) {
      if (!NAME.test(name)) entry.refuse(`the name ${quote(name)} must be a letter and up to 63 of a-z, 0-9, _ and -`);
    }
    return entries;
  }

  /** The entries under keys of the language. */
  fields<Key extends string>(what: string, keys: readonly Key[]): Partial<Record<Key, Entry>> {
    const fields: Partial<Record<Key, Entry>> = {};
    for (const [key, entry] of this.entries(what)) {
      if (entry.#isEmpty() && /\s|\.$/.test(key)) entry.refuse("inside { }, put text that has a comma in quotes");
      fields[entry.#pick(key, keys, `a key of ${what}`)] = entry;
    }
    return fields;
  }

  /** The items of a list. A single value is a list of one. */
  items(): Entry[] {
    if (!Array.isArray(this.value)) return this.#isEmpty() ? [] : [this];
    return this.value.map((item, index) => new Entry(item, this.#locator, [...this.#path, index]));
  }

  /** Text as it was written, which may have several lines. */
  lines(what: string): string {
    if (this.#isEmpty()) this.refuse(`${what} is empty`);
    const { value } = this;
    if (typeof value !== "string" && typeof value !== "number") this.refuse(`${what} must be one piece of text`);
    const text = String(value).trim();
    return text.length > MAX_TEXT ? this.refuse(`${what} is longer than ${MAX_TEXT} characters`) : text;
  }

  /** Text on one line. */
  text(what: string): string {
    const text = this.lines(what)
      .split(/[\t\r\n]/)
      .map((part) => part.trim())
      .filter(Boolean)
      .join(" ");
    return text.search(UNPRINTABLE) < 0 ? text : this.refuse(`${what} has a control character`);
  }

  /** One of a few words. `what` reads as in "is not an event". */
  oneOf<Word extends string>(what: string, words: readonly Word[]): Word {
    return this.#pick(this.text(`the name of ${what}`).toLowerCase(), words, what);
  }

  #isEmpty(): boolean {
    return this.value === null || (typeof this.value === "string" && this.value.trim() === "");
  }

  #pick<Word extends string>(word: string, words: readonly Word[], what: string): Word {
    if (words.includes(word as Word)) return word as Word;
    const start = word.slice(0, 100);
    const nearest = words.length > 0 ? closest(start, words) : undefined;
    const hint =
      nearest === undefined
        ? ""
        : distance(start, nearest) <= nearest.length / 2 || words.length > 10
          ? `; did you mean ${quote(nearest)}?`
          : `; the choices are ${words.join(", ")}`;
    return this.refuse(`${quote(word)} is not ${what}${hint}`);
  }
}
