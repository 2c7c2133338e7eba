import type { Anchor } from "../chain/anchors.ts";
import { TabletError } from "../errors.ts";
import type { FileVerification } from "../files/traces.ts";
import { formatCount, plural } from "../format.ts";
import { type Hex, parseHex, toHex } from "../netlist/bits.ts";
import { isObject, parseObject, textOf } from "../netlist/json.ts";
import { hasHashChain, isHeader } from "../trace/file.ts";
import { lineBlocks } from "../trace/lines.ts";
import { mapColumns } from "../trace/trace.ts";
import { firstHead, type Identity, nextHead, type Provenance, sealHead } from "./hash-chain.ts";

/** Why a trace does not bear out a commitment to it. A trace that was only cut short is incomplete. */
export interface Flaw {
  verdict: "invalid" | "incomplete";
  reason: string;
}

/** The hash chain of a trace, computed from its ticks. */
export interface HashChain extends Anchor {
  session: string;
  /** The head after each number of ticks, from none. */
  heads: Hex[];
  /** Where the trace differs from what its own header says. */
  flaw?: Flaw;
}

const hexOf = (value: unknown): Hex => toHex(parseHex(typeof value === "string" ? value : ""));
const bitsOf = (value: unknown): Provenance | undefined => (isObject(value) ? (value as Provenance) : undefined);

/** The status that the header's heads take in. Version 1 has none. */
const sealOf = ({ header }: FileVerification): unknown => header?.version !== 1 && header?.status;

function headerFlaw(replay: FileVerification, heads: Hex[]): Flaw | undefined {
  const { header, ending } = replay;
  const ticks = heads.length - 1;
  const length = Number(textOf(header?.length));
  if (ticks < length) {
    const reason = `it has ${formatCount(ticks)} of the ${plural(length, "tick")} in its header`;
    return { verdict: "incomplete", reason };
  }
  const seal = sealOf(replay);
  const evidenceHead = ending ? sealHead(heads[ending.tick + 1], seal) : "0x";
  const statuses = ["violated", "stopped", ending ? `${ending.kind}ed` : seal ? "paused" : "open"];
  const whole = sealHead(heads[ticks], seal) === hexOf(header?.head) && evidenceHead === hexOf(header?.evidenceHead);
  if (ticks === length && whole && (replay.fault || statuses.includes(header?.status as string))) return;
  return { verdict: "invalid", reason: "its hash chain is broken: it was edited after the gateway wrote it" };
}

/** Computes the hash chain of a trace that has been replayed, and so is known to be well formed. */
export async function readHashChain(chunks: Uint8Array[], replay: FileVerification, name?: string): Promise<HashChain> {
  const { header } = replay;
  const tablet = header?.tablet ?? replay.tablet.hash;
  const fromGateway = hasHashChain(header);
  let identity: Identity = { session: name ?? "", tablet };
  if (header && fromGateway) {
    if (typeof header.session !== "string") throw new TabletError(`the header has a hash chain but no "session"`);
    if (name !== undefined && name !== header.session) throw new TabletError("the trace is of another session");
    identity = { ...header, session: header.session, bits: bitsOf(header.bits) };
  }
  const heads = [firstHead(identity)];
  for await (const block of lineBlocks(chunks)) {
    for (const line of block.split("\n").filter((text) => text.trim())) {
      const json = parseObject(line.trim());
      if (isHeader(json)) continue;
      const tick = {
        ...mapColumns((column) => hexOf(json[column])),
        evidence: hexOf(json.evidence),
        bits: bitsOf(json.bits),
      };
      heads.push(nextHead(heads[heads.length - 1], tick));
    }
  }
  const length = heads.length - 1;
  const flaw = fromGateway ? headerFlaw(replay, heads) : undefined;
  // A pause passes, but an anchor must go on showing that a session was violated or stopped.
  const head = sealHead(heads[length], header?.status !== "paused" && sealOf(replay));
  return { session: identity.session || head, tablet, head, length, heads, flaw };
}

/** Compares a trace with its anchor. Only ticks that follow the ending one may lie beyond the anchor. */
export function anchorFlaw(chain: HashChain, anchor: Anchor | undefined, endingTick?: number): Flaw | undefined {
  if (!anchor) return { verdict: "invalid", reason: "that address has not anchored it" };
  const anchored = plural(anchor.length, "tick");
  if (chain.length < anchor.length) {
    return {
      verdict: "incomplete",
      reason: `it was shortened: ${anchored} were anchored, and it has ${formatCount(chain.length)}`,
    };
  }
  if (anchor.tablet !== chain.tablet || ![chain.heads[anchor.length], chain.head].includes(anchor.head)) {
    return { verdict: "invalid", reason: "it is not the log that was anchored" };
  }
  if (anchor.length > (endingTick ?? chain.length - 1)) return undefined;
  return { verdict: "incomplete", reason: `the anchor covers only its first ${anchored}` };
}
