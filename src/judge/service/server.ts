import { createReadStream, statSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { availableParallelism } from "node:os";
import rateLimit from "@fastify/rate-limit";
import { verifyRequest } from "@slicekit/erc8128";
import fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from "fastify";
import { type Address, hashMessage, hashTypedData, isAddressEqual } from "viem";
import { z } from "zod";
import type { Contracts } from "../../chain/contracts.ts";
import { NodeError } from "../../chain/errors.ts";
import { serviceIdOf } from "../../chain/funding.ts";
import { getJob, type Job, UnknownJobError } from "../../chain/jobs.ts";
import { parseServiceUrl } from "../../chain/link.ts";
import { requireSupport } from "../../chain/releases.ts";
import type { Signer } from "../../chain/send.ts";
import { isSignatureOf } from "../../chain/signatures.ts";
import { messageOf, RefusedError, RequestError, TabletError } from "../../errors.ts";
import { tabletHome } from "../../files/folder.ts";
import { parseRequest } from "../../journal/records.ts";
import { PAGE_HEADERS, readPage } from "../../ui/page.ts";
import { openSandbox, type SandboxOptions } from "../sandbox.ts";
import { createGrader } from "./grader.ts";
import { jobActions } from "./jobs.ts";
import { hashSchema, identityTypedData, isLoopback, SERVICE_FORMAT, submissionSchema } from "./protocol.ts";
import { DEFAULT_STORAGE, openStorage, type Upload } from "./storage.ts";
import { openServiceStore } from "./store.ts";

/** How to run a judge's service. */
export interface JudgeServiceOptions {
  contracts: Contracts;
  /** Its `confirmations` are those that a payment needs before the client gets the work. */
  judge: Signer;
  /** The smart wallet that jobs name as their judge, if the key only signs for that. */
  wallet?: Address;
  directory: string;
  /** By default loopback, and any free port. */
  host?: string;
  port?: number;
  /** The HTTPS address at which the parties reach it, through a proxy. */
  url?: string;
  sandbox?: SandboxOptions;
  /** How many jobs are graded at once. */
  concurrency?: number;
  /** The bytes of tasks and work that it keeps. */
  storage?: number;
  /** If given, only these clients' jobs are taken. */
  clients?: readonly Address[];
  log?: (line: string) => void;
}

/** A running service. */
export interface JudgeService {
  url: string;
  /** The address that jobs name as their judge. */
  judge: Address;
  close(): Promise<void>;
}

/** Requests a minute: from one network address, and from one party on one job. */
const [RATE_BY_ADDRESS, RATE_BY_PARTY] = [3_000, 60];
const SIGNATURE_POLICY = { clockSkewSec: 60, maxValiditySec: 300, maxSignatureVerifications: 1 };
const NONCE_KEPT_MS = 2 * (SIGNATURE_POLICY.maxValiditySec + SIGNATURE_POLICY.clockSkewSec) * 1000;
const [IDLE_MS, UPLOAD_MS, SWEEP_MS] = [120_000, 3_600_000, 3_600_000];
const JOB_PATH = "/jobs/:chain/:job";

type Party = "client" | "worker";

function uploadOf({ headers, raw }: FastifyRequest): Upload {
  if (headers["content-length"] === undefined) throw new RequestError(411, "state the body's length");
  return { body: raw, size: Number(headers["content-length"]) };
}

function statusOf(error: FastifyError): number {
  if (error instanceof RequestError) return error.status;
  if (error instanceof UnknownJobError) return 404;
  if (error instanceof NodeError) return 503;
  if (error instanceof TabletError) return error instanceof RefusedError ? 409 : 400;
  return error.code === "ENOSPC" ? 507 : error.code === "ECONNRESET" ? 400 : (error.statusCode ?? 500);
}

/**
 * What `tablet judge serve` does: it holds tasks, grades submissions in a sandbox, signs once for each job, and gives
 * the client the work once it is paid for.
 * @example const { url, close } = await serveJudge({ contracts, judge, directory: "judge-data" });
 */
export async function serveJudge(options: JudgeServiceOptions): Promise<JudgeService> {
  const { contracts, judge, directory, clients, host = "127.0.0.1", port = 0, log = () => {} } = options;
  const { client, escrow } = contracts;
  const [address, chainId] = [options.wallet ?? judge.address, client.chain.id];
  const publicUrl = options.url && parseServiceUrl(options.url);
  if (publicUrl && !publicUrl.startsWith("https:") && !isLoopback(publicUrl)) {
    throw new TabletError("the service's URL must be HTTPS, or the parties will send it nothing");
  }
  requireSupport(contracts, "rejection");
  const { wallet } = judge;
  const trial = identityTypedData(chainId, "", "0x00000000", hashMessage(""));
  if (!wallet || !(await isSignatureOf(client, address, hashTypedData(trial), await wallet.signTypedData(trial)))) {
    throw new TabletError(`the service has no key that signs for ${address}`);
  }

  const store = openServiceStore(directory, contracts, address);
  const hidden = [store.directory, ...(options.sandbox?.hidden ?? [])];
  const sandbox = await openSandbox({ ...options.sandbox, hidden }).catch((error: unknown) => {
    store.close();
    throw error;
  });
  const concurrency = options.concurrency ?? Math.max(availableParallelism(), 4);
  const parts = { contracts, judge, store, sandbox, concurrency, log };
  const [storage, grader] = [openStorage(store, contracts, options.storage ?? DEFAULT_STORAGE), createGrader(parts)];
  const actions = jobActions(parts, storage, grader);

  const app = fastify({
    connectionTimeout: IDLE_MS,
    requestTimeout: UPLOAD_MS,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    routerOptions: { ignoreTrailingSlash: true },
    trustProxy: publicUrl ? "loopback" : false,
  });
  await app.register(rateLimit, { max: RATE_BY_ADDRESS, timeWindow: 60_000 });
  const signers = new WeakMap<FastifyRequest, string>();
  const partyRate = app.createRateLimit({
    max: RATE_BY_PARTY,
    timeWindow: 60_000,
    keyGenerator: (request) => signers.get(request) ?? "",
  });
  // A body is read only once its request is known to be a party's, and then as a stream.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));
  const withoutPaths = (text: string): string =>
    text
      .replaceAll(store.directory, "")
      .replaceAll(tabletHome(), "")
      .replace(/\/scratch\/job-\w+\//g, "");
  app.setErrorHandler((error: FastifyError, _, reply) => {
    const status = statusOf(error);
    const own = { 500: "a fault in the service", 503: "the service cannot reach its node" }[status];
    if (own) log(error.stack ?? error.message);
    return reply
      .code(status)
      .type("application/json")
      .send({ error: own ?? withoutPaths(error.message) });
  });
  app.setNotFoundHandler({ preHandler: app.rateLimit() }, () => {
    throw new RequestError(404, "there is no such route");
  });

  /** The URL that a request was meant for. The caller chooses the Host header, so it only picks among our own. */
  function ownUrl({ headers }: FastifyRequest): string {
    const [asked, listening] = [`http://${headers.host}`, (app.server.address() as AddressInfo).port];
    const direct = URL.canParse(asked) && isLoopback(asked) && Number(new URL(asked).port || 80) === listening;
    if (!publicUrl && !direct) throw new RequestError(421, "the service has not been told that this URL is its own");
    return publicUrl || new URL(asked).origin;
  }

  /** The job of a request, and which of `allowed` signed it by ERC-8128. */
  async function authenticate(request: FastifyRequest, allowed: Party[]): Promise<{ job: Job; party: Party }> {
    const params = parseRequest(z.object({ chain: z.string(), job: hashSchema }), request.params);
    if (params.chain !== String(chainId)) throw new RequestError(404, `the service is on chain ${chainId}`);
    const { signature, "signature-input": input } = request.headers;
    if (!signature || !input) throw new RequestError(401, "sign the request by ERC-8128");
    const job = await getJob(contracts, params.job);
    if (!isAddressEqual(job.terms.judge, address)) throw new RequestError(403, `the job's judge is not ${address}`);
    if (serviceIdOf(job.terms) !== store.id) throw new RequestError(403, "the job was not opened for this service");
    const partyAt = (signer: Address): Party | undefined => allowed.find((it) => isAddressEqual(job.terms[it], signer));
    const headers = { signature: String(signature), "signature-input": String(input) };
    const result = await verifyRequest({
      request: new Request(ownUrl(request) + request.url, { method: request.method, headers }),
      verifyMessage: ({ address: signer, message, signature }) =>
        !!partyAt(signer) && isSignatureOf(client, signer, hashMessage(message), signature),
      nonceStore: { consume: (key) => Promise.resolve(store.useNonce(key, NONCE_KEPT_MS)) },
      policy: SIGNATURE_POLICY,
    }).catch(() => ({ ok: false, reason: "malformed" }) as const);
    if (!result.ok || result.chainId !== chainId) {
      const reason = result.ok ? "another chain" : result.reason.replaceAll("_", " ");
      throw new RequestError(401, `this needs a fresh signature of the job's ${allowed.join(" or ")} (${reason})`);
    }
    signers.set(request, `${job.id} ${result.address.toLowerCase()}`);
    const rate = await partyRate(request);
    if (!rate.isAllowed && rate.isExceeded)
      throw new RequestError(429, "too many requests for this job; wait a minute");
    return { job, party: partyAt(result.address) as Party };
  }

  function route(
    method: "GET" | "PUT" | "POST",
    name: string,
    allowed: Party[],
    act: (job: Job, request: FastifyRequest, party: Party) => Promise<object | string>,
  ): void {
    async function handler(request: FastifyRequest, reply: FastifyReply): Promise<object> {
      const { job, party } = await authenticate(request, allowed);
      const answer = await act(job, request, party);
      reply.header("cache-control", "no-store");
      if (typeof answer !== "string") return answer;
      reply.type("application/octet-stream").header("content-length", statSync(answer).size);
      return createReadStream(answer);
    }
    app.route({ method, url: `${JOB_PATH}/${name}`, handler });
  }

  app.get("/health", { config: { rateLimit: false } }, () => ({ ok: true, judge: address, chainId }));
  app.get("/judge", async (request) => {
    const { challenge } = parseRequest(z.object({ challenge: hashSchema }), request.query);
    const signature = await wallet.signTypedData(identityTypedData(chainId, ownUrl(request), store.id, challenge));
    const takes = { id: store.id, maxTimeMs: sandbox.limits.timeMs, clients };
    return { ...SERVICE_FORMAT, judge: address, chainId, escrow, ...takes, url: ownUrl(request), signature };
  });
  let page: Promise<Uint8Array> | undefined;
  app.get(JOB_PATH, async (_, reply) => {
    const bytes = await (page ??= readPage());
    return reply.headers(PAGE_HEADERS).send(bytes);
  });
  route("PUT", "task", ["client"], (job, request) => {
    if (clients?.some((it) => isAddressEqual(it, job.terms.client)) === false) {
      throw new RequestError(403, "the service does not take this client's jobs");
    }
    return actions.putTask(job, uploadOf(request));
  });
  route("GET", "manifest", ["worker"], (job) => Promise.resolve(actions.manifest(job)));
  route("GET", "task", ["worker"], (job) => actions.takeTask(job));
  route("POST", "cancel", ["client"], (job) => actions.cancel(job));
  route("PUT", "work", ["worker"], (job, request) =>
    actions.submit(
      job,
      uploadOf(request),
      parseRequest(submissionSchema.extend({ sha256: z.string() }), request.query),
    ),
  );
  route("GET", "verdict", ["worker", "client"], async (job, _, party) => {
    if (party === "client") await actions.requirePaid(job);
    return grader.outcome(job);
  });
  route("GET", "work", ["worker", "client"], async (job, _, party) => {
    if (party === "client") await actions.requirePaid(job);
    return actions.work(job);
  });

  const sweep = (): void =>
    void storage.sweep().catch((error: unknown) => log(`old jobs were not deleted: ${messageOf(error)}`));
  const sweeper = setInterval(sweep, SWEEP_MS).unref();
  async function close(): Promise<void> {
    clearInterval(sweeper);
    await app.close();
    await grader.close();
    store.close();
  }
  await app.listen({ host, port }).catch(async (error: unknown) => {
    await close();
    throw new TabletError(`cannot listen on ${host}, port ${port} (${messageOf(error)})`);
  });
  sweep();
  const bound = app.server.address() as AddressInfo;
  const name = bound.address === "::1" ? "[::1]" : bound.address.startsWith("127.") ? bound.address : "127.0.0.1";
  return { url: publicUrl || `http://${name}:${bound.port}`, judge: address, close };
}
