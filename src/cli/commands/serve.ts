import { resolve } from "node:path";
import type { Command } from "commander";
import { createGovernor } from "../../gateway/governor.ts";
import { readPolicy } from "../../gateway/policy.ts";
import { adapterRoutes } from "../../adapters/routes.ts";
import { loadTablet } from "../../files/tablets.ts";
import { plural } from "../../format.ts";
import { TOKEN_FILE } from "../../gateway/call.ts";
import { openJournal } from "../../journal/journal.ts";
import { serveJournal } from "../../gateway/server.ts";
import { parseLocation } from "../../netlist/circuit.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { type SignerOptions, withSigner } from "../chain-options.ts";
import { type DataOptions, withData } from "../data-options.ts";
import {
  type ContractOptions,
  TABLET_HELP,
  type TabletOptions,
  wholeNumber,
  withContracts,
  withTabletOptions,
} from "../options.ts";
import { note, report } from "../output.ts";
import { attachChain } from "../serve-chain.ts";
import { stopRequested } from "../stop.ts";

interface Options extends TabletOptions, DataOptions, ContractOptions, SignerOptions {
  port: number;
  tablet: string;
  policy?: string;
  spotCheck?: number;
}

const DEFAULT_PORT = 8547;
const DEFAULT_SPOT_CHECK = 20;

async function serve(options: Options): Promise<void> {
  const { data: directory, port } = options;
  const tablet = await loadTablet(options.tablet, options);
  const policy = options.policy === undefined ? undefined : await readPolicy(options.policy);
  const hasKey = !!(options.keystore ?? process.env.TABLET_PRIVATE_KEY) || options.account !== undefined;
  const namesChain = hasKey || !!(options.rpc ?? options.escrow ?? options.registry ?? parseLocation(options.tablet));
  const sampleOneIn = options.spotCheck ?? (namesChain ? DEFAULT_SPOT_CHECK : 0);
  const stopped = stopRequested();

  const journal = openJournal({ directory, tablet, sampleOneIn });
  const governor = createGovernor(journal, policy);
  const chain = hasKey || sampleOneIn ? await attachChain(journal, { ...options, hasKey }) : undefined;
  try {
    const token = process.env.TABLET_TOKEN;
    const routes = adapterRoutes(governor);
    const server = await serveJournal(journal, { port, token, routes, witness: chain?.witness, warn: note });
    const tokenFile = token ? undefined : resolve(directory, TOKEN_FILE);
    report(
      options,
      { url: server.url, tablet: tablet.hash, data: resolve(directory), tokenFile, spotCheck: sampleOneIn },
      [
        `Gateway for ${tablet.name} at ${server.url}`,
        `Token: ${tokenFile ?? "TABLET_TOKEN"}`,
        `Spot checks: ${sampleOneIn ? `one in ${plural(sampleOneIn, "tick")}` : "off; --rpc or --spot-check turns them on"}`,
      ],
    );
    await stopped;
    await server.close();
  } finally {
    chain?.close();
    await governor.close();
    journal.close();
  }
  // A node that never answers would otherwise keep the process alive through all its retries.
  process.exit();
}

export function register(command: Command): void {
  withSigner(withContracts(withData(withTabletOptions(command))))
    .option("--port <port>", "on 127.0.0.1; 0 for any free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .option("--tablet <tablet>", TABLET_HELP, DEFAULT_TABLET)
    .option("--policy <file>", "the judge and budget of connected agents")
    .option(
      "--spot-check <n>",
      `compare one tick in n with the chain; 0 for none (default: ${DEFAULT_SPOT_CHECK} if a chain or key is named)`,
      wholeNumber(0, 2 ** 31),
    )
    .action(serve);
}
