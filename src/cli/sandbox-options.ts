import { type Command, InvalidArgumentError } from "commander";
import { TabletError } from "../errors.ts";
import type { SandboxOptions } from "../judge/sandbox.ts";
import type { SignerOptions } from "./chain-options.ts";
import { duration, wholeNumber } from "./options.ts";

/** What {@link withSandbox} and {@link withAllowances} give an action. */
export interface StrangerOptions {
  sandboxPrefix?: string;
  maxTime?: number;
  maxMemory?: number;
  maxProcesses?: number;
  maxDisk?: number;
  allowEnv?: string[];
  allowServer?: string[];
  allowTokens?: number;
  acceptTerms?: boolean;
}

export const SANDBOX_FLAGS = ["sandboxPrefix", "maxTime", "maxMemory", "maxProcesses", "maxDisk"];
export const ALLOW_FLAGS = ["allowEnv", "allowServer", "allowTokens", "acceptTerms"];
export const ACCEPT_TERMS = [
  "--accept-terms",
  "take a job with a tiny partial pay, a witness or unusual pins",
] as const;

/** Refuses flags that would have no effect, since they are only for `purpose`. */
export function refuseUnused(options: object, names: readonly string[], purpose: string): void {
  const given = Object.entries(options).find(([name, value]) => names.includes(name) && value !== undefined)?.[0];
  if (given)
    throw new TabletError(`--${given.replace(/[A-Z]/g, (it) => `-${it.toLowerCase()}`)} is only for ${purpose}`);
}

/** Parses a size such as `512MB` or `2GiB` into bytes. Units count in 1024s. */
export function size(text: string): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?) *([kmgt])(?:i?b)?$/i.exec(text.trim()) ?? [];
  const bytes = unit ? Math.ceil(Number(count) * 1024 ** (1 + "kmgt".indexOf(unit.toLowerCase()))) : 0;
  if (bytes > 0 && Number.isSafeInteger(bytes)) return bytes;
  throw new InvalidArgumentError("Expected a size with a unit, such as 512MB or 2GB.");
}

/** A parser for a flag that may be given several times. */
export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text.trim()];

/** Adds the flags that shape the sandbox. */
export function withSandbox(command: Command): Command {
  return command
    .option("--max-time <duration>", "for one command in the sandbox (default: 10m)", duration)
    .option("--max-memory <size>", "for one command in the sandbox (default: 2GB)", size)
    .option("--max-processes <n>", "threads included (default: 512)", wholeNumber(1))
    .option("--max-disk <size>", "for each folder that it can write to (default: 1GB)", size)
    .option(
      "--sandbox-prefix <command>",
      'a container in place of bubblewrap: "docker run --rm -i --network none --memory 2g --pids-limit 512 --read-only --cap-drop ALL {mounts} IMAGE timeout -s KILL 600"',
    );
}

/** Adds the flags by which a worker lets a fetched task do more. */
export function withAllowances(command: Command): Command {
  return command
    .option(...ACCEPT_TERMS)
    .option("--allow-env <name>", "let a job's task read this variable through its vault", repeated)
    .option("--allow-server <url>", "let a job's task contact this MCP server", repeated)
    .option("--allow-tokens <n>", "let a job's task spend this many tokens (default: 2000000)", wholeNumber(1));
}

/** The sandbox that the flags describe. It hides the signer's files. */
export function sandboxOptionsOf(options: StrangerOptions & SignerOptions): SandboxOptions {
  const { sandboxPrefix, maxTime, maxMemory: memory, maxProcesses: processes, maxDisk: disk } = options;
  const hidden = [options.keystore, options.passwordFile].flatMap((path) => path ?? []);
  return {
    prefix: sandboxPrefix?.trim().split(/\s+/),
    timeMs: maxTime && maxTime * 1000,
    memory,
    processes,
    disk,
    hidden,
  };
}
