import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";

/** A program and its arguments. No shell reads them. */
export interface CommandSpec {
  command: readonly string[];
  cwd?: string;
  /** Added to {@link childEnvironment}. */
  env?: Readonly<Record<string, string>>;
}

/** What a command is given, and how far it may go. */
export interface CommandLimits {
  input: string | Uint8Array;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** How a command ended. Only `unstarted` is sure to have had no effect. */
export type CommandResult =
  | { kind: "exited"; status: number; stdout: Output; stderr: Output }
  | { kind: "unstarted" | "stopped"; reason: string };

/** What a stream printed. Of a longer one, the last {@link MAX_OUTPUT_BYTES} are kept. */
export interface Output {
  text: string;
  cut: boolean;
}

const MAX_OUTPUT_BYTES = 4 << 20;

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

function collect(stream: NodeJS.ReadableStream): () => Output {
  const chunks: Buffer[] = [];
  let size = 0;
  let cut = false;
  stream.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    for (; size > MAX_OUTPUT_BYTES; cut = true) size -= (chunks.shift() as Buffer).length;
  });
  return () => ({ text: Buffer.concat(chunks).toString(), cut });
}

/** Runs a command to its end, and leaves none of its process group behind. */
export function runCommand(spec: CommandSpec, { input, timeoutMs, signal }: CommandLimits): Promise<CommandResult> {
  if (signal?.aborted) return Promise.resolve({ kind: "unstarted", reason: "was cancelled" });
  const [program, ...args] = spec.command;
  const grouped = process.platform !== "win32";
  return new Promise((resolve) => {
    const unstarted = (error: NodeJS.ErrnoException): void =>
      resolve({ kind: "unstarted", reason: `could not start ${program} (${error.code ?? error.message})` });
    let child: ChildProcessWithoutNullStreams;
    try {
      child = spawn(program, args, { cwd: spec.cwd, env: childEnvironment(spec.env), detached: grouped });
    } catch (error) {
      // Node emits a few failures, such as ENOENT, and throws the rest.
      return unstarted(error as NodeJS.ErrnoException);
    }
    child.on("error", unstarted);
    const { pid } = child;
    if (pid === undefined) return;

    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    const killGroup = (): void => {
      try {
        process.kill(grouped ? -pid : pid, "SIGKILL");
      } catch {
        // The group has already gone.
      }
    };
    let stopped: string | undefined;
    const stop = (reason: string): void => {
      stopped ??= reason;
      if (child.exitCode === null) killGroup();
      // A process that left the group could hold the pipes open for ever.
      child.stdout.destroy();
      child.stderr.destroy();
    };
    const cancel = (): void => stop("was cancelled");
    const timer = setTimeout(stop, timeoutMs, `timed out after ${timeoutMs / 1000} s`);
    signal?.addEventListener("abort", cancel);
    child.on("exit", killGroup);
    child.on("close", (status, killedBy) => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
      if (stopped || status === null) resolve({ kind: "stopped", reason: stopped ?? `was killed by ${killedBy}` });
      else resolve({ kind: "exited", status, stdout: stdout(), stderr: stderr() });
    });
    // A command need not read its input.
    child.stdin.on("error", () => {}).end(input);
  });
}
