import { TabletError, within } from "../errors.ts";
import { parseHex, toHex } from "../netlist/bits.ts";
import { checkFormat, type Format, type JsonObject } from "../netlist/json.ts";
import { parseAddress, parseHash } from "./values.ts";
import type { Verdict } from "./verdict.ts";

export const VERDICT_FORMAT: Format = { format: "agent-tablet/verdict", version: 1 };

/** A verdict as it is saved and sent. */
export function verdictJson(verdict: Verdict): JsonObject {
  return { ...VERDICT_FORMAT, ...verdict };
}

/** Reads a saved verdict. */
export function parseVerdict(json: JsonObject): Verdict {
  checkFormat(json, VERDICT_FORMAT);
  const field = <T>(key: string, parse: (text: string) => T): T => {
    const value = json[key];
    if (typeof value !== "string" && typeof value !== "number") throw new TabletError(`"${key}" is missing`);
    return within(`"${key}"`, () => parse(String(value)));
  };
  const upTo = (most: number) => (text: string) => {
    if (/^\d+$/.test(text.trim()) && Number(text) <= most) return Number(text);
    throw new TabletError(`expected a whole number from 0 to ${most}`);
  };
  const signature = (key: string): Verdict["judgeSignature"] =>
    (json[key] ?? undefined) === undefined ? undefined : field(key, (text) => toHex(parseHex(text)));
  return {
    chainId: field("chainId", upTo(Number.MAX_SAFE_INTEGER)),
    escrow: field("escrow", parseAddress),
    job: field("job", parseHash),
    traceHash: field("traceHash", parseHash),
    ticks: field("ticks", upTo(0xffff)),
    grade: field("grade", upTo(2)),
    deliverable: field("deliverable", parseHash),
    evidence: field("evidence", parseHash),
    judgeSignature: signature("judgeSignature"),
    witnessSignature: signature("witnessSignature"),
  };
}
