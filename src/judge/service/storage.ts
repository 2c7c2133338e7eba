import { rm } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Address } from "viem";
import { chainTime } from "../../chain/connect.ts";
import type { Contracts } from "../../chain/contracts.ts";
import { getJob, type Job, UnknownJobError } from "../../chain/jobs.ts";
import { RequestError } from "../../errors.ts";
import { formatSize } from "../../format.ts";
import { MAX_ARCHIVE_BYTES } from "../archive.ts";
import { saveStream } from "./protocol.ts";
import type { ServiceStore } from "./store.ts";

export const DEFAULT_STORAGE = 20 * 2 ** 30;
/** How long after its deadline a paid job's work can still be fetched. */
const KEPT_SECONDS = 30 * 24 * 3600;
/** A refund this many seconds old will not be undone by a reorg. */
const SETTLED_SECONDS = 3600;
/** The share of the storage that one client's jobs may fill. */
const CLIENT_SHARE = 1 / 4;
/** The shares that are kept for each job's work, and by which an upload is counted as it arrives. */
const [RESERVED_SHARE, COUNTED_AT_ONCE] = [1 / 4096, 1 / 16_384];
/** Uploads that are checked at once. Their unpacked copies are not counted as stored. */
const UNPACKED_AT_ONCE = 4;

/** A request's body, and the length that it states. */
export interface Upload {
  body: AsyncIterable<Uint8Array>;
  size: number;
}

/** An upload on disk, in a scratch folder. */
export interface Received {
  folder: string;
  path: string;
  size: number;
}

/** Keeps the service's archives within its storage. */
export interface Storage {
  /** The room that a job is promised for its work when its task is taken in, however full the service gets. */
  reserve: number;
  /** Saves an upload if there is room for it, and deletes it and its folder once `use` is over. */
  receive<T>(job: Job, upload: Upload, kind: "task" | "work", use: (received: Received) => Promise<T>): Promise<T>;
  /** Deletes the archives that nobody can ask for any more. */
  sweep(): Promise<void>;
}

export function openStorage(store: ServiceStore, contracts: Contracts, total: number): Storage {
  const arriving = new Set<{ client: Address; bytes: number }>();
  const used = (client?: Address): number =>
    [...arriving].reduce((sum, it) => sum + (!client || it.client === client ? it.bytes : 0), store.used(client));

  const reserve = Math.ceil(total * RESERVED_SHARE);
  const unpacking = pLimit(UNPACKED_AT_ONCE);

  function checkRoom(client: Address, more: number): void {
    if (used(client) + more > total * CLIENT_SHARE) {
      throw new RequestError(
        507,
        `the service keeps at most ${formatSize(total * CLIENT_SHARE)} for one client's jobs`,
      );
    }
    if (used() + more > total) throw new RequestError(507, "the service's storage is full");
  }

  return {
    reserve,
    async receive({ id, terms: { client } }, { body, size }, kind, use) {
      if (size > MAX_ARCHIVE_BYTES) throw new RequestError(413, `the archive is over ${formatSize(MAX_ARCHIVE_BYTES)}`);
      const { reserved = 0, archives } = store.get(id);
      // A task is kept twice, whole and as the worker's part. Work takes the room that was kept for it first.
      const costOf = (bytes: number): number =>
        kind === "task" ? 2 * bytes + reserve : Math.max(bytes - reserved - (archives.work ?? 0), 0);
      if (costOf(size) > 0) checkRoom(client, costOf(size));
      // Only what has arrived counts, so a request that states a length and sends nothing takes nobody's room.
      const claim = { client, bytes: 0 };
      async function* counted(): AsyncGenerator<Uint8Array> {
        let bytes = 0;
        for await (const chunk of body) {
          const more = costOf((bytes += chunk.length)) - claim.bytes;
          if (more > 0) {
            const step = Math.min(Math.max(more, COUNTED_AT_ONCE * total), costOf(size) - claim.bytes);
            checkRoom(client, step);
            claim.bytes += step;
          }
          yield chunk;
        }
      }
      arriving.add(claim);
      let folder: string | undefined;
      try {
        folder = await store.scratch();
        const received = { folder, path: join(folder, "upload.tar"), size };
        await saveStream(counted(), received.path, size);
        return await unpacking(() => use(received));
      } finally {
        arriving.delete(claim);
        if (folder) await rm(folder, { recursive: true, force: true });
      }
    },

    async sweep() {
      const { client } = contracts;
      const now = await chainTime(client);
      for (const id of store.stored()) {
        // A node that is behind knows no such job, which is no reason to delete it.
        const job = await getJob(contracts, id).catch((error: unknown) => {
          if (!(error instanceof UnknownJobError)) throw error;
        });
        if (!job) continue;
        const refunded = job.status === "refunded" && (await client.getBlock({ blockNumber: job.closedBlock }));
        const until = refunded ? Number(refunded.timestamp) + SETTLED_SECONDS : job.terms.deadline + KEPT_SECONDS;
        if (now > until) await store.drop(job);
      }
    },
  };
}
