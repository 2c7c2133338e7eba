import { randomInt } from "node:crypto";
import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { TabletError, UNPRINTABLE } from "../errors.ts";
import { type CommandSpec, runCommand } from "../files/command.ts";
import { tabletHome } from "../files/folder.ts";
import { systemCallFilter } from "./sandbox-filter.ts";
import { diskUse, SANDBOX_BIN, watchSandbox } from "./sandbox-watch.ts";

/** What one command may use, with all that it starts. Sizes are in bytes. */
export interface SandboxLimits {
  timeMs: number;
  memory: number;
  /** Threads count too. */
  processes: number;
  disk: number;
}

export const DEFAULT_LIMITS: SandboxLimits = { timeMs: 600_000, memory: 2 ** 31, processes: 512, disk: 2 ** 30 };

/** How strangers' code is run. */
export interface SandboxOptions extends Partial<SandboxLimits> {
  /**
   * A container's command, in place of bubblewrap. Its word `{mounts}` becomes `--volume` and `--workdir` options. All
   * limits but time are then the container's to set.
   */
  prefix?: readonly string[];
  /** Keys and data. They are covered up if they lie among the system's programs, which is all else that a sandbox shows. */
  hidden?: readonly string[];
}

/** What a command sees of this machine besides the system's programs. Each is at its own path. */
export interface SandboxFolders {
  readOnly?: readonly string[];
  /** Folders that it may change, in a copy that ends with it. A container is given the folders themselves. */
  copied?: readonly string[];
  /** The one folder in which what it writes lasts. */
  workspace?: string;
}

/** Runs strangers' code with no keys, home folder or network, and within limits. */
export interface Sandbox {
  limits: SandboxLimits;
  isContainer: boolean;
  /** The command that runs `spec` in the sandbox. Nothing of `spec` has any effect outside it. */
  confine: (spec: CommandSpec, folders: SandboxFolders) => Promise<CommandSpec>;
}

const PROGRAM_FOLDERS = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share"];
const SYSTEM = [
  ...["/", "/usr/", "/usr/local/"].flatMap((top) => PROGRAM_FOLDERS.map((name) => top + name)),
  ...["alternatives", "ld.so.cache", "ssl/openssl.cnf"].map((name) => `/etc/${name}`),
];
const ENVIRONMENT = { PATH: `${SANDBOX_BIN}:/usr/local/bin:/usr/bin:/bin`, HOME: "/tmp", LANG: "C.UTF-8" };
const SCRATCH = ["/tmp", "/dev/shm"];
const ORIGINALS = "/sandbox/originals";
/** Copies pairs of folders up to `--`, and then runs the rest in the folder that follows it. */
const START = 'while [ "$1" != -- ]; do cp -R "$1/." "$2" || exit; shift 2; done; cd "$2" && shift 2 && exec "$@"';
/** Runtimes reserve far more than they use, so the kernel's limit on one process is only a backstop. */
const RESERVED_MEMORY = 2 ** 30;
const MAX_OPEN_FILES = 1024;
/** The user ids that systems set aside for passing use. */
const SPARE_USERS = [61_184, 65_520] as const;

const inSystem = (path: string): boolean => SYSTEM.some((folder) => path.startsWith(`${folder}/`));

/** The system's programs, without those of our own files that lie among them. */
function systemMounts(hidden: readonly string[]): string[] {
  const mounts = SYSTEM.filter(existsSync).flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
  );
  const own = [homedir(), tabletHome(), ".", ...hidden].filter(existsSync).map((path) => realpathSync(path));
  // What is inside another comes first, so that it is still there to be covered.
  const covers = [...new Set(own)]
    .filter(inSystem)
    .sort((a, b) => b.length - a.length)
    .flatMap((path) =>
      statSync(path).isDirectory() ? ["--size", "4096", "--tmpfs", path] : ["--ro-bind", "/dev/null", path],
    );
  return [...mounts, ...covers];
}

/** This Node, its libraries and its npm, and nothing else of the folder that holds them, which may be a home folder. */
function nodeMounts(): string[] {
  const node = realpathSync(process.execPath);
  const { sharedObjects } = Object.assign(process.report, { excludeNetwork: true }).getReport() as {
    sharedObjects: string[];
  };
  const libraries = sharedObjects.filter((path) => /^\/.*\.so/.test(path)).map((path) => resolve(path));
  const npm = resolve(node, "../../lib/node_modules/npm");
  const programs = { node, npm: join(npm, "bin/npm-cli.js"), npx: join(npm, "bin/npx-cli.js") };
  const parents = (path: string): string[] => (path === "/" ? [] : [...parents(resolve(path, "..")), "--dir", path]);
  return [
    ...[node, npm, ...libraries]
      .filter((path) => existsSync(path) && !inSystem(path))
      .flatMap((path) => [...parents(resolve(path, "..")), "--ro-bind", path, path]),
    ...Object.entries(programs).flatMap(([name, path]) =>
      existsSync(path) ? ["--symlink", path, `${SANDBOX_BIN}/${name}`] : [],
    ),
  ];
}

/**
 * The kernel does not limit root's processes, so root's sandbox runs as a spare user. That user may still read and
 * write root's files, of which it sees only those that it is given.
 */
function identity(): { uid: number; options: string[]; words: string[] } {
  const own = process.getuid?.() ?? 0;
  if (own !== 0) return { uid: own, options: ["--unshare-user"], words: [] };
  const uid = randomInt(...SPARE_USERS);
  const kept = ["inh-caps", "ambient-caps", "bounding-set"].map((set) => `--${set}=-all,+dac_override`);
  return {
    uid,
    options: ["SETUID", "SETGID", "SETPCAP", "DAC_OVERRIDE"].flatMap((name) => ["--cap-add", `CAP_${name}`]),
    words: ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, "--clear-groups", "--securebits=+no_setuid_fixup", ...kept],
  };
}

/** Variables reach the command under other names, so that none steers the programs that set the sandbox up. */
function environmentOf(env: Readonly<Record<string, string>> = {}): { options: string[]; words: string[] } {
  const names = Object.keys(env);
  const carried = names.map((name, i) => [`SANDBOX_${i}`, `${name}=${env[name]}`]);
  const restore = carried.map(([carrier]) => `export "$${carrier}"; unset ${carrier}; `).join("");
  return {
    options: ["--clearenv", ...[...Object.entries(ENVIRONMENT), ...carried].flatMap((pair) => ["--setenv", ...pair])],
    words: ["/bin/sh", "-c", `${restore}exec "$@"`, "sh"],
  };
}

function bubblewrap(limits: SandboxLimits, hidden: readonly string[]): Sandbox["confine"] {
  const program = (process.env.PATH ?? "")
    .split(delimiter)
    .map((it) => resolve(it, "bwrap"))
    .find(existsSync);
  const [strict, lenient] = [false, true].map(systemCallFilter);
  if (!program || !strict || !lenient)
    throw noSandbox(program ? "this processor is not supported" : "bwrap is not on the PATH");
  const [system, node] = [systemMounts(hidden), nodeMounts()];
  const tmpfs = (path: string, size: number): string[] => ["--perms", "1777", "--size", String(size), "--tmpfs", path];

  return async ({ command, cwd = "/tmp", env }, { readOnly = [], copied = [], workspace }) => {
    const [user, variables] = [identity(), environmentOf(env)];
    const sizes = await Promise.all(copied.map(diskUse));
    const used = workspace ? await diskUse(workspace) : 0;
    if (used === Infinity)
      throw new TabletError(`${workspace} holds a folder that cannot be read, so its size is unknown`);
    const room = Math.max(limits.disk - used, 0);
    const options = [
      ...["pid", "net", "ipc", "uts", "cgroup-try"].map((name) => `--unshare-${name}`),
      ...["--die-with-parent", "--hostname", "sandbox", "--cap-drop", "ALL", ...user.options, ...variables.options],
      ...["--seccomp", "4", "--info-fd", "5", "--proc", "/proc", "--dev", "/dev", ...system],
      // This one reads as zeros too, and cannot be mapped as shared memory.
      ...["--dev-bind", "/dev/full", "/dev/zero"],
      ...[
        "--perms",
        "0644",
        "--ro-bind-data",
        "6",
        "/etc/hosts",
        "--perms",
        "0644",
        "--ro-bind-data",
        "7",
        "/etc/passwd",
      ],
      ...SCRATCH.flatMap((path) => tmpfs(path, limits.disk)),
      ...node,
      ...readOnly.flatMap((path) => ["--ro-bind", path, path]),
      ...copied.flatMap((path, i) => ["--ro-bind", path, `${ORIGINALS}/${i}`, ...tmpfs(path, sizes[i] + limits.disk)]),
      ...(workspace ? ["--bind", workspace, workspace] : []),
      ...["/proc", "/dev", "/"].flatMap((path) => ["--remount-ro", path]),
    ];
    const kernelLimits = [
      ...["prlimit", "--core=0", `--nproc=${limits.processes}`, `--nofile=${MAX_OPEN_FILES}`],
      ...[`--data=${limits.memory + RESERVED_MEMORY}`, ...(workspace ? [`--fsize=${room}`] : [])],
    ];
    const start = ["sh", "-c", START, "sh", ...copied.flatMap((path, i) => [`${ORIGINALS}/${i}`, path]), "--", cwd];
    return {
      // The options hold the vault's secrets, so they are kept off the command line, which other users can read.
      command: [program, "--args", "3", "--", ...user.words, ...kernelLimits, ...start, ...variables.words, ...command],
      cwd: "/",
      descriptors: [
        options.map((word) => `${word}\0`).join(""),
        workspace ? strict : lenient,
        "",
        "127.0.0.1 localhost sandbox\n",
        `sandbox:x:${user.uid}:${user.uid}::/tmp:/bin/sh\n`,
      ],
      watch(child, stop) {
        const running = (): boolean => child.exitCode === null && child.signalCode === null;
        const [scratch, given] = [[...SCRATCH, ...copied], sizes.reduce((a, b) => a + b, 0)];
        (child.stdio.at(5) as Readable).on("data", (info: Buffer) => {
          const pid = Number(/"child-pid": *(\d+)/.exec(info.toString())?.[1]);
          if (pid) watchSandbox({ ...limits, pid, scratch, given, workspace, used, running }, stop);
        });
      },
    };
  };
}

function container(prefix: readonly string[]): Sandbox["confine"] {
  return ({ command, cwd = "/tmp", env = {} }, { readOnly = [], copied = [], workspace }) => {
    const volumes = [
      ...readOnly.map((it) => `${it}:${it}:ro`),
      ...[copied, workspace ?? []].flat().map((it) => `${it}:${it}`),
    ];
    const mounts = [...volumes.flatMap((volume) => ["--volume", volume]), "--workdir", cwd];
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const words = prefix.flatMap((word) => (word === "{mounts}" ? mounts : word));
    return Promise.resolve({ command: [...words, "env", ...variables, ...command], cwd });
  };
}

function noSandbox(reason: string): TabletError {
  return new TabletError(
    `a stranger's code runs only in a sandbox, and there is none (${reason}). On Linux, install bubblewrap 0.7 or later ` +
      `("apt install bubblewrap") and allow it user namespaces; elsewhere, name a container's command as the sandbox`,
  );
}

/**
 * A sandbox that has been seen to work on this machine. Without one, it says what to install.
 * @example await runJudge(judge, deliverable, { sandbox: await openSandbox({ memory: 512 << 20 }) })
 */
export async function openSandbox({ prefix, hidden = [], ...given }: SandboxOptions = {}): Promise<Sandbox> {
  const { timeMs, memory, processes, disk } = DEFAULT_LIMITS;
  if (prefix && (given.memory ?? given.processes ?? given.disk) !== undefined) {
    throw new TabletError("a container's limits of memory, processes and disk belong in its own command");
  }
  const limits = {
    timeMs: given.timeMs ?? timeMs,
    memory: given.memory ?? memory,
    processes: given.processes ?? processes,
    disk: given.disk ?? disk,
  };
  const confine = prefix ? container(prefix) : bubblewrap(limits, hidden);
  const result = await runCommand(await confine({ command: ["true"] }, {}), { input: "", timeoutMs: 120_000 });
  if (result.kind === "exited" && result.status === 0) return { limits, confine, isContainer: !!prefix };
  const reason =
    result.kind === "exited" ? result.stderr.text.trim() || `status ${result.status}` : `it ${result.reason}`;
  throw noSandbox(reason.replace(UNPRINTABLE, " ").slice(0, 300));
}
