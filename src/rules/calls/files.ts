import type { FileUse } from "./acts.ts";
import { baseName, byName, from, has, parseRun, type Run, valuesOf } from "./arguments.ts";
import type { Disk } from "./disk.ts";
import { parseFind } from "./find.ts";
import { gitFiles, patchedPaths } from "./git.ts";
import { ANY, chosenName, expandBraces, hasMarks, markWildcards, UNKNOWN, withoutMarks } from "./glob.ts";

type Uses = (run: Run, cwd: string, disk: Disk, input: string) => FileUse[];
type How = Omit<FileUse, "write" | "path">;

const reads = (paths: readonly string[], how?: How): FileUse[] => paths.map((path) => ({ write: false, path, ...how }));
const writes = (paths: readonly string[], how?: How): FileUse[] => paths.map((path) => ({ write: true, path, ...how }));
const edits = (paths: readonly string[]): FileUse[] => [...reads(paths), ...writes(paths)];
const unknownIn = (folder = "."): FileUse[] => writes([`${folder}/${UNKNOWN}`]);
const treeIf = (run: Run, ...flags: string[]): How => (has(run, ...flags) ? { reach: "tree" } : {});
const orHere = (paths: readonly string[]): readonly string[] => (paths.length > 0 ? paths : ["."]);
const isLocal = (path: string): boolean => !/^[^/]*:/.test(path);

/** The names that globs such as `src/*.{js,ts}` choose, or undefined if there are none. */
function chosenNames(globs: readonly string[]): string[] | undefined {
  const names = globs.flatMap((glob) => (glob.length > 255 ? undefined : expandBraces(glob, 64)) ?? "*");
  return globs.length > 0 ? names.map((glob) => chosenName(markWildcards(glob))) : undefined;
}

/** The names that globs leave out. One with a folder in it may leave out fewer than its last name says, so it is dropped. */
function skippedNames(globs: readonly string[]): string[] {
  return (
    chosenNames(
      globs.filter((glob) => /^(\*\*\/|\.\/)?[^/]{1,200}(\/\**)?$/.test(glob) && glob.split(",").length < 7),
    ) ?? []
  );
}

/** What a search's globs ask for, and with `!` leave out. */
export function searchLimits(globs: readonly string[]): How {
  const negated = globs.filter((glob) => glob[0] === "!").map((glob) => glob.slice(1));
  return { only: chosenNames(globs.filter((glob) => glob[0] !== "!")), skip: skippedNames(negated) };
}

/** The operands after the first, which is a pattern or a script unless an option gave that. */
function afterScript(run: Run, ...options: string[]): string[] {
  // BSD's sed takes `-i ''` for "no backup".
  const backup = run.program === "sed" && run.operands[0] === "" && run.args[run.places[0] - 1] === "-i";
  return run.operands.slice(Number(backup) + (has(run, ...options) ? 0 : 1));
}

const searched = (run: Run): string[] => afterScript(run, "-e", "--regexp", "-f", "--file");

/** The first word of a regular expression, less a last character that `?`, `*` or `{` may take away. */
const FIRST_WORD = /^(?:\\[bs<.(]|[\^(@</#"'.*+]){0,16}([\w /=:,-]{0,64})(?!\\?[?*{])/;

/** Words of which one is in every match of a regular expression, if that is plain to see. */
export function soughtWords(pattern: string): string[] | undefined {
  const words = pattern.split(/\\?\||\n/, 33).map((each) => FIRST_WORD.exec(each)?.[1].toLowerCase() ?? "");
  const optionalGroup = /\)\\?[?*{]/.test(pattern);
  return optionalGroup || words.length > 32 || words.includes("") ? undefined : words;
}

function sought(run: Run): string[] | undefined {
  if (
    has(
      run,
      "-v",
      "--invert-match",
      "-L",
      "--files-without-match",
      "-f",
      "--file",
      "--passthru",
      "--passthrough",
      "--pre",
    )
  )
    return undefined;
  const patterns = has(run, "-e", "--regexp") ? valuesOf(run, "-e", "--regexp") : run.operands.slice(0, 1);
  return patterns.some(hasMarks) ? undefined : soughtWords(patterns.join("\n"));
}

function grep(run: Run): FileUse[] {
  const seeks = sought(run);
  const deep = has(run, "-r", "-R", "--recursive", "--dereference-recursive");
  if (!deep && !valuesOf(run, "-d", "--directories").includes("recurse")) return reads(searched(run), { seeks });
  const only = chosenNames(valuesOf(run, "--include"));
  const skip = skippedNames(valuesOf(run, "--exclude", "--exclude-dir"));
  return reads(orHere(searched(run)), { reach: "tree", only, skip, seeks });
}

function ripgrep(run: Run): FileUse[] {
  if (has(run, "--files")) return [];
  const { only, skip = [] } = searchLimits(valuesOf(run, "-g", "--glob", "--iglob"));
  const hidden = only || has(run, "-u", "--unrestricted", "--hidden") || run.args.includes("-.");
  const all = run.options.some(({ name }) => /^(-u|--unrestricted|--no-ignore.*)$/.test(name));
  return reads(orHere(searched(run)), {
    reach: all ? "tree" : "search",
    only,
    seeks: sought(run),
    skip: hidden ? skip : [...skip, `.${ANY}`],
  });
}

/** cp, mv, ln, install, rsync and scp: the sources, and the paths that they get at the destination. */
function transfer(run: Run, cwd: string, disk: Disk): { sources: string[]; written: FileUse[] } {
  const sources = [...run.operands];
  const [folder] = valuesOf(run, "-t", "--target-directory");
  const destination = folder ?? (sources.length > 1 ? sources.pop() : undefined) ?? ".";
  if (!isLocal(destination) && /^(scp|rsync)$/.test(run.program)) return { sources, written: [] };
  const how: How = { reach: "tree", keepsTarget: run.program === "mv" || run.program === "ln" };
  const into = folder !== undefined || sources.length > 1 || destination.endsWith("/");
  if (has(run, "-T", "--no-target-directory") || !(into || disk.isFolder(from(cwd, destination)))) {
    return { sources, written: writes([destination], how) };
  }
  const names = sources.flatMap((source) => {
    const contents = /(^|\/)\.$/.test(source) || (run.program === "rsync" && source.endsWith("/"));
    const found = disk.expand(from(cwd, contents ? `${source}/${ANY}` : source));
    return found.map((path) => baseName(path.endsWith("/") ? path.slice(0, -1) : path));
  });
  const paths = names.map((name) => `${destination}/${hasMarks(name) && !withoutMarks(name) ? UNKNOWN : name}`);
  if (run.options.some(({ name }) => name.startsWith("--delete"))) {
    if (sources.some((source) => /[/.]$/.test(source))) paths.push(destination);
  }
  return { sources, written: writes(paths, how) };
}

function copy(run: Run, cwd: string, disk: Disk): FileUse[] {
  if (run.program === "install" && has(run, "-d")) return writes(run.operands);
  const { sources, written } = transfer(run, cwd, disk);
  const local = /^(scp|rsync)$/.test(run.program) ? sources.filter(isLocal) : sources;
  const skip = skippedNames(valuesOf(run, "--exclude"));
  const read = reads(local, { ...treeIf(run, "-r", "-R", "-a", "--recursive", "--archive"), skip });
  const hardLinks = run.program === "ln" && !has(run, "-s", "--symbolic");
  // A hard link is a second name by which the file can be changed, and no later call could tell.
  if (hardLinks) return [...edits(sources), ...written];
  if (run.program === "ln" && written.length === 1) {
    const link = from(cwd, written[0].path);
    disk.link(link, from(link.slice(0, link.lastIndexOf("/")), sources[0] ?? ""));
  }
  const moves = run.program === "mv" || has(run, "--remove-source-files");
  return [...read, ...written, ...(moves ? writes(local, { reach: "tree", keepsTarget: true }) : [])];
}

function tar(given: Run): FileUse[] {
  // The first argument is a cluster of options even without its dash.
  const run = given.places[0] === 0 ? parseRun(["tar", `-${given.args[0]}`, ...given.args.slice(1)]) : given;
  const archive = valuesOf(run, "-f", "--file");
  const [folder] = valuesOf(run, "-C", "--directory");
  const members = run.operands.map((operand) => from(folder, operand));
  if (has(run, "-c", "--create", "-r", "--append", "-u", "--update")) {
    return [...writes(archive), ...reads(members, { reach: "tree", skip: skippedNames(valuesOf(run, "--exclude")) })];
  }
  const extracts = has(run, "-x", "--extract", "--get") && !has(run, "-O", "--to-stdout");
  return [...reads(archive), ...(extracts ? [...unknownIn(folder), ...writes(members, { reach: "tree" })] : [])];
}

function download(run: Run): FileUse[] {
  const sent = valuesOf(run, "-d", "--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "-H");
  const paths = [
    ...sent.map((value) => /^[\w-]*@(.+)/.exec(value)),
    ...valuesOf(run, "-F", "--form").map((value) => /^[^=]*=[@<]"?([^;"]+)/.exec(value)),
    ...run.operands.map((url) => /^file:(?:\/\/[^/]*)?(.+)/i.exec(url)),
  ].flatMap((match) => match?.[1] ?? []);
  const named = has(run, "-O", "--output-document", "--remote-name", "--spider");
  const [folder] = valuesOf(run, "--output-dir", "-P", "--directory-prefix");
  const saved = named === (run.program === "curl") ? run.operands.map((url) => from(folder, baseName(url))) : [];
  return [...reads(paths), ...writes(saved)];
}

/** A formatter rewrites the files that it is given, and unknown ones in the folders. */
const rewrites = (paths: readonly string[]): FileUse[] =>
  orHere(paths).flatMap((path) => (/\.\w+$/.test(path) ? writes([path]) : unknownIn(path.replace(/\/\.{3}$/, ""))));

/** What each program does with its operands. Files that are the values of options are listed in options.ts. */
const PROGRAMS = byName<Uses>({
  [`cat, gcat, tac, nl, head, tail, less, more, most, bat, batcat, view, strings, od, hexdump, hd, base64, base32, basenc, cut,
    paste, join, sort, shuf, rev, fold, fmt, pr, column, expand, unexpand, cmp, comm, sdiff, diff3, colordiff, iconv,
    md5, md5sum, shasum, sha1sum, sha256sum, sha512sum, cksum, zcat, bzcat, xzcat, zless, csplit, gpg, json.tool,
    pygmentize, glow, xclip`]: (run) => reads(run.operands),
  "source, .": (run) => reads(run.operands.slice(0, 1)),
  "uniq, xxd, split": ({ operands }) => [...reads(operands.slice(0, 1)), ...writes(operands.slice(1, 2))],
  diff: (run) =>
    reads(run.operands, { ...treeIf(run, "-r", "--recursive"), skip: skippedNames(valuesOf(run, "-x", "--exclude")) }),
  "grep, egrep, fgrep, zgrep, ggrep": grep,
  "rg, ag, ack": ripgrep,
  "sed, gsed": (run) =>
    (has(run, "-i", "-I", "--in-place") ? edits : reads)(afterScript(run, "-e", "--expression", "-f", "--file")),
  "awk, gawk, mawk, nawk": (run) => {
    const files = afterScript(run, "-f", "--file", "-e", "--source").filter((operand) => !/^\w+=/.test(operand));
    return (valuesOf(run, "-i", "--include").includes("inplace") ? edits : reads)(files);
  },
  "jq, yq": (run) => {
    const files = afterScript(run, "-f", "--from-file").slice(/^(e|eval|ea|eval-all)$/.test(run.operands[0]) ? 1 : 0);
    if (run.program === "yq" && run.operands.length === 1) return reads(run.operands.filter((name) => name[0] !== "."));
    return (has(run, "-i", "--inplace", "--in-place") ? edits : reads)(files);
  },
  "perl, ruby": (run) => (has(run, "-i") ? edits(afterScript(run, "-e", "-E")) : reads(run.operands)),
  "python, python3, node": (run) =>
    run.options.some(({ name, at }) => /^-[cep]$/.test(name) && at < run.places[0]) ? reads(run.operands) : [],
  rename: (run) => writes(run.operands.slice(1)),
  sd: (run) => edits(run.operands.slice(2)),
  "vi, vim, nvim, sudoedit, nano, emacs, ed, ex, dos2unix, unix2dos": (run) =>
    edits(run.operands.filter((name) => name[0] !== "+")),
  sqlite3: (run) => (has(run, "-readonly", "--readonly") ? reads : edits)(run.operands.slice(0, 1)),
  "tee, sponge, touch, mkdir, mkfifo, truncate, shred, venv, virtualenv": (run) => writes(run.operands),
  "rm, rmdir, unlink": (run) => writes(run.operands, { ...treeIf(run, "-r", "-R", "--recursive"), keepsTarget: true }),
  "trash, trash-put, rimraf": (run) => writes(run.operands, { reach: "tree", keepsTarget: true }),
  "chmod, chown, chgrp, chattr": (run) => {
    // A mode such as -x has been taken for an option.
    const modeIsOperand = !has(run, "-x", "-w", "-r", "-i", "--reference");
    return writes(run.operands.slice(modeIsOperand ? 1 : 0), treeIf(run, "-R", "--recursive"));
  },
  "cp, mv, ln, install, rsync, scp, ditto": copy,
  dd: ({ operands }) =>
    operands.flatMap((operand) =>
      /^[io]f=/.test(operand) ? { write: operand[0] === "o", path: operand.slice(3) } : [],
    ),
  "tar, gtar, bsdtar": tar,
  zip: (run) => [
    ...writes(run.operands.slice(0, 1)),
    ...reads(run.operands.slice(1), { ...treeIf(run, "-r"), skip: skippedNames(valuesOf(run, "-x", "--exclude")) }),
  ],
  "7z a": ({ operands }) => [...writes(operands.slice(1, 2)), ...reads(operands.slice(2), { reach: "tree" })],
  "http, https, xh": ({ operands }) =>
    reads(operands.slice(1).flatMap((item) => /^[\w-]*:?=?@(.+)/.exec(item)?.[1] ?? [])),
  unzip: (run) => [
    ...reads(run.operands.slice(0, 1)),
    ...(has(run, "-l", "-p", "-t") ? [] : unknownIn(valuesOf(run, "-d")[0])),
  ],
  "gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd": (run) =>
    (has(run, "-c", "--stdout", "-l", "-t") ? reads : edits)(run.operands),
  "patch, apply_patch": (run, _, __, input) => {
    if (has(run, "--dry-run")) return [];
    if (run.program === "patch" && run.operands.length > 0) return writes(run.operands.slice(0, 1));
    const [folder] = valuesOf(run, "-d", "--directory");
    return writes(patchedPaths(run.operands[0] ?? input).map((path) => from(folder, path)));
  },
  "gh gist, gh release": ({ operands }) => (/^(create|upload)$/.test(operands[1]) ? reads(operands.slice(2)) : []),
  "aws s3, gsutil cp, gsutil rsync, docker cp, kubectl cp": ({ operands }) =>
    operands.slice(0, 2).some((word) => /^(cp|mv|r?sync)$/.test(word))
      ? [
          ...reads(operands.slice(-2, -1).filter(isLocal), { reach: "tree" }),
          ...writes(operands.slice(-1).filter(isLocal)),
        ]
      : [],
  "curl, wget": download,
  find: (run) => {
    const { found, deletes, outputs } = parseFind(run.args);
    return writes([...(deletes ? found : []), ...outputs], { keepsTarget: true });
  },
  "prettier, gofmt, gofumpt, goimports, eslint, stylelint, oxlint, clang-format, shfmt": (run) =>
    has(run, "-w", "--write", "--fix") || (run.program === "clang-format" && has(run, "-i"))
      ? rewrites(run.operands)
      : [],
  "ruff check, biome check, biome format, biome lint, cargo clippy, golangci-lint run": (run) =>
    has(run, "--write", "--fix") ? rewrites(run.operands.slice(1)) : [],
  "black, isort, rustfmt": (run) => (has(run, "--check", "--diff") ? [] : rewrites(run.operands)),
  "ruff format, cargo fmt, go fmt, deno fmt, forge fmt": (run) =>
    run.args.some((arg) => /^--(check|diff)$/.test(arg)) ? [] : rewrites(run.operands.slice(1)),
  "ssh-keygen": (run) => (has(run, "-l", "-y", "-F", "-e") ? [] : writes(valuesOf(run, "-f"))),
  "ast-grep": (run) => (has(run, "-U", "--update-all") ? unknownIn() : []),
  "gh pr": ({ operands }) => (operands[1] === "checkout" ? unknownIn() : []),
  "uv venv, uv init, cargo new": ({ operands }) => writes(operands.slice(1, 2)),
});

/** Whether the program's operands are files. */
export const takesFiles = (program: string): boolean => PROGRAMS.has(program);

/** The files that a command reads and writes, as far as its arguments show. */
export function filesOf(run: Run, cwd: string, disk: Disk, input: string): FileUse[] {
  const known = PROGRAMS.get(run.program) ?? PROGRAMS.get(`${run.program} ${run.operands[0]}`);
  const uses = known?.(run, cwd, disk, input) ?? [];
  for (const { file, value } of run.options) if (file && value) uses.push({ write: file === "write", path: value });
  return (run.program === "git" ? gitFiles(run, uses, cwd, disk, input) : uses).filter(({ path }) => isFile(path));
}

/** False for the standard streams and their like. */
export const isFile = (path: string): boolean =>
  !/^(-?|\/dev\/(null|zero|u?random|tty|std(in|out|err)|fd\/\d+))$/.test(path);
