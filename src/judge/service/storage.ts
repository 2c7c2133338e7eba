import { rm } from "node:fs/promises";
import { join } from "node:path";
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
  /** Saves an upload if there is room for `copies` of it, and deletes it and its folder once `use` is over. */
  receive<T>(job: Job, upload: Upload, copies: number, use: (received: Received) => Promise<T>): Promise<T>;
  /** Deletes the archives that nobody can ask for any more. */
  sweep(): Promise<void>;
}

export function openStorage(store: ServiceStore, contracts: Contracts, total: number): Storage {
  const arriving = new Set<{ client: Address; bytes: number }>();
  const used = (client?: Address): number =>
    [...arriving].reduce((sum, it) => sum + (!client || it.client === client ? it.bytes : 0), store.used(client));

  return {
    async receive({ terms: { client } }, { body, size }, copies, use) {
      const claim = { client, bytes: size * copies };
      if (size > MAX_ARCHIVE_BYTES) throw new RequestError(413, `the archive is over ${formatSize(MAX_ARCHIVE_BYTES)}`);
      if (used(client) + claim.bytes > total * CLIENT_SHARE) {
        throw new RequestError(
          507,
          `the service keeps at most ${formatSize(total * CLIENT_SHARE)} for one client's jobs`,
        );
      }
      if (used() + claim.bytes > total) throw new RequestError(507, "the service's storage is full");
      arriving.add(claim);
      let folder: string | undefined;
      try {
        folder = await store.scratch();
        const path = join(folder, "upload.tar");
        await saveStream(body, path, size);
        return await use({ folder, path, size });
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
