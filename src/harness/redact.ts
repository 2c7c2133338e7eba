/** Where a secret stands in a text. */
interface Span {
  start: number;
  end: number;
  label: string;
}

/** A way in which programs rewrite text, and how to undo one instance of it. */
interface Escaping {
  pattern: RegExp;
  undo: (escape: string) => string;
}

const CONTROLS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const character = (code: number): string => (code <= 0x10ffff ? String.fromCodePoint(code) : "\ufffd");

/** As JSON, Python, C and shells write them. */
const BACKSLASH_ESCAPES: Escaping = {
  pattern: /\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[\da-fA-F]{2}|[0-3][0-7]{2}|[bfnrt]|\W)/g,
  undo(escape) {
    if (escape.length === 2) return CONTROLS[escape[1]] ?? escape[1];
    return character(/\d/.test(escape[1]) ? parseInt(escape.slice(1), 8) : parseInt(escape.slice(2), 16));
  },
};
const HTML_ESCAPES: Escaping = {
  pattern: /&(?:amp|lt|gt|quot|apos|#\d{1,7}|#[xX][\da-fA-F]{1,6});/g,
  undo: (escape) => ENTITIES[escape.slice(1, -1)] ?? character(Number(`0${escape.slice(2, -1)}`)),
};
/** One character of UTF-8 at a time. */
const PERCENT_ESCAPES: Escaping = {
  pattern: /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi,
  undo: (escape) => Buffer.from(escape.replaceAll("%", ""), "hex").toString(),
};
const LINE_BREAKS: Escaping = { pattern: /[\r\n]+[ \t]*/g, undo: () => "" };
/** Shells, SQL and CSV each have their own way to write a quote, and all are made of quotes and backslashes. */
const QUOTING: Escaping = { pattern: /['"\\]+/g, undo: () => "" };
const ESCAPINGS = [BACKSLASH_ESCAPES, PERCENT_ESCAPES, HTML_ESCAPES];
/** As in a URL inside JSON, or JSON inside JSON. */
const MAX_LAYERS = 2;
const MIN_LINE_LENGTH = 16;
/** A shorter form would be found all over any text. */
const MIN_FORM_LENGTH = 4;

/** The base64 characters that depend on `bytes` alone, for each of the three positions that they can start at. */
function base64Cores(bytes: Buffer, encoding: "base64" | "base64url"): string[] {
  return [0, 1, 2].map((shift) => {
    const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString(encoding);
    return encoded.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
  });
}

const unescaped = (text: string, { pattern, undo }: Escaping): string => text.replace(pattern, undo);

/** The forms that a value has once escapes are undone: in forms, `Authorization` headers and dumps, or line by line. */
function spellings(value: string): string[] {
  const bytes = Buffer.from(value);
  return [
    value,
    value.replaceAll(" ", "+"),
    // A part of the value that looks like an escape is undone along with the real ones.
    ...[...ESCAPINGS, QUOTING].map((escaping) => unescaped(value, escaping)),
    // Escapes of single bytes are undone one by one.
    bytes.toString("latin1"),
    // A stray % or \ before the value would swallow its first characters, so the commonest forms are also sought as they are.
    encodeURIComponent(value),
    JSON.stringify(value).slice(1, -1),
    bytes.toString("hex"),
    bytes.toString("hex").toUpperCase(),
    ...base64Cores(bytes, "base64"),
    ...base64Cores(bytes, "base64url"),
    ...value.split(/\r?\n/).filter((line) => line.length >= MIN_LINE_LENGTH),
  ];
}

/** Searches a text with one escaping undone, and gives what was found as spans of the text itself. */
function findThrough(text: string, escaping: Escaping, find: (plain: string) => Span[]): Span[] {
  const plain = unescaped(text, escaping);
  const spans = plain === text ? [] : find(plain);
  if (!spans.length) return spans;
  const [starts, ends] = [new Uint32Array(plain.length), new Uint32Array(plain.length)];
  let [from, to] = [0, 0];
  const keepUntil = (index: number): void => {
    for (; from < index; to++) [starts[to], ends[to]] = [from, ++from];
  };
  for (const { 0: escape, index } of text.matchAll(escaping.pattern)) {
    keepUntil(index);
    from += escape.length;
    for (const end = to + escaping.undo(escape).length; to < end; to++) [starts[to], ends[to]] = [index, from];
  }
  keepUntil(text.length);
  return spans.map(({ start, end, label }) => ({ start: starts[start], end: ends[end - 1], label }));
}

/**
 * Replaces each value, in any of its usual spellings, with its label. Encoders differ in which characters they escape,
 * so the text is unescaped rather than the value escaped. That takes a fixed number of passes, and never backtracks.
 */
export function redactor(labelled: readonly (readonly [label: string, value: string])[]): (text: string) => string {
  const forms = new Map(labelled.flatMap(([label, value]) => spellings(value.trim()).map((form) => [form, label])));
  for (const form of forms.keys()) if (form.length < MIN_FORM_LENGTH) forms.delete(form);
  if (!forms.size) return (text) => text;

  function findPlain(text: string): Span[] {
    const spans: Span[] = [];
    for (const [form, label] of forms) {
      for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length)) {
        spans.push({ start, end: start + form.length, label });
      }
    }
    return spans;
  }

  function find(text: string, layers: number): Span[] {
    const deeper = (layers ? ESCAPINGS : []).map((it) => findThrough(text, it, (plain) => find(plain, layers - 1)));
    return findPlain(text).concat(...[LINE_BREAKS, QUOTING].map((it) => findThrough(text, it, findPlain)), ...deeper);
  }

  return (text) => {
    let [result, done] = ["", 0];
    // Spans that overlap go together, so that a secret which contains another is not left half readable.
    for (const { start, end, label } of find(text, MAX_LAYERS).sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (start >= done) result += `${text.slice(done, start)}[secret ${label}]`;
      done = Math.max(done, end);
    }
    return result + text.slice(done);
  };
}
