import { byName, type Run, valuesOf, wordSet } from "./arguments.ts";
import { takesFiles } from "./files.ts";
import { hasMarks, UNKNOWN } from "./glob.ts";

const SCHEME = /^[a-z][a-z\d+.-]{0,30}:\/\//i;

/** The host of a URL, which may lack its scheme. {@link UNKNOWN} if programs could disagree about it. */
export function hostOf(url: string): string {
  const authority = /^[^/?#]*/.exec(url.trim().replace(SCHEME, ""))?.[0] ?? "";
  const user = authority.slice(0, authority.lastIndexOf("@") + 1);
  // The shell's mark for `?` ends the host, as the `?` does.
  const [place] = authority.slice(user.length).split("\ufdd2");
  const host = place.replace(/:[^:\]]*$/, "");
  if (host.length > 255 || hasMarks(host) || /[\\\ufdd2]/.test(user)) return UNKNOWN;
  return URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname.replace(/\.$/, "") : UNKNOWN;
}

/** The host of `user@host:path`, as scp, rsync and git write it. */
export function remoteHost(operand: string): string | undefined {
  if (SCHEME.test(operand)) return hostOf(operand);
  const host = /^([^/:\s]+):/.exec(operand)?.[1];
  return host && hostOf(host);
}

const remotes = (run: Run): string[] => run.operands.flatMap((operand) => remoteHost(operand) ?? []);
const firstOperand = (run: Run): string[] => run.operands.slice(0, 1).map(hostOf);

/** Programs that take a host with no scheme before it. */
const CLIENTS = byName<(run: Run) => string[]>({
  "curl, wget": (run) => [
    ...[...run.operands, ...valuesOf(run, "--url", "-x", "--proxy")]
      .filter((url) => !/^(file:|\d+$)/i.test(url))
      .map(hostOf),
    // These take the address from somewhere else.
    ...valuesOf(run, "-K", "--config", "--input-file", "-i", "--connect-to", "--resolve").map(() => UNKNOWN),
  ],
  "http, https, xh": ({ operands }) =>
    operands
      .filter((operand) => !/^[A-Z]+$/.test(operand))
      .slice(0, 1)
      .map((url) => (url[0] === ":" ? "localhost" : hostOf(url))),
  "ssh, sftp, ftp, telnet, nc, ncat, netcat, ping, dig, nslookup, mosh": firstOperand,
  "scp, rsync": remotes,
  "git clone, git fetch, git pull, git push, git ls-remote, git remote, git submodule": (run) =>
    run.operands.flatMap(
      (operand) => (/^[^/:]*[@.][^/:]*:|:\/\/./.test(operand.slice(0, 300)) && remoteHost(operand)) || [],
    ),
});

/** Programs to which a URL is only text. */
const PRINTERS = wordSet("echo printf git test [ : true export basename dirname tr find");
const TEXT_OPTIONS = wordSet("-m --message -b --body -t --title");

/** The hosts that a command is given. */
export function hostsOf(run: Run): string[] {
  const client = CLIENTS.get(run.program) ?? CLIENTS.get(`${run.program} ${run.operands[0]}`);
  if (client) return client(run);
  if (PRINTERS.has(run.program) || takesFiles(run.program)) return [];
  return run.args.flatMap((arg, i) => {
    if (!arg.includes("://") || TEXT_OPTIONS.has(run.args[i - 1])) return [];
    const url = arg.replace(/^[\w-]+[=@]/, "");
    return SCHEME.test(url) && !/^file:|\s/i.test(url) ? hostOf(url) : [];
  });
}
