import { existsSync, readFileSync } from "node:fs";
import { extname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { ADDRESS_FILE, DEFAULT_DATA, HOOK_FILE, PID_FILE, TOKEN_FILE } from "../files/data.ts";
import { createDataFolder } from "../files/folder.ts";
import { withFile, writeFileWhole } from "../files/io.ts";
import { DECISION_TIMEOUT_MS } from "../gateway/call.ts";
import { labelled, undecided } from "./denial.ts";

/** The clients that are connected through a file of theirs. */
export const INSTALLABLE = ["claude", "codex", "pi"] as const;
export type Installable = (typeof INSTALLABLE)[number];

/** One client's connection to one gateway, through one file. Paths are absolute. */
export interface Installation {
  client: Installable;
  /** The client's file that holds our hooks. */
  file: string;
  /** The file that this one is a copy of, for a worktree or a subfolder in which the client would not find that. */
  original?: string;
  /** The gateway's folder. */
  data: string;
  shadow?: boolean;
  /** The file names no path of this machine, so a team can commit it. `data` is then the project's own. */
  shared?: boolean;
}

/** Ends each of our commands, which is how they are found again. */
export const HOOK_MARK = "# agent-tablet";

const sibling = (name: string): string => fileURLToPath(new URL(name + extname(import.meta.url), import.meta.url));
const shellWord = (word: string): string => (/^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/**
 * The script that holds this machine's paths. A client runs a hook three times for each tool call, and Node takes many
 * times longer to start than the gateway takes to decide, so while a gateway is up the script asks it directly.
 */
function hookScript(): string {
  return `# Written by agent-tablet, which replaces it. Usage: bash hook CLIENT EVENT QUERY
data=\${0%/*} token=$TABLET_TOKEN LC_ALL=C
node=${shellWord(process.execPath)} hook=${shellWord(sibling("hook"))} pi=${shellWord(sibling("pi"))}
[ -f "$hook" ] || exec tablet hooks answer --data "$data" "$@"
if [ "$1" = pi ]; then printf '%s\\n' "$pi" "$data"; exit; fi
if ! { read -r pid <"$data/${PID_FILE}" && kill -0 "$pid" && read -r url <"$data/${ADDRESS_FILE}" &&
  { [ "$token" ] || read -r token <"$data/${TOKEN_FILE}"; } && exec 3<>"/dev/tcp/127.0.0.1/\${url##*:}"; } 2>/dev/null; then
  [ -x "$node" ] || node=node
  exec "$node" "$hook" "$1" "$2" --tablet-data "$data" --query "$3"
fi
IFS= read -r -d '' -n 4096 input && input+=$(cat)
nonce=$RANDOM$RANDOM
send() {
  printf 'POST /hooks/%s?%s&nonce=%s&job=%s HTTP/1.0\\r\\nHost: 127.0.0.1\\r\\nAuthorization: Bearer %s\\r\\nContent-Type: application/json\\r\\nContent-Length: %s\\r\\n\\r\\n%s' \\
    "$1" "$3" "$nonce" "\${TABLET_JOB//[^[:alnum:]]/}" "$token" "\${#input}" "$input" >&3 2>&-
}
# A gateway that does not read would block a long request past the client's deadline.
if [ "\${#input}" -le 32768 ]; then send "$@"; else send "$@" & fi
IFS= read -r -d '' -t ${DECISION_TIMEOUT_MS / 1000} reply <&3 2>/dev/null
[ "$reply" ] || kill "$!" 2>/dev/null
reply=\${reply#*$'\\r\\n\\r\\n'}
case $reply in
  "$nonce 0 "*'}') printf '%s\\n' "\${reply#* 0 }"; exit ;;
  "$nonce 1 "*) printf '%s\\n' "\${reply#* 1 }" >&2; exit 1 ;;
esac
if [[ $2 != PreToolUse || $3 = *shadow=true* ]]; then echo '{}'; exit; fi
echo "${labelled(undecided("${reply:-the gateway does not answer}"))}" >&2
exit 2
`;
}

/** Writes the hook script into a data folder, unless it is there already. */
export async function writeHookScript(data: string): Promise<void> {
  const [path, text] = [join(data, HOOK_FILE), hookScript()];
  await withFile(data, () => createDataFolder(data));
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) await writeFileWhole(path, text);
}

/** Finds the project's script from a subfolder or a worktree. Another user's is never run. */
function findScript(client: Installable): string {
  const [start, script] = [
    client === "claude" ? "${CLAUDE_PROJECT_DIR:-$PWD}" : "$PWD",
    `${DEFAULT_DATA}/${HOOK_FILE}`,
  ];
  return `d=${start}; until [ "\${d#*/}" = "$d" ] || [ -O "$d/${script}" ]; do d=\${d%/*}; done; h=\${d:-$(git rev-parse --git-common-dir 2>/dev/null || echo .git)/..}/${script}`;
}

/** The shell command for one of a client's hooks. On a machine that has no script yet, `tablet` writes one. */
export function hookCommand(
  { client, file, original = file, data, shadow, shared }: Installation,
  hook: string,
): string {
  const query = new URLSearchParams({
    settings: shared ? relative(data, original) : original,
    ...(shadow && { shadow: "true" }),
  });
  const words = [client, hook, String(query)].map(shellWord).join(" ");
  const [find, folder] = shared
    ? [findScript(client), ""]
    : [`h=${shellWord(join(data, HOOK_FILE))}`, ' --data "${h%/*}"'];
  // Status 2 blocks the tool whatever has gone wrong, in releases that do not know onFailure too.
  const gate = hook === "PreToolUse" && !shadow ? " || exit 2" : "";
  return `${find}; if [ -O "$h" ]; then bash "$h" ${words}; else tablet hooks answer${folder} ${words}; fi${gate} ${HOOK_MARK}`;
}

/** The text of pi's extension. The script tells it where the package is; if that fails, it refuses every tool. */
export function piLoader(installation: Installation): string {
  const shadow = !!installation.shadow;
  return `export default async (pi) => {
  const [{ execSync }, { resolve }, { fileURLToPath }] = ["child_process", "path", "url"].map(process.getBuiltinModule);
  try {
    const command = ${JSON.stringify(hookCommand(installation, "Locate"))};
    const [module, data] = execSync(command, { encoding: "utf8" }).split("\\n");
    const { piExtension } = await import(module);
    piExtension({ gateway: resolve(data), settings: fileURLToPath(import.meta.url), shadow: ${shadow} })(pi);
  } catch (error) {
    if (!${shadow}) pi.on("tool_call", () => ({ block: true, reason: \`${labelled(undecided("${error.message}"))}\` }));
  }
};
`;
}
