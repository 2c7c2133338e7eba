import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { workspaceOnDisk } from "../../src/files/workspace.ts";
import { classifier } from "../../src/rules/classify.ts";
import { parseRules } from "../../src/rules/parse.ts";
import { scratch } from "../support/cli.ts";

/** A workspace that is judged by text alone. */
export const IN_MEMORY = { root: "/home/dev/project", home: "/home/dev" };

/** A home folder with a project in it. A file's path may end in ` -> target` to make a link. */
export function projectWith(...files) {
  const home = realpathSync(scratch());
  const root = join(home, "project");
  mkdirSync(root);
  for (const [file, target] of files.map((each) => each.split(" -> "))) {
    const path = join(root, file);
    mkdirSync(dirname(path), { recursive: true });
    if (target) symlinkSync(target, path);
    else writeFileSync(path, "");
  }
  return workspaceOnDisk(root, home);
}

/** Classifies a command or a call by the events of a rule file. */
export function classifying(text, workspace = IN_MEMORY) {
  const classify = classifier(parseRules(text).events);
  return (call) => classify(call.tool ? call : { tool: "Bash", command: call }, workspace);
}

/** The same for one event, written as in a rule file. */
export const classifyingEvent = (patterns, workspace) =>
  classifying(
    `format: agent-tablet/rules\nversion: 1\nevents:\n  it: ${patterns}\nrules:\n  no: { deny: it }`,
    workspace,
  );

/** One command a line, in which ⏎ is a line break, ´ a backquote and §{ the start of a variable. */
export const lines = (strings) =>
  strings.raw[0]
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("§{", "${"));
