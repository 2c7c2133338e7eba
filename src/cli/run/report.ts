import { relative } from "node:path";
import { formatCount, plural } from "../../format.ts";
import type { TickReport } from "../../harness/loop.ts";
import type { RunResult } from "../../harness/run.ts";
import { describeEnding } from "../../netlist/ending.ts";
import { describeBits } from "../../netlist/pins.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { table } from "../output.ts";

export const BRIEF_HELP = "the job's brief, if that is neither this task's file nor its prompt but describes it";

const MAX_JUDGE_CHARS = 2000;

/** One line of progress. */
export function describeTick({ pins }: Tablet, { session, seq, inputs, outputs, evidence }: TickReport): string {
  const subagent = session.split(".").slice(1).join(".");
  const tool = evidence?.tool ? `  (${evidence.tool})` : "";
  const label = `${subagent && `${subagent} `}tick ${seq}`;
  return `  ${label}: ${describeBits(pins.inputs, inputs)} -> ${describeBits(pins.outputs, outputs)}${tool}`;
}

/** The end of what a judge wrote on standard error, with nothing that could move a terminal's cursor. */
export function describeJudgeStderr(text: string): string {
  const shown = text.slice(-MAX_JUDGE_CHARS).trimEnd();
  return shown.replace(/[^\P{Cc}\n\t]/gu, "").replace(/^/gm, "  judge: ");
}

/** What came of a run, and what to do next. */
export function describeRun(
  tablet: Tablet,
  { summary, error, deliverable, grading, spent, calls, folder }: RunResult,
): string[] {
  const { session, ending, ticks, status } = summary;
  const fault = summary.violation ?? summary.stopped;
  const outcome =
    ending && !fault
      ? describeEnding(tablet, ending)
      : `is ${fault ? status : summary.paused ? "paused" : "incomplete"}`;
  const reason = (error?.message ?? fault)?.replace(/\p{Cc}+/gu, " ");
  const rows: string[][] = [];
  if (grading) rows.push(["grade", String(grading.grade)]);
  if (deliverable) rows.push(["deliverable", relative(".", folder.deliverable)]);
  rows.push(["trace", relative(".", folder.trace)]);
  rows.push(["spent", `${plural(spent.calls, "model call")}, ${formatCount(spent.tokens)} tokens`]);
  if (!ending) rows.push(...calls.map((call) => [`call ${call.id}`, `${call.tool}: ${call.status}`]));

  const lines = [`Session ${session} ${outcome} after ${plural(ticks, "tick")}${reason ? `: ${reason}` : "."}`];
  lines.push(...table(rows, "  "));
  if (status === "aborted") lines.push(`To see why: tablet sessions ${session}`);
  if (status === "open" && !(summary.paused && !grading)) {
    const resolve = calls.filter((call) => call.blocks).map((call) => ` --resolve ${call.id}=done`);
    lines.push(`To go on, repeat the command with: --resume ${session}${resolve.join("")}`);
    if (resolve.length)
      lines.push('First find out what each such call did. If it did nothing, write "not-run" for "done".');
  }
  return lines;
}

/** A run as `--json` prints it. */
export function runJson({ summary, error, deliverable, grading, spent, calls, folder }: RunResult): object {
  const { session, ticks, ending, status } = summary;
  return {
    session,
    status: status === "open" ? "incomplete" : status,
    ticks,
    pay: ending?.pay,
    code: ending?.code,
    grade: grading?.grade,
    deliverable: deliverable && { path: folder.deliverable, hash: deliverable },
    trace: folder.trace,
    spent,
    calls,
    error: error?.message,
  };
}

/** 0 only for a session that finished with some pay. */
export function runStatus({ summary, error }: RunResult): number {
  if (error) return error.exitCode;
  return summary.status === "finished" && summary.ending?.pay ? 0 : 1;
}
