import { createReadStream, statSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { quote } from "../errors.ts";
import { type CommandResult, type CommandSpec, runCommand } from "../files/command.ts";
import { withScratch } from "../files/io.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Judge } from "../task/task.ts";
import { copyDeliverable, copyFiles, type Deliverable, type FolderFile, hashDeliverable } from "./deliverable.ts";
import { judgeFingerprint } from "./judge-files.ts";
import type { Sandbox } from "./sandbox.ts";

/** 0 none, 1 partial, 2 full. */
export type Grade = 0 | 1 | 2;

/** A grade, or why there is none. An ungraded deliverable is neither failed nor paid, and can be graded again. */
export type Grading = { deliverable: Hex } & ({ grade: Grade } | { grade: "ungraded"; reason: string });

const JUDGE_TIMEOUT_MS = 60_000;
export const JUDGE_CHANGED = "the judge has changed";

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
  /** Runs it in a sandbox, in a folder that holds copies of these files and no others. */
  confined?: { sandbox: Sandbox; files: readonly FolderFile[] };
  /** A folder for its copies, in place of the system's temporary one, where a kill would leave them for good. */
  scratch?: string;
}

async function confine(
  spec: CommandSpec,
  deliverable: string,
  { sandbox, files }: Required<JudgeOptions>["confined"],
): Promise<CommandSpec> {
  const cwd = join(deliverable, "../task");
  await copyFiles(files, cwd);
  const folders = statSync(deliverable).isFile()
    ? { copied: [cwd], readOnly: [deliverable] }
    : { copied: [cwd, deliverable] };
  return sandbox.confine({ ...spec, cwd }, folders);
}

/**
 * Runs the judge on a private copy of the deliverable, given as `$TABLET_DELIVERABLE` and, unless it is a folder, on standard input.
 * @example await runJudge({ command: ["node", "judge.mjs"] }, freezeDeliverable("76127")) // { grade: 2, deliverable }
 */
export async function runJudge(judge: Judge, deliverable: Deliverable, options: JudgeOptions = {}): Promise<Grading> {
  const { fingerprint, signal, onStderr, confined, scratch } = options;
  const ungraded = (reason: string): Grading => ({ deliverable: deliverable.hash, grade: "ungraded", reason });
  const replaced = async (): Promise<boolean> => !!fingerprint && fingerprint !== (await judgeFingerprint(judge));
  if (await replaced()) return ungraded(`${JUDGE_CHANGED} since the session opened`);

  return withScratch(async (temporary) => {
    // The judge is given only the link's path, which tells it nothing of where we keep things.
    const folder = scratch ? join(temporary, "work") : temporary;
    if (scratch) await symlink(scratch, folder);
    const copy = join(folder, "deliverable");
    if ((await copyDeliverable(deliverable, copy)) !== deliverable.hash) return ungraded("the deliverable has changed");
    const isFile = statSync(copy).isFile();
    const spec = { ...judge, env: { ...judge.env, TABLET_DELIVERABLE: copy } };
    const timeoutMs = Math.min(judge.timeoutMs ?? JUDGE_TIMEOUT_MS, confined?.sandbox.limits.timeMs ?? Infinity);
    const command = confined ? await confine(spec, copy, confined) : spec;
    const result = await runCommand(command, { input: isFile ? createReadStream(copy) : "", timeoutMs, signal });
    if (result.kind === "exited" && result.stderr.text) onStderr?.(result.stderr.text);
    const grade = readGrade(result);
    if (typeof grade === "string") return ungraded(grade);
    // Tests may build in a folder's copy, and a sandbox lets nothing change a file's.
    const after = isFile && !confined ? await hashDeliverable(copy).catch(() => undefined) : deliverable.hash;
    if (after !== deliverable.hash) return ungraded("the deliverable changed while it was being judged");
    if (await replaced()) return ungraded("the judge changed while it ran");
    return { deliverable: deliverable.hash, grade };
  });
}
