import { relative } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { loadTablet } from "../../files/tablets.ts";
import { formatCount, plural } from "../../format.ts";
import { DEFAULT_DATA } from "../../gateway/call.ts";
import { type Resolution, RESOLUTIONS } from "../../harness/calls.ts";
import type { TickReport } from "../../harness/loop.ts";
import { type RunResult, runTask } from "../../harness/run.ts";
import { openSessionStore } from "../../harness/store.ts";
import { readTask } from "../../harness/task.ts";
import { describeEnding } from "../../netlist/ending.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { describeBits } from "../../netlist/pins.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { TABLET_HELP, type TabletOptions, withTabletOptions } from "../options.ts";
import { note, report, table } from "../output.ts";

interface Options extends TabletOptions {
  tablet?: string;
  modelUrl?: string;
  model?: string;
  data: string;
  resume?: string;
  resolve?: Map<string, Resolution>;
  quiet?: boolean;
}

function addResolution(text: string, earlier?: Map<string, Resolution>): Map<string, Resolution> {
  const [call, word, ...rest] = text.split("=").map((part) => part.trim().toLowerCase());
  const resolution = RESOLUTIONS.find((it) => it === word);
  if (!resolution || rest.length) throw new InvalidArgumentError("Expected CALL=done or CALL=not-run.");
  if (earlier?.has(call)) throw new InvalidArgumentError("That call is resolved twice.");
  return new Map(earlier).set(call, resolution);
}

function describeTick({ pins }: Tablet, { session, seq, inputs, outputs, evidence }: TickReport): string {
  const subagent = session.split(".").slice(1).join(".");
  const tool = evidence?.tool ? `  (${evidence.tool})` : "";
  const label = `${subagent && `${subagent} `}tick ${seq}`;
  return `  ${label}: ${describeBits(pins.inputs, inputs)} -> ${describeBits(pins.outputs, outputs)}${tool}`;
}

/** A signal for Ctrl-C and SIGTERM. Tools have process groups of their own, so the terminal does not stop them. */
function cancellation(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => controller.abort());
  return controller.signal;
}

function describeRun(tablet: Tablet, { summary, error, grading, spent, calls, folder }: RunResult): string[] {
  const { session, ending, ticks, status } = summary;
  const fault = summary.violation ?? summary.stopped;
  const outcome = ending && !fault ? describeEnding(tablet, ending) : `is ${fault ? status : "incomplete"}`;
  const reason = error?.message ?? fault;
  const resolve = calls.filter((call) => call.blocks).map((call) => ` --resolve ${call.id}=done|not-run`);
  const lines = [
    `Session ${session} ${outcome} after ${plural(ticks, "tick")}${reason ? `: ${reason}` : "."}`,
    ...table(
      [
        ...(grading
          ? [
              ["grade", String(grading.grade)],
              ["deliverable", relative(".", folder.deliverable)],
            ]
          : []),
        ["trace", relative(".", folder.trace)],
        ["spent", `${plural(spent.calls, "model call")}, ${formatCount(spent.tokens)} tokens`],
        ...(ending ? [] : calls.map(({ id, tool, status }) => [`call ${id}`, `${tool}: ${status}`])),
      ],
      "  ",
    ),
  ];
  if (status === "aborted") lines.push(`To see why: tablet sessions ${session}`);
  if (status === "open") lines.push(`To go on, repeat the command with: --resume ${session}${resolve.join("")}`);
  return lines;
}

function exitStatus({ summary, error }: RunResult): number {
  if (error) return error.exitCode;
  return summary.status === "finished" && summary.ending?.pay ? 0 : 1;
}

async function run(path: string, options: Options, command: Command): Promise<void> {
  if (options.resolve && !options.resume) command.error("error: --resolve needs --resume");
  const task = await readTask(path);
  const tablet = await loadTablet(options.tablet ?? task.tablet ?? DEFAULT_TABLET, options);
  const progress = options.quiet ? () => {} : note;
  const store = openSessionStore(options.data, tablet);
  try {
    const result = await runTask(task, {
      tablet,
      sessions: store.sessions,
      directory: options.data,
      model: { url: options.modelUrl, name: options.model, apiKey: process.env.TABLET_MODEL_KEY },
      resume: options.resume,
      resolutions: options.resolve,
      signal: cancellation(),
      onStart: (session) => progress(`Session ${session} on ${tablet.name}`),
      onTick: (tick) => progress(describeTick(tablet, tick)),
      onJudgeStderr: (text) =>
        progress(
          text
            .slice(-2000)
            .trimEnd()
            .replace(/[^\P{Cc}\n\t]/gu, "")
            .replace(/^/gm, "  judge: "),
        ),
    });
    const { summary, error, grading, spent, calls, folder } = result;
    const { session, ticks, ending, status } = summary;
    const json = {
      session,
      status: status === "open" ? "incomplete" : status,
      ticks,
      pay: ending?.pay,
      code: ending?.code,
      grade: grading?.grade,
      deliverable: grading && { path: folder.deliverable, hash: grading.deliverable },
      trace: folder.trace,
      spent,
      calls,
      error: error?.message,
    };
    report(options, json, describeRun(tablet, result));
    process.exitCode = exitStatus(result);
  } finally {
    store.close();
  }
}

export function register(command: Command): void {
  withTabletOptions(command)
    .argument("<task>", "a task file, or a folder that holds task.json")
    .addOption(
      new Option("--model-url <url>", "an OpenAI-compatible endpoint; its key comes from TABLET_MODEL_KEY").env(
        "TABLET_MODEL_URL",
      ),
    )
    .addOption(new Option("--model <name>", "the model to ask for").env("TABLET_MODEL"))
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the task's, or ${DEFAULT_TABLET})`)
    .addOption(
      new Option("--data <dir>", "the folder of the journal and the run's files")
        .env("TABLET_DATA")
        .default(DEFAULT_DATA),
    )
    .option("--resume <session>", "go on with an incomplete session, or grade it again")
    .option("--resolve <call=outcome>", "say what came of a call of unknown effect: done or not-run", addResolution)
    .option("--quiet", "do not print each tick")
    .action(run);
}
