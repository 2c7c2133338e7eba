import { mkdir, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { Json } from "ox";
import { type Address, type Hex, isHex } from "viem";
import { type Client, DEV_CHAIN_ID, sleep } from "../chain/connect.ts";
import { explained } from "../chain/errors.ts";
import type { SendRecord, SendRecords, Unfinished } from "../chain/signer.ts";
import { TabletError } from "../errors.ts";
import { checkFormat, type Format, isObject } from "../netlist/json.ts";
import { tabletHome } from "./folder.ts";
import { readJsonWith, withFile, writeFileWhole } from "./io.ts";

const FORMAT: Format = { format: "agent-tablet/sending", version: 1 };
/** A run touches its records this often. One that has not for `ABANDONED_MS` is over, whatever has its process id now. */
const HEARTBEAT_MS = 500;
const ABANDONED_MS = 30_000;
const POLL_MS = 50;
/** A lock only saves wasted attempts, so one that a killed run left is soon broken. */
const LOCK = {
  realpath: false,
  stale: 5_000,
  update: 1_000,
  onCompromised: () => {},
};

const ignore = (): undefined => undefined;

/** Where this machine keeps what an account sends on a chain. A development chain is a new one each time it starts. */
export async function accountFolder(client: Client, address: Address, home = tabletHome()): Promise<string> {
  const { id } = client.chain;
  const genesis = id === DEV_CHAIN_ID ? (await explained(() => client.getBlock({ blockNumber: 0n }))).hash : "";
  const folder = join(home, "accounts", [id, genesis.slice(2, 18), address].filter(Boolean).join("-"));
  await withFile(folder, () => mkdir(folder, { recursive: true, mode: 0o700 }));
  return folder;
}

/** Runs `work` while this process alone holds the lock on `path`. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  // Loaded on demand: it makes a signal such as SIGXFSZ fatal, which a gateway on a full disk must outlive.
  const { lock } = await import("proper-lockfile");
  const tryLock = (): Promise<(() => Promise<void>) | undefined> =>
    lock(path, LOCK).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ELOCKED" && error.code !== "ENOENT") throw error;
      return undefined;
    });
  for (; ; await sleep(POLL_MS)) {
    await withFile(path, () => mkdir(join(path, ".."), { recursive: true, mode: 0o700 }));
    const release = await withFile(path, tryLock);
    if (release) return work().finally(() => release().catch(ignore));
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Taking a dead run for a live one would pay twice, so only a heartbeat that is seen counts as life. */
async function isAbandoned(path: string, pid: number): Promise<boolean> {
  for (let [first, start] = [undefined as number | undefined, Date.now()]; ; await sleep(POLL_MS)) {
    const touched = (await stat(path).catch(ignore))?.mtimeMs;
    if (touched === undefined) return false;
    if (!isRunning(pid) || Date.now() - Math.min(touched, start) > ABANDONED_MS) return true;
    if (touched !== (first ??= touched)) return false;
  }
}

function readRecord(path: string): Promise<Unfinished> {
  return readJsonWith(path, (json) => {
    checkFormat(json, FORMAT);
    const { signed, details } = Json.parse(JSON.stringify(json)) as Partial<Unfinished>;
    if (Array.isArray(signed) && signed.length > 0 && signed.every((it) => isHex(it)) && isObject(details)) {
      return { signed, details };
    }
    throw new TabletError("it holds no transaction");
  });
}

/** Moves a record that a run with this key abandoned to `path`. Of several runs that try, the rename lets one win. */
async function takeOver(folder: string, key: Hex, path: string): Promise<Unfinished | undefined> {
  const names = (await readdir(folder)).filter((name) => name.startsWith(key) && name.endsWith(".json"));
  const abandoned = await Promise.all(names.map((name) => isAbandoned(join(folder, name), Number(name.split(".")[1]))));
  for (const name of names.filter((_, i) => abandoned[i])) {
    if (await rename(join(folder, name), path).then(() => true, ignore)) return readRecord(path);
  }
  return undefined;
}

/**
 * Keeps each transaction of an account in a file, from before it is sent until its user knows the outcome.
 * @example createSigner(client, account, { records: sendRecordsOnDisk(client, account.address) })
 */
export function sendRecordsOnDisk(client: Client, address: Address, home?: string): SendRecords {
  let knownFolder: string | undefined;
  const folder = async (): Promise<string> => (knownFolder ??= await accountFolder(client, address, home));
  /** The releases of finished sends, while `keepDuring` holds them back. */
  let kept: SendRecord["release"][] | undefined;

  async function open(key: Hex): Promise<SendRecord> {
    const path = join(await folder(), `${key}.${process.pid}.${crypto.randomUUID()}.json`);
    const earlier = await takeOver(await folder(), key, path);
    const touch = (time: Date): Promise<void> => utimes(path, time, time).catch(ignore);
    await touch(new Date());
    let beat = Promise.resolve();
    const heartbeat = setInterval(() => void (beat = touch(new Date())), HEARTBEAT_MS).unref();
    const discard = (): Promise<void> => withFile(path, () => rm(path, { force: true }));
    const release = async (finished: boolean): Promise<void> => {
      clearInterval(heartbeat);
      await beat;
      await (finished ? discard().catch(ignore) : touch(new Date(0)));
    };
    return {
      earlier,
      discard,
      save: (unfinished) => writeFileWhole(path, Json.stringify({ ...FORMAT, ...unfinished })),
      release: async (finished) => (finished && kept ? void kept.push(release) : release(finished)),
    };
  }

  async function keepDuring<T>(work: () => Promise<T>): Promise<T> {
    if (kept) return work();
    const releases: SendRecord["release"][] = (kept = []);
    let finished = false;
    try {
      const result = await work();
      finished = true;
      return result;
    } finally {
      kept = undefined;
      await Promise.all(releases.map((release) => release(finished)));
    }
  }

  return { open, keepDuring, exclusively: async (name, work) => withLock(join(await folder(), name), work) };
}
