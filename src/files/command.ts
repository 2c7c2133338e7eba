import {
  type ChildProcess,
  type ChildProcessByStdio,
  type ChildProcessWithoutNullStreams,
  spawn,
} from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";

/** A program and its arguments. No shell reads them. */
export interface CommandSpec {
  command: readonly string[];
  cwd?: string;
  /** Added to {@link childEnvironment}. */
  env?: Readonly<Record<string, string>>;
  /** What it can read from descriptors 3 and up. */
  descriptors?: readonly (string | Uint8Array)[];
  /** Called once it has started. `stop` kills it, for a reason such as "used too much memory". */
  watch?: (child: ChildProcess, stop: (reason: string) => void) => void;
}

/** What a command is given, and how far it may go. */
export interface CommandLimits {
  input: string | Uint8Array | Readable;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** How a command ended. Only `unstarted` is sure to have had no effect. */
export type CommandResult =
  | { kind: "exited"; status: number; stdout: Output; stderr: Output }
  | { kind: "unstarted" | "stopped"; reason: string };

/** What a stream printed. */
export interface Output {
  /** All of it, or its last part if there is a `start`. */
  text: string;
  /** The first part of output that was too long to keep whole. */
  start?: string;
  bytes: number;
}

/** Of each end of a stream. */
const KEPT_BYTES = 1 << 20;
/** How long output may still arrive after a command has exited. */
const DRAIN_MS = 200;
/** Each command leads a session of its own, except on Windows, which ends a process's children with it. */
const HAS_SESSIONS = process.platform !== "win32";

/**
 * Reads lists of sessions until its input ends, which the system sees to however this process dies, and then kills
 * those of the last list. Where there is a /proc it also finds process groups within them, such as `timeout` makes.
 */
const KILLER = `
while read -r line; do sessions=$line; done
for session in $sessions; do kill -9 -$session; done
[ -n "$sessions" ] && for file in /proc/[0-9]*/stat; do
  read -r stat < $file && set -- \${stat##*) } && case " $sessions " in *" $4 "*) kill -9 -$3; esac
done`;

const INHERITED = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE"];

/** Whether a word of a command is a path from the folder of the file that holds it. */
export function isRelativeWord(word: string): boolean {
  return /^\.\.?[/\\]/.test(word);
}

/** A child inherits only what programs need to start, so signing keys and API keys never reach it. */
export function childEnvironment(extra: Readonly<Record<string, string>> = {}): Record<string, string> {
  const inherited = INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]] as const] : []));
  return { ...Object.fromEntries(inherited), ...extra };
}

function startKiller(): ChildProcessByStdio<Writable, null, null> {
  const killer = spawn("/bin/sh", ["-c", KILLER], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  killer.on("error", () => {}).stdin.on("error", () => {});
  return killer;
}

const running = new Set<number>();
let watchdog: ReturnType<typeof startKiller> | undefined;

/** Tells the watchdog what to kill if this process dies now. */
function updateWatchdog(): void {
  if (!HAS_SESSIONS) return;
  if (!watchdog?.stdin.writable) (watchdog = startKiller()).unref();
  watchdog.stdin.write(`${[...running].join(" ")}\n`);
}

function killGroup(pid: number): void {
  try {
    process.kill(HAS_SESSIONS ? -pid : pid, "SIGKILL");
  } catch {
    // The group has already gone.
  }
}

/** A command that is running. */
export interface StartedCommand {
  child: ChildProcessWithoutNullStreams;
  /** Kills it, with all that it started and did not detach. */
  kill: () => Promise<void>;
  /** Why its `watch` stopped it, if it did. */
  whyStopped: () => string | undefined;
  /** Settles once it has exited and its output has been read. */
  ended: Promise<void>;
}

/** Starts a command that cannot outlive this process, even if that is killed. Its process group ends when it exits. */
export async function startCommand(spec: CommandSpec): Promise<StartedCommand> {
  const { command, cwd, env, descriptors = [], watch } = spec;
  const stdio = Array.from({ length: 3 + descriptors.length }, () => "pipe" as const);
  // The watchdog comes first, so that no command runs while it is still being started.
  updateWatchdog();
  const child = spawn(command[0], command.slice(1), { cwd, env: childEnvironment(env), detached: HAS_SESSIONS, stdio });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, "error"))[0];
  running.add(pid);
  updateWatchdog();
  // A command need not read its input.
  child.stdin.on("error", () => {});
  descriptors.forEach((content, i) =>
    (child.stdio[3 + i] as Socket)
      .on("error", () => {})
      .end(content)
      .resume(),
  );

  const ended = new Promise<void>((resolve) => {
    child.on("close", () => resolve());
    child.on("exit", () => {
      killGroup(pid);
      running.delete(pid);
      updateWatchdog();
      // A detached helper can hold the pipes open for ever. What it prints is dropped, so that it can go on.
      const letGo = (): void => {
        for (const pipe of [child.stdout, child.stderr])
          if (!pipe.destroyed) (pipe as Socket).removeAllListeners("data").unref();
        resolve();
      };
      // The pipes are polled once more between a timer and an immediate, however late the timer fired.
      setTimeout(() => setImmediate(letGo), DRAIN_MS).unref();
    });
  });
  async function kill(): Promise<void> {
    if (running.has(pid as number)) {
      killGroup(pid as number);
      if (HAS_SESSIONS) await new Promise((resolve) => startKiller().on("close", resolve).stdin.end(`${pid}\n`));
    }
    await ended;
  }
  let stopped: string | undefined;
  watch?.(child, (reason) => {
    stopped ??= reason;
    void kill();
  });
  return { child, kill, ended, whyStopped: () => stopped };
}

function collect(stream: Readable): () => Output {
  const [first, last]: Buffer[][] = [[], []];
  let [bytes, lastBytes, cut] = [0, 0, false];
  stream.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes <= KEPT_BYTES) return void first.push(chunk);
    last.push(chunk);
    lastBytes += chunk.length;
    for (; lastBytes > KEPT_BYTES; cut = true) lastBytes -= (last.shift() as Buffer).length;
  });
  const text = (chunks: Buffer[]): string => Buffer.concat(chunks).toString();
  return () => (cut ? { start: text(first), text: text(last), bytes } : { text: text([...first, ...last]), bytes });
}

/** Runs a command to its end, and leaves none of its process group behind. */
export async function runCommand(
  spec: CommandSpec,
  { input, timeoutMs, signal }: CommandLimits,
): Promise<CommandResult> {
  if (signal?.aborted) return { kind: "unstarted", reason: "was cancelled" };
  const started = await startCommand(spec).catch((error: NodeJS.ErrnoException) => error.code ?? error.message);
  if (typeof started === "string")
    return { kind: "unstarted", reason: `could not start ${spec.command[0]} (${started})` };
  const { child, kill, ended, whyStopped } = started;
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  let stopped: { reason: string; killed: Promise<void> } | undefined;
  const stop = (reason: string): void => void (stopped ??= { reason, killed: kill() });
  const cancel = (): void => stop("was cancelled");
  const timer = setTimeout(stop, timeoutMs, `timed out after ${timeoutMs / 1000} s`);
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  pipeline(input instanceof Readable ? input : Readable.from([input]), child.stdin).catch(() => {});
  await ended;
  clearTimeout(timer);
  signal?.removeEventListener("abort", cancel);
  await stopped?.killed;
  // On Windows a killed process has an exit status too.
  const status = stopped && !HAS_SESSIONS ? null : child.exitCode;
  const reason = whyStopped() ?? stopped?.reason ?? `was killed by ${child.signalCode}`;
  if (status === null) return { kind: "stopped", reason };
  return { kind: "exited", status, stdout: stdout(), stderr: stderr() };
}
