import {
  type AndOr,
  type Assignment,
  type Command,
  type ParsedScript,
  type Redirection,
  type Statement,
  type SyntaxNode,
} from "unbash";
import type { Act, Variables } from "./acts.ts";
import { type WorkLimit, HEAVY_STEP, Unclear } from "./budget.ts";
import { from, has, parseRun, type Run, valuesOf } from "./arguments.ts";
import { assign, BUILTINS, changeFolder } from "./builtins.ts";
import { type Disk, isWithin, namesOf, pathOf } from "./disk.ts";
import { filesOf, isFile } from "./files.ts";
import { GAP, hasMarks, UNKNOWN } from "./glob.ts";
import { hostOf, hostsOf } from "./hosts.ts";
import { codeOf, readCode } from "./inline.ts";
import { type LaunchedCommand, launchedBy, mayWrap, SHELLS, onlyPretends, otherNames, scriptOf } from "./launchers.ts";
import { outputOf } from "./outputs.ts";
import { CWD, PIPEFAIL, Scope } from "./scope.ts";
import { parseScript } from "./script.ts";
import { type Expander, splitFields, partsText, scan, wordText } from "./words.ts";

const LONGEST_COMMAND = 2 << 20;
const DEEPEST = 100;

/** `${PYTHON:-python3}`: a variable with a plain default. */
const WITH_DEFAULT = /^"?\$\{(\w+):?[-=][\w./]/;

/** Whether a command is `exit`, with a status that fits. */
const exits = (node: SyntaxNode | undefined, status: RegExp): boolean =>
  node?.type === "Command" && node.name?.text === "exit" && status.test(node.args.map(({ text }) => text).join(" "));

/** Whether what follows a `||` keeps the failure: `exit 1`, or `{ tail log; exit 1; }`. */
function keepsFailure(node: SyntaxNode | undefined): boolean {
  const commands = node?.type === "BraceGroup" ? node.body.commands.map(({ command }) => command) : [node];
  const prints = (each: SyntaxNode | undefined): boolean =>
    each?.type === "Command" && /^(echo|printf|cat|head|tail|grep)$/.test(each.name?.text ?? "");
  return exits(commands.pop(), /^[1-9]\d?$/) && commands.every(prints);
}

/**
 * Reads a command as a shell would run it, and lists what it does. Nothing is run.
 * Each method takes whether the call's success would prove this part's, and its standard input; it gives its output.
 */
export class Shell implements Expander {
  readonly acts: Act[] = [];
  readonly budget: WorkLimit;
  readonly #disk: Disk;
  readonly #scope: Scope;
  readonly #start: string;
  readonly #functions = new Map<string, { body: SyntaxNode; called: boolean }>();
  /** What the call has put in files and process substitutions, by path. It may run them next. */
  readonly #texts = new Map<string, string>();
  #depth = 0;
  /** The call may have ended well before this point, or have its status replaced. */
  #mayHaveLeft = false;

  constructor(cwd: string, disk: Disk, budget: WorkLimit) {
    this.budget = budget;
    this.#disk = disk;
    this.#start = cwd;
    this.#scope = new Scope(cwd, disk.workspace, budget);
  }

  read(command: string | readonly string[], provable: boolean): void {
    const length =
      typeof command === "string" ? command.length : command.reduce((sum, word) => sum + word.length + 1, 0);
    if (length > LONGEST_COMMAND) throw new Unclear("The command is longer than 2 million characters. Split it up.");
    if (typeof command === "string") this.#source(command, provable, "");
    else this.#execute(command, provable, "");
    // A shell that stays open keeps its functions for a later call.
    for (const { body, called } of this.#functions.values()) if (!called) this.#node(body, false, UNKNOWN);
  }

  variable(name: string): string | undefined {
    return this.#scope.get(name);
  }

  choose(key: object, values: readonly string[]): string {
    return this.#scope.choose(key, values);
  }

  substitute(script: ParsedScript | undefined): string {
    if (!script) throw new Unclear("The command is nested too deeply to check. Write it plainly.");
    return this.#scope.apart(() => this.#node(script, false, UNKNOWN));
  }

  descriptor(output: string): string {
    const path = `/dev/fd/${this.#texts.size + 10}`;
    this.#texts.set(path, output);
    return path;
  }

  nested<T>(work: () => T): T {
    if (++this.#depth > DEEPEST) throw new Unclear("The command is nested too deeply to check. Write it plainly.");
    const result = work();
    this.#depth--;
    return result;
  }

  #absolute(path: string): string {
    return pathOf(namesOf(from(this.#scope.cwd, path)));
  }

  #contents(path: string | undefined): string | undefined {
    return path === undefined || this.#texts.size === 0 ? undefined : this.#texts.get(this.#absolute(path));
  }

  /** Remembers what a command printed into the files of the redirections that `acts` noted. */
  #remember(acts: readonly Act[], output: string): void {
    for (const { write, path } of acts.flatMap((act) => act.files)) {
      if (write && output !== UNKNOWN)
        this.#texts.set(this.#absolute(path), this.budget.text((this.#contents(path) ?? "") + output));
    }
  }

  #source(text: string, provable: boolean, input: string): string {
    return this.#node(parseScript(text, this.budget), provable, input);
  }

  #node(node: SyntaxNode, provable: boolean, input: string): string {
    return this.budget.text(this.nested(() => this.#visit(node, provable, input)));
  }

  #visit(node: SyntaxNode, provable: boolean, input: string): string {
    const scope = this.#scope;
    const maybe = (branch: SyntaxNode | undefined): string =>
      branch ? scope.maybe(() => this.#node(branch, false, input)) : "";
    switch (node.type) {
      case "Script":
        if (node.errors?.length) throw new Unclear("The command is not valid bash. Check its quotes and brackets.");
        return this.#list(node.commands, provable, input);
      case "CompoundList":
        return this.#list(node.commands, provable, input);
      case "Command":
        return scope.eachWay(() => this.#command(node, provable, input));
      case "AndOr":
        return this.#andOr(node, provable, input);
      case "Pipeline": {
        const own = provable && !node.prefixes.some(({ type }) => type === "Negation");
        if (node.commands.length === 1) return this.#node(node.commands[0], own, input);
        const pipefail = scope.variables.get(PIPEFAIL)?.every(Boolean) ?? false;
        return node.commands.reduce(
          (fed, command, i) =>
            scope.apart(() => this.#node(command, own && (pipefail || i === node.commands.length - 1), fed)),
          input,
        );
      }
      case "Subshell":
        return scope.apart(() => this.#node(node.body, provable, input));
      case "BraceGroup":
        return this.#node(node.body, provable, input);
      case "Redirected":
        return scope.eachWay(() => this.#node(node.command, provable, this.#redirect(node.redirects, provable, input)));
      case "If": {
        const branches = [node, ...node.elif].map((each) => this.#node(each.clause, false, input) + maybe(each.then));
        return branches.join("") + maybe(node.else);
      }
      case "While":
        return this.#node(node.clause, false, input) + maybe(node.body);
      case "For":
      case "Select": {
        const values = new Set<string>();
        scope.eachWay(() => {
          const fields =
            node.wordlist?.flatMap((word) => splitFields(word, this)) ?? (scope.get("@") ?? UNKNOWN).split(GAP);
          for (const field of fields) values.add(field);
          return "";
        });
        scope.set(node.name.value, [...values]);
        return maybe(node.body);
      }
      case "Case":
        for (const word of [node.word, ...node.items.flatMap((item) => item.pattern)]) scan(word, this);
        return node.items.map((item) => maybe(item.body)).join("");
      case "ArithmeticFor":
        for (const part of [node.initialize, node.test, node.update]) if (part) scan(part, this);
        return maybe(node.body);
      case "Function": {
        const earlier = this.#functions.get(node.name.value);
        this.#functions.set(node.name.value, { body: node.body, called: false });
        return maybe(earlier?.body);
      }
      case "Coproc":
        return scope.apart(() => this.#node(node.body, false, UNKNOWN));
      default:
        scan(node, this);
        return "";
    }
  }

  #list(statements: readonly Statement[], provable: boolean, input: string): string {
    const scope = this.#scope;
    let output = "";
    const last =
      statements.length - (exits(statements.at(-1)?.command, /^"?\$\?"?$/) && !statements.at(-1)?.background ? 2 : 1);
    for (const [i, { command, background }] of statements.entries()) {
      const before = scope.variables;
      output += this.#node(command, provable && !background && i === last, input);
      if (background) scope.variables = before;
      else if (command.type === "Command" && i < statements.length - 1 && this.#lostWay(before)) scope.merge(before);
    }
    return output;
  }

  /** Whether a `cd` went to a folder that is not there. The list then goes on where it was. */
  #lostWay(before: Variables): boolean {
    const folders = this.#scope.variables.get(CWD) ?? [];
    if (folders === before.get(CWD) || !this.#disk.workspace.list) return false;
    const made = this.acts.some(({ runs, files }) => runs[0]?.program === "mktemp" || files.some(({ write }) => write));
    return !made && folders.some((folder) => !this.#disk.isFolder(folder));
  }

  #andOr({ commands, operators }: AndOr, provable: boolean, input: string): string {
    const counted = operators.at(-1) === "||" && keepsFailure(commands.at(-1)) ? operators.slice(0, -1) : operators;
    const lastOr = counted.lastIndexOf("||");
    // The list may stop after any command. A mkdir is trusted to succeed, since `mkdir x && cd x` is so common.
    const stops: Variables[] = [];
    let output = "";
    for (const [i, command] of commands.entries()) {
      const otherwise = operators[i - 1] === "||";
      if (otherwise) for (const stop of stops.splice(0)) this.#scope.merge(stop);
      const before = this.#scope.variables;
      const printed = this.#node(command, provable && i <= counted.length && (lastOr < 0 || i > lastOr + 1), input);
      if (otherwise) this.#scope.merge(before);
      else output += printed;
      if (command.type !== "Command" || command.name?.text !== "mkdir") stops.push(this.#scope.variables);
    }
    for (const stop of new Set(stops)) this.#scope.merge(stop);
    return output;
  }

  #assignment({ name, value, append, index }: Assignment): string {
    if (index) scan(index, this);
    const array = value.type === "ArrayValue";
    const text = array ? value.elements.flatMap((word) => splitFields(word, this)).join(GAP) : wordText(value, this);
    const start = append || index ? (this.variable(name) ?? "") + (array || index ? GAP : "") : "";
    return this.budget.text(`${name}=${start}${text}`);
  }

  #command(node: Command, provable: boolean, fed: string): string {
    const scope = this.#scope;
    const argv = node.name ? splitFields(node.name, this) : [];
    // The default is read too. What the user's environment puts in its place is some program with no name.
    const setting = argv[0] === UNKNOWN ? WITH_DEFAULT.exec(node.name?.text ?? "")?.[1] : undefined;
    if (setting && !scope.variables.has(setting)) argv[0] = "";
    for (const arg of node.args) {
      for (const field of arg.type === "Word" ? splitFields(arg, this) : [this.#assignment(arg)]) argv.push(field);
    }
    const earlier = this.acts.length;
    const input = this.#redirect(node.redirects, provable, fed);
    const redirections = this.acts.slice(earlier);
    const before = scope.variables;
    for (const item of node.prefix) if (item.type === "Assignment") assign(scope, [this.#assignment(item)]);
    if (argv.length === 0) return node.redirects.length > 0 ? input : "";

    const prefixed = scope.variables;
    const defined = this.#functions.get(argv[0]);
    // A function may be out of scope here, so a program of its name counts too.
    let output = this.#execute(argv, provable && !defined, input);
    this.#remember(redirections, output);
    if (defined) {
      defined.called = true;
      const outer = scope.variables.get("@") ?? [UNKNOWN];
      scope.set("@", [argv.slice(1).join(GAP)]);
      output = this.#node(defined.body, false, input);
      scope.set("@", outer);
    }
    for (const item of node.prefix) {
      if (item.type !== "Assignment" || scope.variables.get(item.name) !== prefixed.get(item.name)) continue;
      scope.set(item.name, before.get(item.name) ?? [UNKNOWN]);
    }
    return output;
  }

  /** Notes the files that redirections open, and gives the standard input that results. */
  #redirect(redirects: readonly Redirection[], provable: boolean, fed: string): string {
    let input = fed;
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        const { parts, text } = redirect.body;
        input = parts ? partsText(parts, this) : redirect.delimiter?.quoted ? text : text.replace(/\\([$`\\])/g, "$1");
        continue;
      }
      const { operator, target } = redirect;
      if (!target) continue;
      if (operator === "<<<") input = `${wordText(target, this)}\n`;
      for (const path of operator === "<<<" ? [] : splitFields(target, this)) {
        if (operator.endsWith("&") && /^\d*-?$/.test(path)) continue;
        if (operator[0] === "<") input = this.#contents(path) ?? (isFile(path) ? UNKNOWN : "");
        if (!isFile(path)) continue;
        const host = /^\/dev\/(?:tcp|udp)\/([^/]+)/.exec(path)?.[1];
        const ways = host ? [] : operator === "<>" ? [false, true] : [operator[0] !== "<"];
        this.#add({
          runs: [],
          files: ways.map((write) => ({ write, path })),
          hosts: host ? [hostOf(host)] : [],
          provable,
        });
      }
    }
    return input;
  }

  #add(act: Omit<Act, "cwd">): void {
    const { cwd, variables, doubtful } = this.#scope;
    this.budget.spend(HEAVY_STEP + act.files.length * (HEAVY_STEP >> 1));
    // A command that passes in another project proves nothing about this one.
    const { runs, wrapper, files, hosts, incidental } = act;
    const named = runs.flatMap((run) => valuesOf(run, "--prefix", "-C", "--dir", "--cwd", "--directory"));
    const here = [cwd, ...named.map((folder) => this.#absolute(folder.slice(0, 1024)))].every(
      (folder) => isWithin(this.#disk.workspace.root, folder) || isWithin(this.#start, folder),
    );
    const provable = act.provable && here && !doubtful && !this.#mayHaveLeft;
    this.acts.push({ runs, wrapper, files, hosts, incidental, cwd, variables, provable });
  }

  /** Reads a program and its arguments. `aliases` are the launchers that it was started through. */
  #execute(argv: readonly string[], proves: boolean, fed: string, aliases: readonly Run[] = []): string {
    if (argv.length === 0) return "";
    this.budget.spend(argv.length);
    this.budget.text(fed);
    const scope = this.#scope;
    const run = parseRun(argv);
    this.budget.spend(run.options.length);
    const { program, operands } = run;
    if (hasMarks(program)) {
      throw new Unclear(
        "The program that this command runs is only known once it runs. Write the command plainly, with the program's name.",
      );
    }
    const provable = proves && !onlyPretends(run);
    const script = scriptOf(run);
    const input = this.#contents(script) ?? fed;
    const launched = launchedBy(run, input);
    const runs = [...aliases, run, ...otherNames(run)];
    const alias = launched?.role === "alias" && launched.launches[0].script === undefined;
    if (!alias) {
      const { cwd } = scope;
      // The options of a launched command are its own.
      const files = launched?.role === "incidental" ? [] : filesOf(run, cwd, this.#disk, input);
      if (script && isFile(script)) files.push({ write: false, path: script });
      const incidental =
        aliases.length === 0 && (launched?.role === "incidental" || /^(cd|pushd|popd|set|eval)$/.test(program));
      const hosts = launched && program !== "git" ? [] : hostsOf(run);
      const code = codeOf(run, script && isFile(script) ? (this.#contents(script) ?? "") : fed);
      const inline = code ? readCode(this.budget.text(code), this.#disk.workspace.home, this.budget) : undefined;
      const all = [...files, ...(inline?.files ?? []).filter(({ path }) => isFile(path))];
      const wrapper = !launched && mayWrap(run) ? run : undefined;
      this.#add({ runs, wrapper, files: all, hosts, provable: provable && launched?.proves !== false, incidental });
      for (const command of inline?.commands ?? []) {
        const launch = typeof command === "string" ? { script: command, argv: [] } : { argv: command };
        this.nested(() => scope.apart(() => this.#launch(launch, false, "", [])));
      }
    }

    const isScript = SHELLS.has(program) || program === "source" || program === ".";
    const written = this.#contents(isScript ? script : argv[0].includes("/") ? argv[0] : undefined);
    if (written !== undefined && !launched && /^(?!#!)|^#!.{0,40}sh\b/.test(written)) {
      scope.apart(() =>
        this.#launch({ script: written, argv: isScript ? operands.slice(1) : run.args }, false, fed, []),
      );
    }
    if (program === "eval") return this.#source(run.args.join(" "), provable, input);
    if ((program === "source" || program === ".") && script && !isFile(script))
      return this.#source(input, provable, "");
    if (program === "trap" || program === "alias") {
      const texts =
        program === "trap" ? operands.slice(0, 1) : operands.map((word) => word.slice(word.indexOf("=") + 1));
      for (const text of texts) scope.apart(() => this.#source(text, false, ""));
      this.#mayHaveLeft ||= program === "alias" || /\b(exit|exec)\b/.test(texts[0] ?? "");
    }
    if (program === "exit" || program === "return") this.#mayHaveLeft ||= !/^([1-9]\d?|1\d\d)$/.test(operands[0]);
    if (program === "set") this.#mayHaveLeft ||= has(run, "-n", "-t");
    BUILTINS.get(program)?.(run, scope, input);
    if (!launched?.launches.length) return outputOf(run, { input, cwd: scope.cwd, root: this.#disk.workspace.root });

    const start = (launch: LaunchedCommand): string =>
      this.nested(() => this.#launch(launch, provable && launched.proves, input, alias ? runs : []));
    const inThisShell = program === "command" || program === "builtin";
    const output = launched.launches.map((launch) => (inThisShell ? start(launch) : scope.apart(() => start(launch))));
    this.#mayHaveLeft ||= program === "exec";
    return output.join("");
  }

  #launch(
    { argv, script, cwd, assignments = [], pipefail }: LaunchedCommand,
    provable: boolean,
    input: string,
    aliases: readonly Run[],
  ): string {
    const scope = this.#scope;
    if (cwd !== undefined) changeFolder(scope, cwd);
    assign(scope, assignments);
    if (script === undefined) return this.#execute(argv, provable, input, aliases);
    scope.set("@", [argv.join(GAP)]);
    scope.set(PIPEFAIL, [pipefail ? "on" : ""]);
    return this.#source(script, provable, script === input ? "" : input);
  }
}
