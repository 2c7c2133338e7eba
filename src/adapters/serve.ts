import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Signer } from "../chain/signer.ts";
import { RequestError } from "../errors.ts";
import { PID_FILE } from "../files/data.ts";
import { bundledTablet } from "../files/tablets.ts";
import { callGateway, findGateway } from "../gateway/call.ts";
import type { GatewayChain } from "../gateway/chain.ts";
import { createGovernor } from "../gateway/governor.ts";
import type { Route } from "../gateway/http.ts";
import type { AgentPolicy } from "../gateway/policy.ts";
import { serveJournal, type Server, type ServerOptions } from "../gateway/server.ts";
import { checkGoverns } from "../govern/clients.ts";
import { LOCKED } from "../journal/database.ts";
import { type Journal, type JournalOptions, openJournal } from "../journal/journal.ts";
import { DEFAULT_TABLET } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { adapterRoutes } from "./routes.ts";
import { writeHookScript } from "./script.ts";

/** How to run a gateway. */
export interface GatewayOptions extends Pick<ServerOptions, "port" | "token" | "warn"> {
  directory: string;
  /** Without one, each conversation gets its project's rules, and any other session the default tablet. */
  tablet?: Tablet;
  policy?: AgentPolicy;
  /** Compares one tick in this many with the chain. */
  sampleOneIn?: number;
  chain?: GatewayChain;
  /** A hook has started it. It ends when it is idle, when its folder goes, or when a person starts another. */
  auto?: boolean;
}

export interface Gateway extends Server {
  tablet: Tablet;
  /** The witness, once its key has been read. */
  witness?: Promise<Signer>;
  /** Settles when a gateway that a hook started should be closed. */
  done: Promise<void>;
}

const IDLE_MS = 30 * 60_000;

/** Opens the journal, taking it over from a gateway that a hook started. */
async function takeJournal(options: JournalOptions, auto?: boolean): Promise<Journal> {
  for (let [tries, asked] = [0, false]; ; await sleep(50)) {
    try {
      return openJournal(options);
    } catch (error) {
      const quit = (): Promise<string> => callGateway(findGateway(options.directory), "/quit", "{}");
      asked ||=
        !auto &&
        (error as RequestError).status === LOCKED &&
        !!(await Promise.resolve()
          .then(quit)
          .catch(() => ""));
      if (!asked || ++tries > 200) throw error;
    }
  }
}

/**
 * What `tablet serve` does: the journal, its routes, those of every adapter, spot checks and the witness.
 * @example const gateway = await serveGateway({ directory: ".tablet" });
 */
export async function serveGateway(options: GatewayOptions): Promise<Gateway> {
  const { directory, policy, sampleOneIn, auto, warn = () => {} } = options;
  const tablet = options.tablet ?? bundledTablet(DEFAULT_TABLET);
  if (policy) checkGoverns(tablet);
  const journal = await takeJournal({ directory, tablet, sampleOneIn }, auto);
  const governor = createGovernor(journal, policy, options.tablet ? "fixed" : auto ? "rules only" : "rules first");
  const chain = options.chain && (await import("../gateway/chain.ts")).attachChain(journal, options.chain, warn);
  chain?.ready?.catch(() => {});

  let [finish, active] = [(): void => {}, Date.now()];
  const done = new Promise<void>((resolve) => (finish = resolve));
  const routes = adapterRoutes(governor, directory);
  const quit: Route = {
    method: "POST",
    path: "/quit",
    summary: "Make way for another gateway",
    reply: z.object({}),
    handle: () => (setImmediate(finish), {}),
  };
  const watch = setInterval(() => {
    if (auto && (Date.now() - active > IDLE_MS || !existsSync(join(directory, PID_FILE)))) finish();
  }, 2_000).unref();
  const release = async (): Promise<void> => {
    clearInterval(watch);
    chain?.close();
    await governor.close();
    journal.close();
  };
  try {
    await writeHookScript(directory);
    const onRequest = (): void => void (active = Date.now());
    const server = await serveJournal(journal, {
      ...options,
      routes: auto ? [...routes, quit] : routes,
      witness: chain?.witness,
      anyTablet: auto,
      onRequest,
    });
    return { ...server, tablet, witness: chain?.ready, done, close: () => server.close().finally(release) };
  } catch (error) {
    await release();
    throw error;
  }
}
