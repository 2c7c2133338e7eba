import { has, type Run, valuesOf } from "./arguments.ts";
import { ANY, chosenName, FOLDERS, markWildcards, STAR, UNKNOWN } from "./glob.ts";

/** What the arguments of find ask for. */
export interface Find {
  /** Marked paths that stand for all that it may find. */
  found: string[];
  deletes: boolean;
  /** Files that it prints to. */
  outputs: string[];
  /** The commands of -exec and its like, in which `{}` is a found path. */
  commands: string[][];
}

const MOST_PATHS = 256;

export function parseFind(args: readonly string[]): Find {
  let at = 0;
  while (/^-[HLPEXx]$/.test(args[at] ?? "")) at++;
  const roots: string[] = [];
  while (at < args.length && !/^[-(!]/.test(args[at])) roots.push(args[at++]);
  const find: Find = { found: [], deletes: false, outputs: [], commands: [] };

  // Each side of an -o finds the names that it asks for, or any name if it asks for none.
  const names = new Set<string>();
  let [name, tested, negated, shallow, groups] = ["", false, false, false, 0];
  let group: string[] = [];
  const close = (): void => {
    for (const each of name ? [name] : group.length > 0 ? group : [tested ? UNKNOWN : ANY]) names.add(each);
  };
  for (; at < args.length; at++) {
    const arg = args[at];
    if (/^-(exec|execdir|ok|okdir)$/.test(arg)) {
      const command: string[] = [];
      while (++at < args.length && args[at] !== ";" && !(args[at] === "+" && args[at - 1] === "{}")) {
        command.push(args[at]);
      }
      find.commands.push(command);
    } else if (/^-i?(name|path|wholename)$/.test(arg)) {
      const glob = chosenName(markWildcards(args[++at] ?? ""));
      const chosen = arg[1] === "i" ? glob.toLowerCase() : glob;
      if (!negated && groups > 0) group.push(chosen);
      else if (!negated && (!name || arg.endsWith("name"))) name = chosen;
    } else if (arg === "-o" || arg === "-or") {
      if (groups > 0) continue;
      if (args[at - 1] !== "-prune") close();
      [name, tested, group] = ["", false, []];
    } else if (arg === "(") groups++;
    else if (arg === ")") groups--;
    else if (arg === "-delete") find.deletes = true;
    else if (/^-f(print0?|printf|ls)$/.test(arg)) find.outputs.push(args[++at] ?? "");
    else if (arg === "-maxdepth") shallow = args[++at] === "1";
    else if (/^-(empty|i?regex)$/.test(arg) || (arg === "-type" && args[at + 1] === "l")) tested = true;
    negated = arg === "!" || arg === "-not" || (negated && groups > 0);
  }
  close();

  for (const root of roots.length > 0 ? roots : ["."]) {
    for (const each of roots.length * names.size > MOST_PATHS ? [ANY] : names) {
      find.found.push(shallow || each === UNKNOWN ? `${root}/${each}` : `${root}/${FOLDERS}/${each}`);
    }
    // A root may be a file, and is found too.
    if (names.has(ANY) && !/(^|\/)\.*$/.test(root.slice(-3))) find.found.push(root);
  }
  return find;
}

/** A marked path for all that fd may find. Its pattern is a regular expression, of which only plain text is followed. */
export function foundByFd(run: Run): string {
  const [pattern = "", folder = "."] = run.operands;
  const [extension] = valuesOf(run, "-e", "--extension");
  const plain = /^(\^?)((?:[\w-]|\\?\.){1,255})(\$?)$/.exec(pattern);
  const star = has(run, "-H", "--hidden", "-u") ? ANY : STAR;
  if (extension) return `${folder}/${FOLDERS}/${star}.${extension}`;
  if (!plain) return `${folder}/${UNKNOWN}`;
  return `${folder}/${FOLDERS}/${plain[1] ? "" : star}${plain[2].replaceAll("\\", "")}${plain[3] ? "" : ANY}`;
}
