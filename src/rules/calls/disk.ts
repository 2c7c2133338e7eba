import type { FolderEntry, Workspace } from "../patterns.ts";
import { type WorkLimit, Unclear } from "./budget.ts";
import { hasMarks, markedTest, type Test, UNKNOWN } from "./glob.ts";

const MOST_ENTRIES = 200_000;
const MOST_SEARCHED = 64;

/** The names along an absolute path, with `.` and `..` worked out. */
export function namesOf(path: string): string[] {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

export const pathOf = (names: readonly string[]): string => `/${names.join("/")}`;

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);

/** What one call learns from the disk. Each question is asked once, and there is a limit to them. */
export class Disk {
  readonly workspace: Workspace;
  readonly #budget: WorkLimit;
  readonly #folders = new Map<string, readonly FolderEntry[] | undefined>();
  readonly #realPaths = new Map<string, string>();
  readonly #tests = new Map<string, Test>();
  readonly #links = new Map<string, string>();
  #entries = 0;
  #searched = 0;

  constructor(workspace: Workspace, budget: WorkLimit) {
    this.workspace = workspace;
    this.#budget = budget;
  }

  list(path: string): readonly FolderEntry[] | undefined {
    if (!this.#folders.has(path)) this.#folders.set(path, hasMarks(path) ? undefined : this.workspace.list?.(path));
    return this.#folders.get(path);
  }

  /** The entries of a folder, for going through them. */
  open(path: string): readonly FolderEntry[] {
    const entries = this.list(path) ?? [];
    // A folder costs as much to open as several entries do to match.
    this.count(entries.length + 5);
    return entries;
  }

  count(entries: number): void {
    this.#entries += entries;
    if (this.#entries > MOST_ENTRIES)
      throw new Unclear("The call covers too many files to check. Name a smaller folder.");
  }

  /** Whether a file may hold one of the words. Only a few small files are looked at. */
  mayHold(path: string, words: readonly string[]): boolean {
    const text = ++this.#searched > MOST_SEARCHED ? undefined : this.workspace.read?.(path)?.toLowerCase();
    return text === undefined || text.includes("\0") || words.some((word) => text.includes(word));
  }

  /** Asking git starts a process, so one call can do it only a few times. */
  untracked(folder: string): readonly string[] {
    if (!this.workspace.untracked || !this.list(folder)) return [];
    this.count(MOST_ENTRIES / 10);
    return this.workspace.untracked(folder);
  }

  /** Notes a link that the call itself makes. */
  link(path: string, target: string): void {
    this.#links.set(pathOf(namesOf(path)), target);
  }

  isFolder(path: string): boolean {
    const plain = pathOf(namesOf(path));
    return isWithin(plain, this.workspace.root) || isWithin(plain, this.workspace.home) || !!this.list(path);
  }

  real(given: string): string {
    let path = given;
    for (const [link, target] of this.#links) {
      const plain = pathOf(namesOf(this.#budget.text(path)));
      if (isWithin(link, plain)) path = target + plain.slice(link.length);
    }
    if (!this.workspace.realPath) return path;
    let real = this.#realPaths.get(path);
    if (real === undefined) {
      this.#budget.spend(path.split("/").length >> 2);
      this.#realPaths.set(path, (real = this.workspace.realPath(path)));
    }
    return real;
  }

  /** Whether a marked name may stand for `name`. */
  fits(marked: string, name: string): boolean {
    let test = this.#tests.get(marked);
    if (!test) {
      this.#budget.spend(marked.length >> 2);
      this.#tests.set(marked, (test = markedTest(marked)));
    }
    return test(name);
  }

  /** The paths that an absolute path's wildcards find. If they find none, the path itself, as in a shell. */
  expand(path: string): string[] {
    if (!hasMarks(path) || path.includes(UNKNOWN)) return [path];
    let found = [""];
    const names = path.split("/").slice(1);
    for (const [i, name] of names.entries()) {
      found = found.flatMap((folder) => {
        if (!hasMarks(name)) return `${folder}/${name}`;
        const entries = this.open(folder || "/");
        const paths = entries.filter((entry) => this.fits(name, entry.name)).map((entry) => `${folder}/${entry.name}`);
        this.#budget.spend(paths.length);
        return i === names.length - 1 ? paths : paths.filter((each) => this.list(each));
      });
      this.#budget.spend(4 * found.length);
    }
    return found.length > 0 ? found : [path];
  }
}
