import type { Act, FileUse } from "./calls/acts.ts";
import { WorkLimit, HEAVY_STEP, Unclear } from "./calls/budget.ts";
import { from, parseRun } from "./calls/arguments.ts";
import { Disk, namesOf, pathOf } from "./calls/disk.ts";
import { searchLimits, soughtWords } from "./calls/files.ts";
import { globTest, type Test, UNKNOWN } from "./calls/glob.ts";
import { hostOf } from "./calls/hosts.ts";
import { otherNames } from "./calls/launchers.ts";
import { isExcepted, isIn, type PathSet, pathSet, type Target, targetsOf, touches } from "./calls/paths.ts";
import { runMatches, type RunPattern, runPattern, wrappedIn } from "./calls/runs.ts";
import { Shell } from "./calls/shell.ts";
import {
  choicesOf,
  type Classified,
  type EventPatterns,
  type Patterns,
  type ToolCall,
  type Workspace,
} from "./patterns.ts";

interface Names {
  runs: RunPattern[];
  tools: Test[];
  hosts: Test[];
}

/** An event's patterns, ready to match in one workspace. */
interface Matcher extends Names {
  name: string;
  reads: PathSet;
  writes: PathSet;
  except: Names;
}

function matcherOf(name: string, event: EventPatterns, workspace: Workspace): Matcher {
  const anyCase = (patterns: string[]): Test[] =>
    patterns.flatMap(choicesOf).map((glob) => globTest(glob.toLowerCase()));
  const names = ({ runs, tools, hosts }: Patterns): Names => ({
    runs: runs.flatMap(choicesOf).map((pattern) => runPattern(pattern, workspace.home)),
    tools: anyCase(tools),
    hosts: anyCase(hosts),
  });
  const paths = (key: "reads" | "writes"): PathSet =>
    pathSet(event[key].flatMap(choicesOf), event.except[key].flatMap(choicesOf), workspace);
  return { name, ...names(event), reads: paths("reads"), writes: paths("writes"), except: names(event.except) };
}

/** Everything that a call does. */
function actsOf(call: ToolCall, disk: Disk, budget: WorkLimit): Act[] {
  const { command, reads = [], writes = [], urls = [] } = call;
  const { root, home } = disk.workspace;
  const cwd = pathOf(namesOf(from(root, call.cwd ?? ".")));
  const provable = !call.background;
  budget.spend(HEAVY_STEP * (reads.length + writes.length + urls.length));

  const local = (path: string): string => path.replace(/^~(?=\/|$)/, () => home).replace(/^file:\/\/[^/]*/i, "");
  const globs = call.filter?.match(/(?:\{[^{}]*\}|[^\s,])+/g) ?? [];
  budget.spend(HEAVY_STEP * globs.length);
  const limits = { ...searchLimits(globs), seeks: soughtWords(call.query ?? "") };
  const isLocal = (url: string): boolean => /^file:/i.test(url);
  const files: FileUse[] = [
    ...[...reads, ...urls.filter(isLocal)].map((path) => ({
      write: false,
      path: local(path),
      reach: "search" as const,
      ...limits,
    })),
    ...writes.map((path) => ({ write: true, path: local(path) })),
  ];
  const own: Act = { runs: [], files, hosts: urls.filter((url) => !isLocal(url)).map(hostOf), cwd, provable };
  if (command === undefined) return [own];

  const shell = new Shell(cwd, disk, budget);
  shell.read(command, provable);
  const { acts } = shell;
  // A line with nothing else in it, such as `cd x` or `> file`, is still a command.
  if (!acts.some((act) => act.runs.length > 0)) acts.push({ ...own, runs: [parseRun([""])] });
  else if (files.length + urls.length > 0) acts.push(own);
  if (acts.every((act) => act.incidental || act.runs.length === 0)) for (const act of acts) act.incidental = false;
  return acts;
}

/** Whether an act is the event: surely, possibly, or not at all. */
function compare(
  event: Matcher,
  tool: string,
  act: Act,
  targets: readonly Target[],
  disk: Disk,
): "sure" | "maybe" | undefined {
  const { except } = event;
  const runs = (pattern: RunPattern, surely: boolean): boolean =>
    !(act.incidental && pattern.anyProgram) && act.runs.some((run) => runMatches(pattern, run, act.variables, surely));
  if (except.tools.some((test) => test(tool)) || except.runs.some((pattern) => runs(pattern, true))) return undefined;

  const setOf = ({ use }: Target): PathSet => (use.write ? event.writes : event.reads);
  const allowedHost = (host: string): boolean => host !== UNKNOWN && except.hosts.some((test) => test(host));
  /** A program or a tool is let off if `except` speaks of its hosts or paths, and takes out every one. */
  const letOff = (): boolean => {
    const hosts = except.hosts.length > 0 ? act.hosts : [];
    const paths = targets.filter((target) => setOf(target).except.length > 0);
    return (
      hosts.length + paths.length > 0 &&
      hosts.every(allowedHost) &&
      paths.every((target) => isExcepted(setOf(target), target, disk))
    );
  };

  let found: "maybe" | undefined;
  if (!act.incidental && event.tools.some((test) => test(tool)) && !letOff()) return "sure";
  for (const pattern of event.runs) {
    const inner = act.wrapper && wrappedIn(act.wrapper, pattern);
    const may =
      runs(pattern, false) ||
      (inner && [inner, ...otherNames(inner)].some((run) => runMatches(pattern, run, act.variables, false)));
    if (!may || (!pattern.anyProgram && letOff())) continue;
    if (runs(pattern, true)) return "sure";
    found = "maybe";
  }
  for (const host of event.hosts.length > 0 ? act.hosts : []) {
    if (host === UNKNOWN) found = "maybe";
    else if (event.hosts.some((test) => test(host)) && !allowedHost(host)) return "sure";
  }
  for (const target of targets) {
    const set = setOf(target);
    if (set.globs.length === 0 || !touches(set, target, disk)) continue;
    if (!target.marked && isIn(set, target)) return "sure";
    found = "maybe";
  }
  return found;
}

/**
 * Makes the function that tells which events a tool call is. Patterns are prepared once for each `Workspace` object,
 * so keep the object between calls.
 *
 * @example classifier(rules.events)({ tool: "Bash", command: "npm test | tail" }, workspace)
 * // { events: ["tests"], provable: [] }
 */
export function classifier(
  events: Record<string, EventPatterns>,
): (call: ToolCall, workspace: Workspace) => Classified {
  const prepared = new WeakMap<Workspace, Matcher[]>();
  return (call, workspace) => {
    const matchers =
      prepared.get(workspace) ?? Object.entries(events).map(([name, event]) => matcherOf(name, event, workspace));
    prepared.set(workspace, matchers);
    const budget = new WorkLimit();
    const disk = new Disk(workspace, budget);
    const tool = call.tool.toLowerCase();
    const result: Classified = { events: [], provable: [] };
    try {
      const acts = actsOf(call, disk, budget);
      const targets = acts.map((act) => act.files.flatMap((use) => targetsOf(use, act.cwd, disk)));
      for (const event of matchers) {
        const answers = acts.map((act, i) => compare(event, tool, act, targets[i], disk));
        if (answers.some(Boolean)) result.events.push(event.name);
        if (answers.some((answer, i) => answer === "sure" && acts[i].provable)) result.provable.push(event.name);
      }
      return result;
    } catch (error) {
      if (!(error instanceof Unclear)) throw error;
      return { events: [], provable: [], unclear: error.message };
    }
  };
}
