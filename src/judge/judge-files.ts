import { constants, existsSync } from "node:fs";
import { access, realpath, stat } from "node:fs/promises";
import { basename, delimiter, resolve } from "node:path";
import { quote, TabletError } from "../errors.ts";
import { sha256File, withFile } from "../files/io.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { Hex } from "../netlist/bits.ts";
import { childEnvironment, type CommandSpec, isRelativeWord } from "../files/command.ts";
import { isInside } from "../files/paths.ts";

const PROGRAM_ENDINGS = process.platform === "win32" ? ["", ".com", ".exe"] : [""];

/** The judge's program and those of its arguments that are files, with links followed. */
async function judgeFiles({ command, cwd = "." }: CommandSpec): Promise<string[]> {
  const found = command.map(async (word) => {
    const path = await realpath(resolve(cwd, word)).catch(() => undefined);
    return path !== undefined && (await stat(path)).isFile() ? [path] : [];
  });
  return (await Promise.all(found)).flat();
}

/** A hash of the judge's command line and of the files that it names. Take it when a session opens. */
export async function judgeFingerprint(judge: CommandSpec): Promise<Hex> {
  const parts: unknown[] = [judge.command, resolve(judge.cwd ?? "."), judge.env ?? {}];
  for (const path of await judgeFiles(judge)) parts.push(await sha256File(path));
  return digestOf(parts);
}

async function isProgram(path: string): Promise<boolean> {
  await access(path, constants.X_OK);
  return (await stat(path)).isFile();
}

/** Refuses a judge that could never run, before a session is spent on it. */
export async function checkJudgeExists({ command, cwd = ".", env }: CommandSpec): Promise<void> {
  const missing = command.find((word) => isRelativeWord(word) && !existsSync(resolve(cwd, word)));
  if (missing) throw new TabletError(`the judge's command names ${quote(missing)}, which is not in ${resolve(cwd)}`);
  const [program] = command;
  const { PATH = "/usr/bin:/bin" } = childEnvironment(env);
  const searched = basename(program) === program;
  const candidates = (searched ? PATH.split(delimiter) : ["."]).flatMap((folder) =>
    PROGRAM_ENDINGS.map((ending) => resolve(cwd, folder, program + ending)),
  );
  for (const path of candidates) if (await isProgram(path).catch(() => false)) return;
  throw new TabletError(
    `the judge's program ${quote(program)} is not ${searched ? "on the PATH" : "an executable file"}`,
  );
}

/** Refuses a judge that names a file in the folder where the agent works, or runs there and so can load any. */
export async function checkJudgeOutside(judge: CommandSpec, workspace: string): Promise<void> {
  const cwd = resolve(judge.cwd ?? ".");
  for (const path of [...(await judgeFiles(judge)), cwd]) {
    if (!(await withFile(workspace, () => isInside(workspace, path)))) continue;
    throw new TabletError(
      `the judge's ${path === cwd ? "folder" : "file"} ${path} is in the agent's workspace, where the agent could edit it; ` +
        "give the agent another folder, or move the task or policy file and its judge out of this one",
    );
  }
}
