import { RequestError, TabletError } from "../errors.ts";
import { ADDRESS_FILE, DEFAULT_DATA, PID_FILE, TOKEN_FILE } from "../files/data.ts";

// Importing node:http as a module would also load fetch, which alone takes a command hook over its time budget.
const { Agent, request } = process.getBuiltinModule("node:http");
const { readFileSync } = process.getBuiltinModule("node:fs");

/** How long an agent waits for a decision before it takes silence for a refusal. */
export const DECISION_TIMEOUT_MS = 10_000;
/** The longest that anyone waits for a judge. */
export const JUDGE_WAIT_MS = 3_600_000;

/** How to reach a gateway. */
export interface GatewayAddress {
  url: string;
  token: string;
}

/** The gateway that runs on a folder. `TABLET_TOKEN` takes the place of the folder's token. */
export function findGateway(directory: string = process.env.TABLET_DATA || DEFAULT_DATA): GatewayAddress {
  const read = (name: string, missing: string): string => {
    try {
      return readFileSync(`${directory}/${name}`, "utf8").trim();
    } catch {
      throw new RequestError(503, missing);
    }
  };
  return {
    url: read(ADDRESS_FILE, `no gateway is running on ${directory}; start one with "tablet serve"`),
    token: process.env.TABLET_TOKEN?.trim() || read(TOKEN_FILE, `${directory} holds no token; set TABLET_TOKEN`),
  };
}

/** Node's own agent follows `HTTP_PROXY` if it is told to. */
const agent = new Agent({ keepAlive: true, timeout: 5_000 });

function refusal(status: number, text: string): RequestError {
  const message = /^\{"error":(".*")\}$/.exec(text)?.[1];
  return new RequestError(status, message ? (JSON.parse(message) as string) : `the gateway answered ${status}`);
}

/** One request: a POST if it has a body. It never goes through a proxy, which would see the token. */
export function callGateway(
  { url, token }: GatewayAddress,
  path: string,
  body?: string | Uint8Array,
  timeoutMs = 30_000,
): Promise<string> {
  if (!URL.canParse(url) || !url.startsWith("http://")) {
    return Promise.reject(new TabletError("the gateway's address must be an http URL"));
  }
  return new Promise<[number, string]>((resolve, reject) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const fail = (error: NodeJS.ErrnoException): void =>
      reject(new RequestError(503, `the gateway at ${url} does not answer (${error.code ?? error.message})`));
    const outgoing = request(
      new URL(path, url),
      { method: body === undefined ? "GET" : "POST", headers, agent },
      (reply) => {
        let text = "";
        reply.setEncoding("utf8").on("data", (part: string) => (text += part));
        reply.on("error", fail).on("end", () => resolve([reply.statusCode ?? 0, text]));
      },
    );
    const timer = setTimeout(() => outgoing.destroy(new Error("timed out")), timeoutMs);
    outgoing.on("error", fail).on("close", () => clearTimeout(timer));
    outgoing.end(body);
  }).then(([status, text]) => {
    if (status !== 200) throw refusal(status, text);
    return text;
  });
}

/** The process that last served a folder, or NaN. */
export function processOf(directory: string): number {
  try {
    return Number(readFileSync(`${directory}/${PID_FILE}`, "utf8")) || NaN;
  } catch {
    return NaN;
  }
}

/** Whether that process is alive. One that was killed leaves its files behind. */
export function isRunning(directory: string): boolean {
  try {
    return process.kill(processOf(directory), 0);
  } catch {
    return false;
  }
}
