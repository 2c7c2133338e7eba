import type { Run } from "./arguments.ts";

/** A path that a call reads or writes. */
export interface FileUse {
  write: boolean;
  /** As it was given, with the marks of glob.ts. */
  path: string;
  /** How much of a folder is used: all of it, or what .gitignore leaves to a search. */
  reach?: "tree" | "search";
  /** Marked names to which the reach is limited, and names that it leaves out. */
  only?: readonly string[];
  skip?: readonly string[];
  /** A search shows nothing of a file that holds none of these words, which are in lower case. */
  seeks?: readonly string[];
  /** A link is itself removed or replaced, and its target is left alone. */
  keepsTarget?: boolean;
}

/** Each variable's possible values. */
export type Variables = ReadonlyMap<string, readonly string[]>;

/** One thing that a call does: a command, a redirection, or the work of a tool. Each is judged alone. */
export interface Act {
  /** The names of one command: `npx jest` is also `jest`. */
  runs: readonly Run[];
  /** Set if the program is not known, so that its arguments may be a command that it starts. */
  wrapper?: Run;
  files: readonly FileUse[];
  hosts: readonly string[];
  cwd: string;
  variables?: Variables;
  /** The call cannot succeed unless this does. */
  provable: boolean;
  /** It only prepares for another command, as `cd` and `timeout` do, so an allow-list need not name it. */
  incidental?: boolean;
}
