import { TOO_LARGE, Unclear } from "./budget.ts";
import { byName, has, parseRun, type Run, valuesOf, wordSet } from "./arguments.ts";
import { takesFiles } from "./files.ts";
import { foundByFd, parseFind } from "./find.ts";
import { gitFolder } from "./git.ts";
import { UNKNOWN } from "./glob.ts";
import { ASSIGNMENT } from "./runs.ts";

/** A command that another starts: a program and its arguments, or a script for a shell with its `$1` and so on. */
export interface LaunchedCommand {
  argv: readonly string[];
  script?: string;
  cwd?: string;
  /** Each as NAME=value. */
  assignments?: readonly string[];
  pipefail?: boolean;
}

export interface Launched {
  launches: LaunchedCommand[];
  /**
   * `incidental`: the starter only sets the scene, as `timeout` does. `alias`: the two are one command with two names,
   * as with `npx jest`. `own`: the starter is a command in its own right, as `sudo` is.
   */
  role: "incidental" | "alias" | "own";
  /** The starter succeeds only if what it starts does. */
  proves: boolean;
}

type Launcher = (run: Run, input: string) => Launched | undefined;

const LARGEST_REPEAT = 1 << 20;
export const SHELLS = wordSet("sh bash zsh dash ksh ash fish");

/** The run without the arguments from its operand number `operand` on, and those arguments. */
function splitAt(run: Run, operand: number): [own: Run, argv: string[]] {
  const place = run.places[operand] ?? run.args.length;
  return [{ ...run, options: run.options.filter(({ at }) => at < place) }, run.args.slice(place)];
}

/** A program whose operands, after `skip` of its own, are the command. */
function wrapper(role: Launched["role"], skip = 0, proves = true): Launcher {
  return (run) => {
    const [own, rest] = splitAt(run, skip);
    const argv = [...valuesOf(own, "-S", "--split-string").flatMap((text) => text.trim().split(/\s+/)), ...rest];
    const start = argv.findIndex((word) => !/^(--?|\d+)$/.test(word) && !ASSIGNMENT.test(word));
    const [script] = role === "incidental" ? [] : valuesOf(own, "-c", "--call", "--command");
    if (script !== undefined && run.program !== "dotenv") return { role, proves, launches: [{ argv: [], script }] };
    if (start < 0) return undefined;
    const [cwd] = valuesOf(own, "-C", "--chdir", "-D", "--directory", "--dir", "--cwd");
    const launch: LaunchedCommand = { argv: argv.slice(start), assignments: argv.slice(0, start), cwd };
    // A package may come with its version.
    if (role === "alias")
      launch.argv = [
        argv[start].replace(/(?<=.)@[^@/]*$/, ""),
        ...argv.slice(start + 1).filter((word, i) => i > 0 || word !== "--"),
      ];
    return { role, proves: proves && !has(own, "-b", "--background"), launches: [launch] };
  };
}

/** Scripts that are started any number of times, or in a way that hides their status. */
const scripts = (texts: readonly string[], cwd?: string): Launched | undefined =>
  texts.length > 0
    ? { role: "own", proves: false, launches: texts.map((script) => ({ argv: [], script, cwd })) }
    : undefined;

function shell(given: Run, input: string): Launched | undefined {
  // `+x` and `+o name` are options too, and `-` ends them.
  const run = parseRun([given.program, ...given.args.map((arg) => (/^\+\w+$/.test(arg) ? `-${arg.slice(1)}` : arg))]);
  const [own, operands] = splitAt(run, 0);
  if (has(own, "--version", "--help")) return undefined;
  const pipefail = valuesOf(own, "-o").includes("pipefail") && !given.args.includes("+o");
  const proves = !has(own, "-n");
  if (has(own, "-c"))
    return { role: "incidental", proves, launches: [{ script: operands[0] ?? "", argv: operands.slice(2), pipefail }] };
  if (operands.length > 0 && !has(own, "-s") && !/^(-|\/dev\/stdin|\/dev\/fd\/\d+)$/.test(operands[0]))
    return undefined;
  return { role: "incidental", proves, launches: [{ script: input, argv: has(own, "-s") ? operands : [], pipefail }] };
}

/** The command once for each item if it has a place for one, and otherwise once with all the items at its end. */
function forEach(command: readonly string[], items: readonly string[], place: string | undefined): LaunchedCommand[] {
  if (!place) return [{ argv: [...command, ...items] }];
  const text = command.join(" ");
  const size = text.length * items.length + text.split(place).length * items.join("").length;
  if (size > LARGEST_REPEAT) throw new Unclear(TOO_LARGE);
  return items.map((item) => ({ argv: command.map((word) => word.replaceAll(place, () => item)) }));
}

function xargs(run: Run, input: string): Launched | undefined {
  const [own, command] = splitAt(run, 0);
  if (command.length === 0) return undefined;
  const place = valuesOf(own, "-I", "-J", "-i", "--replace")[0] ?? (has(own, "-i", "--replace") ? "{}" : undefined);
  const text = has(own, "-a", "--arg-file") ? UNKNOWN : input.trim();
  const items = text
    .split(place || has(own, "-0", "-d") ? "\n" : /\s+/)
    .map((item) => item.replace(/^(["'])(.*)\1$/, "$2"));
  return { role: "own", proves: false, launches: forEach(command, items, place) };
}

function parallel(run: Run, input: string): Launched | undefined {
  const [, words] = splitAt(run, 0);
  const colons = words.indexOf(":::");
  const command = words.slice(0, colons < 0 ? undefined : colons).join(" ");
  const items = colons < 0 ? input.trim().split("\n") : words.slice(colons + 1);
  return scripts(forEach([command.includes("{}") ? command : `${command} {}`], items, "{}").map(({ argv }) => argv[0]));
}

function git(run: Run): Launched | undefined {
  const [subcommand, action] = run.operands;
  const after = (operand: number): string[] => run.args.slice(run.places[operand] + 1);
  const alias = valuesOf(run, "-c").find((setting) => setting.startsWith(`alias.${subcommand}=`));
  const script = (meaning: string): string => (meaning[0] === "!" ? meaning.slice(1) : `git ${meaning}`);
  if (alias) return scripts([[script(alias.slice(alias.indexOf("=") + 1)), ...after(0)].join(" ")]);
  // An alias is judged where it is made, since its use shows nothing.
  if (subcommand === "config" && action?.startsWith("alias.")) return scripts(run.operands.slice(2, 3).map(script));
  if (subcommand === "rebase") return scripts(valuesOf(run, "-x", "--exec"), gitFolder(run));
  if (`${subcommand} ${action}` !== "submodule foreach" && `${subcommand} ${action}` !== "bisect run") return undefined;
  return scripts([splitAt(run, 2)[1].join(" ")], gitFolder(run));
}

/** A program whose command follows `--`. */
const afterDashes: Launcher = ({ args }) =>
  args.includes("--")
    ? { role: "alias", proves: true, launches: [{ argv: args.slice(args.indexOf("--") + 1) }] }
    : undefined;

const LAUNCHERS = byName<Launcher>({
  [[...SHELLS].join(", ")]: shell,
  "env, nohup, nice, ionice, time, stdbuf, exec, builtin, caffeinate, unbuffer, busybox, noglob, chronic":
    wrapper("incidental"),
  command: (run, input) => (has(splitAt(run, 0)[0], "-v", "-V") ? undefined : wrapper("incidental")(run, input)),
  "timeout, gtimeout, taskset": wrapper("incidental", 1),
  "sudo, doas, strace, ltrace, xvfb-run, ssh-agent, sshpass, proxychains, proxychains4, torsocks": wrapper("own"),
  "setsid, screen, retry": wrapper("own", 0, false),
  "flock, chroot": wrapper("own", 1),
  "su, runuser, script": (run, input) =>
    scripts(valuesOf(run, "-c", "--command")) ?? wrapper("own", run.program === "runuser" ? 0 : 1, false)(run, input),
  "concurrently, hyperfine": (run) => scripts(run.operands),
  "nix-shell": (run) => scripts(valuesOf(run, "--run", "--command")),
  "at, batch": (_, input) => scripts([input]),
  watch: (run) => scripts([splitAt(run, 0)[1].join(" ")]),
  "tmux new, tmux new-session, tmux new-window, tmux send-keys": (run) =>
    scripts(run.operands.slice(1).filter((operand) => operand.includes(" "))),
  "npx, bunx, pnpx, uvx, corepack, cross-env, dotenv, shx": wrapper("alias"),
  [`npm exec, npm x, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x, uv run, pipx run, poetry run, pipenv run, pdm run,
    hatch run, bundle exec, conda run, mamba run, micromamba run`]: wrapper("alias", 1),
  "direnv exec": wrapper("alias", 2),
  "mise exec, mise x, op run, doppler run, dotenvx run, aws-vault exec": afterDashes,
  python: (run) => {
    const module = run.options.find(({ name, at }) => name === "-m" && at < (run.places[0] ?? Infinity));
    if (!module?.value) return undefined;
    const argv = [module.value, ...run.args.slice(module.at + (run.args[module.at].endsWith(module.value) ? 1 : 2))];
    return { role: "alias", proves: true, launches: [{ argv }] };
  },
  xargs,
  parallel,
  find: (run) => {
    const { found, commands } = parseFind(run.args);
    return { role: "own", proves: false, launches: commands.flatMap((command) => forEach(command, found, "{}")) };
  },
  "fd, fdfind": ({ args }) => {
    const start = args.findIndex((arg) => /^(-[xX]|--exec|--exec-batch)$/.test(arg));
    if (start < 0) return undefined;
    const command = args.slice(start + 1);
    const found = foundByFd(parseRun(["fd", ...args.slice(0, start)]));
    return {
      role: "own",
      proves: false,
      launches: forEach(command, [found], command.includes("{}") ? "{}" : undefined),
    };
  },
  git,
});

const family = (program: string): string => (/^python[\d.]*$/.test(program) ? "python" : program);

/** The commands that a command starts, if it is of a kind that does. */
export function launchedBy(run: Run, input: string): Launched | undefined {
  return (LAUNCHERS.get(family(run.program)) ?? LAUNCHERS.get(`${run.program} ${run.operands[0]}`))?.(run, input);
}

const INTERPRETERS = new Set([...SHELLS, ...wordSet("source . python node tsx ts-node ruby perl php")]);
const PACKAGE_MANAGERS = wordSet("npm pnpm yarn bun");
/** Their own commands, which no script of the same name replaces. */
const PACKAGE_COMMANDS =
  wordSet(`install uninstall update upgrade up publish unpublish pack link unlink login logout init
  create exec dlx x config set global patch prune rebuild store cache version audit ls list why env deploy`);
const SHORT_FORMS = byName({ "i, add": "install", t: "test", "rm, un, remove": "uninstall", "run-script": "run" });

/** The script file that an interpreter is given. */
export function scriptOf(run: Run): string | undefined {
  if (!INTERPRETERS.has(family(run.program))) return undefined;
  const inline = SHELLS.has(run.program) ? ["-c"] : ["-c", "-e", "-E", "--eval", "-p", "--print", "-m"];
  return has(splitAt(run, 0)[0], ...inline) ? undefined : run.operands[0];
}

/** Other ways to write the same command: `bash deploy.sh` is `deploy.sh`, and `npm run test` is `npm test`. */
export function otherNames(run: Run): Run[] {
  const { program, args, operands, places } = run;
  const names = /^(python|pip)[\d.]+$/.test(program) ? [parseRun([program.replace(/[\d.]+$/, ""), ...args])] : [];
  if (scriptOf(run) !== undefined) names.push(parseRun(args.slice(places[0])));
  if (program === "hub" || program.startsWith("git-"))
    names.push(parseRun(["git", ...program.split(/-(.*)/).slice(1, 2), ...args]));
  if (program === "docker-compose") names.push(parseRun(["docker", "compose", ...args]));
  if (program === "git" && operands[0] === "subtree") names.push(parseRun(["git", ...args.slice(places[0] + 1)]));
  if (program === "git" && operands[0] === "push") {
    // `+HEAD:main` is a forced push to main.
    const forced = operands.some((operand) => operand[0] === "+") ? ["--force"] : [];
    const branch = (arg: string, at: number): string =>
      at > places[1] && arg[0] !== "-" ? arg.replace(/^\+?([^:]*:)?(refs\/heads\/)?/, "") : arg;
    names.push(parseRun([program, ...forced, ...args.map(branch)]));
  }
  if (!PACKAGE_MANAGERS.has(program) || operands.length === 0) return names;

  const replaced = (...words: string[]): Run => parseRun([program, ...args.toSpliced(places[0], 1, ...words)]);
  const isScript = (name: string): boolean =>
    program === "npm" ? /^(test|start|stop|restart)$/.test(name) : !PACKAGE_COMMANDS.has(name);
  const subcommand = SHORT_FORMS.get(operands[0]) ?? operands[0];
  if (subcommand !== operands[0]) names.push(replaced(subcommand));
  if (subcommand === "run") return isScript(operands[1]) ? [...names, replaced()] : names;
  if (isScript(subcommand)) names.push(replaced("run", subcommand));
  // All but npm also run a package's program by its bare name.
  if (program !== "npm" && subcommand !== "test" && isScript(subcommand)) names.push(parseRun(args.slice(places[0])));
  return names;
}

/** Programs whose arguments are text or names, even if they look like a command. */
const NO_WRAPPERS = wordSet(
  "echo printf git man tldr help info eval which type whereis command test [ : true pgrep pkill",
);

/** Whether a program that is not known to start commands might do so. */
export const mayWrap = ({ program }: Run): boolean => !NO_WRAPPERS.has(program) && !takesFiles(program);

/** Whether a command only says what it would do, so that its success proves nothing. */
export function onlyPretends(run: Run): boolean {
  // These count after `--` too, where a package manager passes them on.
  if (run.args.some((arg) => /^(--(help|version|dry-run|collect-only|no-run|listTests)|--?list)(=|$)/.test(arg)))
    return true;
  return run.args.at(-1) === "-h" || ((run.program === "make" || SHELLS.has(run.program)) && has(run, "-n"));
}
