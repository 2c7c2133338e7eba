import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { keccak_256 } from "@noble/hashes/sha3.js";
import { quote } from "../errors.ts";
import { readFileWith } from "../files/io.ts";
import { type Hex, toHex } from "../netlist/bits.ts";
import { type CommandResult, type CommandSpec, runCommand } from "../files/command.ts";
import { judgeFingerprint } from "./judge-files.ts";

/** 0 none, 1 partial, 2 full. */
export type Grade = 0 | 1 | 2;

/** The client's command. It prints 0, 1 or 2 as its last line and exits with status 0. */
export interface Judge extends CommandSpec {
  /** Defaults to {@link JUDGE_TIMEOUT_MS}. */
  timeoutMs?: number;
}

/** What is graded and paid for. `hash` is the keccak256 of `bytes`, and is what a verdict names. */
export interface Deliverable {
  bytes: Uint8Array;
  hash: Hex;
}

/** A grade, or why there is none. An ungraded deliverable is neither failed nor paid, and can be graded again. */
export type Grading = { deliverable: Hex } & ({ grade: Grade } | { grade: "ungraded"; reason: string });

const JUDGE_TIMEOUT_MS = 60_000;

/** Copies content, so that later edits cannot reach it. Text is taken as UTF-8. */
export function freezeDeliverable(content: string | Uint8Array): Deliverable {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : new Uint8Array(content);
  return { bytes, hash: toHex(keccak_256(bytes)) };
}

/** Freezes a file as it is now. */
export function readDeliverable(path: string): Promise<Deliverable> {
  return readFileWith(path, freezeDeliverable);
}

function lastLine(text: string): string {
  const trimmed = text.trimEnd();
  return trimmed.slice(trimmed.lastIndexOf("\n") + 1).trim();
}

/** The grade that a run of the judge gave, or the reason why it gave none. */
function readGrade(result: CommandResult): Grade | string {
  if (result.kind !== "exited") return `the judge ${result.reason}`;
  if (result.status !== 0) return `the judge exited with status ${result.status}`;
  const line = lastLine(result.stdout.text);
  return /^[012]$/.test(line) ? (Number(line) as Grade) : `the judge's last line was ${quote(line)}, not 0, 1 or 2`;
}

/** What {@link runJudge} checks besides the grade. */
export interface JudgeOptions {
  /** From {@link judgeFingerprint}. A judge that differs from it, before or after its run, gives no grade. */
  fingerprint?: Hex;
  signal?: AbortSignal;
  /** Receives what the judge wrote on standard error. It may quote the deliverable, so it is for a person only. */
  onStderr?: (text: string) => void;
}

/**
 * Runs the judge on a private copy of the deliverable, given on standard input and as the file `$TABLET_DELIVERABLE`.
 * @example await runJudge({ command: ["node", "judge.mjs"] }, freezeDeliverable("76127")) // { grade: 2, deliverable }
 */
export async function runJudge(judge: Judge, deliverable: Deliverable, options: JudgeOptions = {}): Promise<Grading> {
  const { fingerprint, signal, onStderr } = options;
  const ungraded = (reason: string): Grading => ({ deliverable: deliverable.hash, grade: "ungraded", reason });
  const replaced = async (): Promise<boolean> => !!fingerprint && fingerprint !== (await judgeFingerprint(judge));
  if (await replaced()) return ungraded("the judge has changed since the session opened");

  const folder = await mkdtemp(join(tmpdir(), "tablet-judge-"));
  try {
    const copy = join(folder, "deliverable");
    await writeFile(copy, deliverable.bytes, { mode: 0o400 });
    const result = await runCommand(
      { ...judge, env: { ...judge.env, TABLET_DELIVERABLE: copy } },
      { input: deliverable.bytes, timeoutMs: judge.timeoutMs ?? JUDGE_TIMEOUT_MS, signal },
    );
    if (result.kind === "exited" && result.stderr.text) onStderr?.(result.stderr.text);
    const grade = readGrade(result);
    if (typeof grade === "string") return ungraded(grade);
    const after = await readFile(copy).catch(() => undefined);
    if (!after?.equals(deliverable.bytes)) return ungraded("the deliverable changed while it was being judged");
    if (await replaced()) return ungraded("the judge changed while it ran");
    return { deliverable: deliverable.hash, grade };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
