import type { Anchor } from "../chain/anchors.ts";
import { IncompleteError, RefusedError, TabletError } from "../errors.ts";
import { fileChunks, MAX_FILE_BYTES, withFile } from "../files/io.ts";
import { type FileVerification, tabletChooser, verifyOpenTrace } from "../files/traces.ts";
import { hasHashChain, openTrace, type TabletChooser } from "../trace/file.ts";
import { describeVerification } from "../trace/verify.ts";
import type { Flaw, HashChain } from "./trace-chain.ts";

/** A trace file's replay and, if it has one or one was asked for, its hash chain. */
export interface TraceAudit extends FileVerification {
  chain?: HashChain;
}

export interface TraceAuditOptions {
  choose?: TabletChooser;
  /** Computes a chain for a trace that no gateway wrote too, so that it can be anchored. */
  always?: boolean;
  /** The name of such a trace's session. By default it is named by its head. */
  session?: string;
}

/**
 * Replays a trace file, and recomputes the hash chain of one that a gateway wrote. The file is read once, so it may be
 * a pipe; other traces are replayed in constant memory and without loading any hash function.
 * @example (await auditTraceFile("session.jsonl")).chain?.flaw // undefined
 */
export function auditTraceFile(path: string, options: TraceAuditOptions = {}): Promise<TraceAudit> {
  let kept: Uint8Array[] | undefined = [];
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of fileChunks(path)) {
      kept?.push(chunk);
      size += chunk.length;
      if (kept && size > 2 * MAX_FILE_BYTES) {
        throw new TabletError(`a trace with a hash chain takes at most ${MAX_FILE_BYTES >> 19} MiB`);
      }
      yield chunk;
    }
  }
  return withFile(path, async () => {
    const file = await openTrace(chunks(), options.choose ?? tabletChooser());
    if (!options.always && !hasHashChain(file.header)) kept = undefined;
    const replay = await verifyOpenTrace(file);
    if (!kept) return replay;
    const { readHashChain } = await import("./trace-chain.ts");
    return { ...replay, chain: await readHashChain(kept, replay, options.session) };
  });
}

/** Gives the anchor that a trace is checked against, by its session's name. */
export type AnchorReader = (session: string) => Promise<Anchor | undefined>;

/** An audit whose `verdict` takes in the hash chain and the anchor. `flaw` says how either of those fails. */
export interface TraceCheck extends TraceAudit {
  flaw?: Flaw;
  anchored?: boolean;
}

/** What `tablet verify` does with one file: the replay, the hash chain and, if a reader is given, the anchor. */
export async function checkTraceFile(
  path: string,
  { anchor, ...options }: TraceAuditOptions & { anchor?: AnchorReader } = {},
): Promise<TraceCheck> {
  const audit = await auditTraceFile(path, { always: !!anchor, ...options });
  const { chain, ending, fault } = audit;
  if (!chain) return audit;
  const { anchorFlaw } = await import("./trace-chain.ts");
  const unanchored = anchor && anchorFlaw(chain, await anchor(chain.session), ending?.tick);
  const flaws = fault ? [] : [unanchored, chain.flaw].filter((it) => it !== undefined);
  const flaw = flaws.find((it) => it.verdict === "invalid") ?? flaws.at(0);
  return { ...audit, verdict: flaw?.verdict ?? audit.verdict, flaw, anchored: anchor && !unanchored };
}

/** The hash chain to anchor. A session is anchored once, so a trace that is wrong or may still grow is refused. */
export async function chainToAnchor(
  path: string,
  options: TraceAuditOptions & { force?: boolean },
): Promise<HashChain> {
  const check = await checkTraceFile(path, { ...options, always: true });
  const { verdict, flaw } = check;
  const chain = check.chain as HashChain;
  const reason = `${path}: ${flaw?.reason ?? describeVerification(check.tablet, check)}`;
  if (verdict === "invalid") throw new RefusedError(reason);
  if (flaw || chain.length === 0) throw new IncompleteError(reason);
  if (verdict === "valid" || options.force) return chain;
  throw new IncompleteError(`${reason}. A session is anchored only once, so anchoring it as it stands must be forced`);
}
