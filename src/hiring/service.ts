import { randomBytes } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { signRequest } from "@slicekit/erc8128";
import { type Dispatcher, request } from "undici";
import { type Address, hashMessage, hashTypedData, isAddressEqual } from "viem";
import type { z } from "zod";
import { backOff, type Client, RETRIES, sleep } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { explained } from "../chain/errors.ts";
import { findJob, type Job } from "../chain/jobs.ts";
import { formatJobLink, type JobLink, parseJobLink } from "../chain/link.ts";
import type { Signer } from "../chain/send.ts";
import { isSignatureOf } from "../chain/signatures.ts";
import { messageOf, RefusedError, RequestError, TabletError, UNPRINTABLE, within } from "../errors.ts";
import { parseRequest } from "../journal/records.ts";
import { MAX_ARCHIVE_BYTES } from "../judge/archive.ts";
import {
  identitySchema,
  identityTypedData,
  isLoopback,
  type JudgeIdentity,
  saveStream,
  SERVICE_FORMAT,
  TOO_EARLY,
} from "../judge/service/protocol.ts";
import { toHex } from "../netlist/bits.ts";
import { checkFormat, type JsonObject, parseObject } from "../netlist/json.ts";

/** A job, as one of its parties reaches it: on chain, and at its judge's service. */
export interface JobConnection {
  contracts: Contracts;
  /** As it stood when the connection was made. */
  job: Job;
  link: JobLink;
  /** Sends the party's transactions. */
  signer: Signer;
  /** Signs its requests. */
  key: Signer;
  /** The parties that the key signs for: both, if a client hired itself. */
  parties: readonly Party[];
}

export type Party = "client" | "worker";
type Reply = Dispatcher.ResponseData;

const MAX_REPLY_BYTES = 1 << 20;
const SILENCE_MS = 600_000;
/** How often a request that came too early, or too fast, is made again, and how long after. */
const [PATIENT_TRIES, PATIENT_MS] = [60, 1_500];

async function readJson({ body }: Reply): Promise<JsonObject> {
  let text = "";
  for await (const chunk of body) {
    if ((text += (chunk as Buffer).toString()).length > MAX_REPLY_BYTES)
      throw new TabletError("its answer is too long");
  }
  return parseObject(text);
}

/** Makes a request until it is answered. Each is safe to repeat, and `prepare` signs it anew. Redirects are not followed. */
async function call<T>(
  url: string,
  prepare: () => Promise<Parameters<typeof request>[1]>,
  read: (reply: Reply) => Promise<T>,
): Promise<T> {
  const service = `the judge's service at ${new URL(url).origin}`;
  for (let [failures, waits] = [0, 0]; ;) {
    const options = await prepare();
    try {
      const reply = await request(url, {
        ...options,
        headersTimeout: SILENCE_MS,
        bodyTimeout: SILENCE_MS,
      });
      if (reply.statusCode === 200) return await read(reply);
      const { error } = await readJson(reply).catch((): JsonObject => ({}));
      const reason = typeof error === "string" ? error : `HTTP ${reply.statusCode}`;
      throw new RequestError(reply.statusCode, `${service} says: ${reason.replace(UNPRINTABLE, " ").slice(0, 500)}`);
    } catch (error) {
      const status = error instanceof RequestError ? error.status : undefined;
      const lost = !(error instanceof TabletError) || [502, 503, 504].includes(status ?? 0);
      if (lost && failures < RETRIES) await backOff(failures++);
      else if ((status === TOO_EARLY || status === 429) && waits++ < PATIENT_TRIES) await sleep(PATIENT_MS);
      else if (status === 402 || status === 403) throw new RefusedError(messageOf(error));
      else if (status) throw error;
      else throw new TabletError(`${service} gave no usable answer (${messageOf(error)}); it is safe to try again`);
    }
  }
}

/**
 * Asks a service who it is. It must prove that it holds that judge's key, and be on HTTPS or loopback.
 * @example const { judge } = await identifyJudge(client, "https://judge.example");
 */
export async function identifyJudge(client: Client, url: string, expected?: Address): Promise<JudgeIdentity> {
  if (!url.startsWith("https:") && !isLoopback(url)) {
    throw new TabletError(`${url} is not HTTPS, and only a service on loopback may do without`);
  }
  const challenge = toHex(randomBytes(32));
  const json = await call(`${url}/judge?challenge=${challenge}`, () => Promise.resolve({}), readJson);
  const identity = within(`${url} is not a judge's service`, () => {
    checkFormat(json, SERVICE_FORMAT);
    return parseRequest(identitySchema, json);
  });
  const { id } = client.chain;
  if (identity.chainId !== id) throw new TabletError(`${url} judges on chain ${identity.chainId}, not on chain ${id}`);
  const judge = expected ?? identity.judge;
  if (
    await isSignatureOf(
      client,
      judge,
      hashTypedData(identityTypedData(id, url, identity.id, challenge)),
      identity.signature,
    )
  ) {
    return identity;
  }
  throw new RefusedError(`${url} does not prove that it is the service of the judge ${judge}, so it is sent nothing`);
}

function signWith({ wallet, address }: Signer, message: Uint8Array): Promise<`0x${string}`> {
  if (!wallet) throw new TabletError(`requests to the judge's service need a key that signs for ${address}`);
  return explained(() => wallet.signMessage({ message: { raw: message } }));
}

/** The parties that a key signs for: itself, or else a smart wallet that takes its signature. */
async function partiesOf(key: Signer, { terms }: Job): Promise<Party[]> {
  const both = ["client", "worker"] as const;
  const own = both.filter((party) => isAddressEqual(terms[party], key.address));
  if (own.length) return own;
  const trial = Buffer.from("agent-tablet: which wallet is this key's?");
  const [hash, signature] = [hashMessage({ raw: trial }), await signWith(key, trial)];
  const accepted = await Promise.all(both.map((party) => isSignatureOf(key.client, terms[party], hash, signature)));
  return both.filter((_, i) => accepted[i]);
}

/**
 * Finds a link's job on chain, and checks that its service is its judge's. `key` is needed if `signer` signs elsewhere.
 * @example const connection = await connectJob(await findAllContracts(client), link, worker);
 */
export async function connectJob(
  deployments: Contracts | readonly Contracts[],
  text: string,
  signer: Signer,
  key = signer,
): Promise<JobConnection> {
  const link = parseJobLink(text, signer.client);
  const { contracts, job } = await findJob([deployments].flat(), link.job);
  const parties = await partiesOf(key, job);
  if (parties.length === 0) {
    const { client, worker } = job.terms;
    throw new RefusedError(`${key.address} is neither the job's client, ${client}, nor its worker, ${worker}`);
  }
  await identifyJudge(contracts.client, link.url, job.terms.judge);
  return { contracts, job, link, signer, key, parties };
}

/** Refuses a key that is the other party's. */
export function requireParty({ parties, job, key }: JobConnection, party: Party): void {
  if (!parties.includes(party)) throw new RefusedError(`the job's ${party} is ${job.terms[party]}, not ${key.address}`);
}

/** A party's requests to a job's service. */
export interface JobService {
  ask<T>(method: "GET" | "POST", route: string, schema: z.ZodType<T>): Promise<T>;
  download(route: string, path: string): Promise<void>;
  upload(route: string, path: string): Promise<void>;
}

/** Requests that are signed by ERC-8128, as one of a job's parties. */
export function serviceOf(connection: JobConnection, party: Party): JobService {
  const { job, link, key } = connection;
  requireParty(connection, party);
  const signer = {
    address: job.terms[party],
    chainId: link.chainId,
    signMessage: (it: Uint8Array) => signWith(key, it),
  };

  function signed<T>(
    method: "GET" | "POST" | "PUT",
    route: string,
    read: (reply: Reply) => Promise<T>,
    file?: string,
  ): Promise<T> {
    const url = `${formatJobLink(link)}/${route}`;
    const prepare = async (): ReturnType<Parameters<typeof call>[1]> => {
      // Hours may have passed since the service last proved itself.
      if (file) await identifyJudge(key.client, link.url, job.terms.judge);
      const headers = Object.fromEntries((await signRequest(url, { method }, signer, { ttlSeconds: 120 })).headers);
      if (!file) return { method, headers };
      const described = { "content-type": "application/x-tar", "content-length": String(statSync(file).size) };
      return { method, headers: { ...headers, ...described }, body: createReadStream(file) };
    };
    return call(url, prepare, read);
  }

  return {
    ask: (method, route, schema) => signed(method, route, async (reply) => parseRequest(schema, await readJson(reply))),
    download: (route, path) => signed("GET", route, ({ body }) => saveStream(body, path, MAX_ARCHIVE_BYTES)),
    upload: (route, path) => signed("PUT", route, ({ body }) => body.dump(), path),
  };
}
