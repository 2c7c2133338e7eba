import { byName, from, has, type Run, valuesOf } from "./arguments.ts";
import { namesOf, pathOf } from "./disk.ts";
import { GAP, UNKNOWN } from "./glob.ts";
import { printf } from "./outputs.ts";
import { ASSIGNMENT } from "./runs.ts";
import { CWD, DOTGLOB, PIPEFAIL, PUSHED, type Scope } from "./scope.ts";

/** Moves to a folder. As in a shell, `..` undoes the last name even if that is a link. */
export function changeFolder(scope: Scope, folder: string): void {
  const { cwd } = scope;
  scope.set("OLDPWD", cwd);
  scope.set(CWD, pathOf(namesOf(from(cwd, folder))));
}

export function assign(scope: Scope, words: readonly string[]): void {
  for (const word of words) {
    const match = ASSIGNMENT.exec(word);
    if (match) scope.set(match[1], match[2]);
  }
}

const positional = (scope: Scope): string[] => (scope.get("@") ?? UNKNOWN).split(GAP);

/** The shell's own commands that change what later words mean. */
export const BUILTINS = byName<(run: Run, scope: Scope, input: string) => void>({
  cd: ({ operands: [folder] }, scope) =>
    changeFolder(scope, (folder === "-" ? scope.get("OLDPWD") : (folder ?? scope.get("HOME"))) ?? UNKNOWN),
  pushd: ({ operands: [folder = UNKNOWN] }, scope) => {
    scope.set(PUSHED, `${scope.cwd}${GAP}${scope.get(PUSHED) ?? UNKNOWN}`);
    changeFolder(scope, folder);
  },
  popd: (_, scope) => {
    const [folder, ...rest] = (scope.get(PUSHED) ?? UNKNOWN).split(GAP);
    scope.set(PUSHED, rest.join(GAP) || UNKNOWN);
    changeFolder(scope, folder);
  },
  "export, declare, typeset, local, readonly": (run, scope) => assign(scope, run.operands),
  printf: (run, scope) =>
    assign(
      scope,
      valuesOf(run, "-v").map((name) => `${name}=${printf(run)}`),
    ),
  unset: (run, scope) => run.operands.forEach((name) => /^\w+$/.test(name) && scope.set(name, "")),
  read: (run, scope, input) => {
    const lines = [...new Set(input.trim().split("\n"))];
    for (const name of valuesOf(run, "-a"))
      scope.set(
        name,
        lines.map((line) => line.replace(/\s+/g, GAP)),
      );
    const names = run.operands.length > 0 ? run.operands : ["REPLY"];
    for (const name of names) if (/^\w+$/.test(name)) scope.set(name, names.length === 1 ? lines : UNKNOWN);
  },
  "mapfile, readarray": ({ operands }, scope, input) =>
    assign(scope, [`${operands.at(-1) ?? "MAPFILE"}=${input.trim().replaceAll("\n", GAP)}`]),
  set: ({ args }, scope) => {
    const pipefail = args.indexOf("pipefail");
    if (pipefail > 0) scope.set(PIPEFAIL, args[pipefail - 1][0] === "-" ? "on" : "");
    if (args.includes("--")) scope.set("@", args.slice(args.indexOf("--") + 1).join(GAP));
  },
  shopt: (run, scope) => has(run, "-s") && run.operands.includes("dotglob") && scope.set(DOTGLOB, "on"),
  shift: ({ operands: [count = "1"] }, scope) =>
    scope.variables.has("@") && scope.set("@", positional(scope).slice(Number(count)).join(GAP)),
});
