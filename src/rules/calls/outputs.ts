import { baseName, byName, from, has, type Run, valuesOf } from "./arguments.ts";
import { foundByFd, parseFind } from "./find.ts";
import { gitFolder } from "./git.ts";
import { FOLDERS, markWildcards, STAR, UNKNOWN } from "./glob.ts";

/** Where a command runs, and what it is fed. */
export interface Surroundings {
  input: string;
  cwd: string;
  root: string;
}

const lines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join("");
/** A file of which only the folder is known. */
const SOME_FILE = `./${UNKNOWN}\n`;
const unescaped = (text: string): string => text.replace(/\\[n0]/g, "\n").replaceAll("\\t", "\t");

export function printf({ operands: [format = "", ...values] }: Run): string {
  if (format.length * values.length > 1 << 20) return UNKNOWN;
  let output = "";
  let next = 0;
  do
    output += unescaped(format).replace(/%[-\d.]{0,9}[a-z%]/g, (field) =>
      field === "%%" ? "%" : (values[next++] ?? ""),
    );
  while (next > 0 && next < values.length);
  return output;
}

function search(run: Run, { input }: Surroundings): string {
  const paths = run.operands.slice(has(run, "-e", "--files") ? 0 : 1);
  if (has(run, "-r", "-R", "-l", "-L", "--files-with-matches", "--files")) {
    return lines((paths.length > 0 ? paths : ["."]).map((path) => (/\.\w+$/.test(path) ? path : `${path}/${UNKNOWN}`)));
  }
  return paths.length > 0 || has(run, "-o", "-c") ? UNKNOWN : input;
}

/** What programs print, as far as a later command may take it for a path or a script. */
const OUTPUTS = byName<(run: Run, around: Surroundings) => string>({
  echo: ({ args }) => `${unescaped(args.slice(/^-[neE]+$/.test(args[0]) ? 1 : 0).join(" "))}\n`,
  printf,
  "cd, pushd, popd, export, set, read, true, false, :, test, [, mkdir, sleep": () => "",
  "cat, sort, uniq, head, tail, tac": (run, { input }) => (run.operands.some((path) => path !== "-") ? UNKNOWN : input),
  // These pick the names out of a list of files.
  "cut, awk, tr": (_, { input }) => (input.endsWith(`/${UNKNOWN}\n`) ? input : UNKNOWN),
  // What these print for `eval` only sets up the shell.
  "ssh-agent, pyenv, rbenv, nodenv, fnm, direnv, mise, opam, conda, micromamba, brew": ({ program, operands }) =>
    program === "ssh-agent" || /^(init|env|export|hook|activate|shellenv|shell\.\w+|shell)$/.test(operands[0])
      ? ""
      : UNKNOWN,
  tee: (_, { input }) => input,
  "grep, egrep, fgrep, rg": search,
  pwd: (_, { cwd }) => `${cwd}\n`,
  "which, command": (run) => lines(run.operands),
  "realpath, readlink": (run, { cwd }) => lines(run.operands.map((path) => from(cwd, path))),
  dirname: ({ operands }) =>
    lines(
      operands.map((path) =>
        path.includes("/") ? path.slice(0, path.lastIndexOf("/")) || "/" : path === UNKNOWN ? path : ".",
      ),
    ),
  basename: ({ operands: [path = "", suffix] }) => {
    const name = baseName(path);
    return name === UNKNOWN ? `./${name}` : suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
  },
  // Whatever these print, it is one plain name.
  "date, seq, uuidgen, nproc": () => "0\n",
  mktemp: (run) => {
    const [folder = run.operands.length > 0 && !has(run, "-t", "--tmpdir") ? "." : "/tmp"] = valuesOf(
      run,
      "-p",
      "--tmpdir",
    );
    return `${from(folder, run.operands[0] ?? "tmp.XXXXXX")}\n`;
  },
  find: (run) => lines(parseFind(run.args).found),
  "fd, fdfind": (run) => lines([foundByFd(run)]),
  ls: (run) => {
    const hidden = has(run, "-a", "-A") ? markWildcards("*") : STAR;
    return lines(run.operands.length > 0 ? run.operands : [hidden]);
  },
  git: (run, { cwd, root }) => {
    const [subcommand, ...paths] = run.operands;
    const folder = gitFolder(run);
    const top = folder === "." && `${cwd}/`.startsWith(`${root}/`) ? root : from(cwd, folder);
    if (has(run, "--show-toplevel")) return `${top}\n`;
    if (subcommand === "rev-parse" && has(run, "--git-dir", "--git-common-dir", "--absolute-git-dir", "--git-path"))
      return `${[top, ".git", ...paths].join("/")}\n`;
    if (subcommand === "ls-files" && paths.length > 0 && paths.every((path) => /\.\w/.test(path))) {
      return lines(
        paths.map((path) => (path.includes("/") ? markWildcards(path) : `./${FOLDERS}/${markWildcards(path)}`)),
      );
    }
    return subcommand === "ls-files" || subcommand === "status" || has(run, "--name-only", "-l") ? SOME_FILE : UNKNOWN;
  },
});

/** What a command prints, with marks for what cannot be known. */
export function outputOf(run: Run, around: Surroundings): string {
  return OUTPUTS.get(run.program)?.(run, around) ?? UNKNOWN;
}
