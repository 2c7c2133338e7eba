/** What must be stepped over whole: strings, comments, attributes, escaped names and the names of macros. */
const TOKEN =
  /"(?:[^"\\\n]|\\.)*"|(\/\/[^\n]*|\/\*[^]*?(?:\*\/|$)|\(\*(?!\s*\))[^]*?(?:\*\)|$))|\\\S+|`(?:(?:define|undef|ifn?def|elsif)\s+)?\w+|[\w$]+/g;
const QUALIFIER = /^(?:unique0?|priority)$/;

/**
 * Disarms `unique`, `priority`, `full_case` and `parallel_case`. yosys takes them as promises, and builds anything it
 * likes on the rows that break them; a tablet must do on every row what a simulator does. Nothing changes its place.
 */
export function withoutCaseHints(text: string): string {
  return text.replace(TOKEN, (token, remark?: string) => {
    if (remark) return remark.replace(/(full|parallel)_case/g, "$1_void");
    return QUALIFIER.test(token) ? " ".repeat(token.length) : token;
  });
}
