/** One of each kind of rule, over the events `a`, `b` and `c`. */
const KINDS: ((a: string, b: string, c: string) => string)[] = [
  (a) => `deny: ${a}`,
  (a, b) => `deny: ${a}, after: ${b}`,
  (a, b, c) => `deny: ${a}, without: ${b}.ok, since: ${c}`,
  (a) => `ask: ${a}, beyond: 20, since: prompt`,
  (a, b, c) => `deny: ${a}, after: ${b}, since: ${c}`,
  (_, b, c) => `deny: pay, without: ${b}.ok, since: ${c}`,
];

/** A rule file in which each rule has an event of its own, and five in six have a memory of their own. */
export function sampleRules(count: number): string {
  const each = (line: (index: number) => string): string => Array.from({ length: count }, (_, i) => line(i)).join("\n");
  // Conditions name only events that are not always refused.
  const other = (index: number): string => `e${(index % count) % KINDS.length ? index % count : (index + 1) % count}`;
  return `format: agent-tablet/rules
version: 1
events:
${each((i) => `  e${i}: { runs: tool${i} }`)}
rules:
${each((i) => `  r${i}: { ${KINDS[i % KINDS.length](`e${i}`, other(7 * i + 3), other(11 * i + 5))} }`)}
`;
}
