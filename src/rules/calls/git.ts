import type { FileUse } from "./acts.ts";
import { from, has, type Run, valuesOf } from "./arguments.ts";
import type { Disk } from "./disk.ts";
import { markWildcards, UNKNOWN } from "./glob.ts";

/** Where git works after its `-C` options. */
export function gitFolder(run: Run): string {
  const before = run.options.filter(
    ({ name, at }) => /^(-C|--work-tree)$/.test(name) && at < (run.places[0] ?? Infinity),
  );
  return before.reduce((folder, { value = "." }) => from(folder, value), ".");
}

/** The files that a patch changes, in the form of diff or of Codex. If it names none, some unknown file. */
export function patchedPaths(patch: string): string[] {
  const headers = patch.matchAll(
    /^(?:(?:\+\+\+|---) (?:[ab]\/)?|\*\*\* (?:\w+ File|Move to): |rename (?:from|to) )([^\t\r\n]+)/gm,
  );
  const paths = [...headers].map(([, path]) => path);
  return paths.length > 0 ? paths : [`./${UNKNOWN}`];
}

function uses(run: Run, cwd: string, disk: Disk, input: string): FileUse[] {
  const [subcommand, ...operands] = run.operands;
  const read = (path: string): FileUse => ({ write: false, path: markWildcards(path) });
  const write = (path: string): FileUse => ({ write: true, path: markWildcards(path) });
  const remove = (path: string): FileUse => ({ ...write(path), reach: "tree", keepsTarget: true });
  /** Git knows which files of the folder it will change, and the arguments do not say. */
  const someIn = (folder: string): FileUse => write(`${folder}/${UNKNOWN}`);
  const untracked = (): FileUse[] => disk.untracked(cwd).map((path) => ({ ...remove("."), path }));
  const inRevision = (operand: string): FileUse => read(operand.slice(operand.lastIndexOf(":") + 1));

  switch (subcommand) {
    case "log":
      return has(run, "-p", "-u", "--patch") ? operands.map(read) : valuesOf(run, "-L").map(inRevision);
    case "show":
    case "diff":
    case "blame":
    case "cat-file":
    case "hash-object":
    case "add":
      return has(run, "--stat", "--name-only", "--name-status") && !has(run, "-p") ? [] : operands.map(inRevision);
    case "grep": {
      const paths = operands.slice(has(run, "-e", "-f") ? 0 : 1);
      const reach = has(run, "--no-index", "--no-exclude-standard") ? "tree" : "search";
      return (paths.length > 0 ? paths : ["."]).map((path) => ({ ...read(path), reach }));
    }
    case "rm":
      return has(run, "--cached", "-n", "--dry-run") ? [] : operands.map(remove);
    case "mv":
      return [...operands.slice(0, -1).flatMap((path) => [read(path), remove(path)]), ...operands.slice(-1).map(write)];
    case "clean":
      if (has(run, "-n", "--dry-run")) return [];
      if (operands.length > 0) return operands.map(remove);
      if (has(run, "-x", "-X")) return [remove(".")];
      return [
        someIn("."),
        ...untracked().filter(({ path }) => !path.startsWith("../") && (has(run, "-d") || !path.endsWith("/"))),
      ];
    case "restore":
      if (has(run, "--staged", "-S") && !has(run, "--worktree", "-W")) return [];
      return operands.flatMap((path) => (path === "." ? someIn(".") : remove(path)));
    case "checkout":
    case "switch": {
      const paths = operands.filter((path) => path !== "." && subcommand === "checkout").map(remove);
      return operands.length === 0 || run.args.includes("--")
        ? [...paths, ...(operands.includes(".") ? [someIn(".")] : [])]
        : [...paths, someIn(".")];
    }
    case "stash": {
      if (has(run, "-a", "--all")) return [remove(".")];
      if (/^(list|show|drop|clear)$/.test(operands[0])) return [];
      if (!has(run, "-u", "--include-untracked")) return [someIn("."), ...operands.slice(1).map(write)];
      const paths = operands[0] === "save" ? [] : operands.slice(operands[0] === "push" ? 1 : 0);
      return [someIn("."), ...(paths.length > 0 ? paths.map(remove) : untracked())];
    }
    case "reset":
      return has(run, "--hard", "--merge", "--keep") ? [someIn(".")] : [];
    case "apply":
    case "am":
      return has(run, "--check", "--stat") ? [] : patchedPaths(input).map(write);
    case "merge":
    case "pull":
    case "rebase":
    case "revert":
    case "cherry-pick":
      return [someIn(".")];
    case "clone":
      return [write(operands[1] ?? /([^/:]*?)(\.git)?\/?$/.exec((operands[0] ?? "").slice(-255))?.[1] ?? "")];
    case "init":
      return [write(operands[0] ?? ".")];
    case "worktree":
      return /^(add|remove)$/.test(operands[0]) ? operands.slice(1, 2).map(write) : [];
    case "config": {
      const sets =
        has(run, "--unset", "--unset-all") || (operands.length > 1 && operands[0] !== "get" && !has(run, "--get"));
      const files = has(run, "--global") ? [`${disk.workspace.home}/.gitconfig`] : valuesOf(run, "-f", "--file");
      return files.map(sets ? write : read);
    }
    default:
      return [];
  }
}

/** The files of a git command, with `given` from its options. Git's own records under .git are not among them. */
export function gitFiles(run: Run, given: readonly FileUse[], cwd: string, disk: Disk, input: string): FileUse[] {
  const folder = gitFolder(run);
  const all = [...given, ...uses(run, from(cwd, folder), disk, input)];
  return folder === "." ? all : all.map((use) => ({ ...use, path: from(folder, use.path) }));
}
