import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { serveGateway } from "../../adapters/serve.ts";
import type { Client } from "../../chain/connect.ts";
import type { Signer } from "../../chain/signer.ts";
import { messageOf } from "../../errors.ts";
import { TOKEN_FILE } from "../../files/data.ts";
import { findRules, RULES_FILE } from "../../files/project.ts";
import { loadTablet } from "../../files/tablets.ts";
import { plural } from "../../format.ts";
import { readPolicy } from "../../gateway/policy.ts";
import { parseLocation } from "../../netlist/circuit.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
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
import { stopRequested } from "../stop.ts";

interface Options extends TabletOptions, DataOptions, ContractOptions, SignerOptions {
  port: number;
  tablet?: string;
  auto?: boolean;
  policy?: string;
  spotCheck?: number;
}

const DEFAULT_PORT = 8547;
const DEFAULT_SPOT_CHECK = 20;

async function serve(options: Options): Promise<void> {
  const { data: directory, port, auto } = options;
  const tablet = options.tablet === undefined ? undefined : await loadTablet(options.tablet, options);
  const policy = options.policy === undefined ? undefined : await readPolicy(options.policy);
  const hasKey = !!(options.keystore ?? process.env.TABLET_PRIVATE_KEY) || options.account !== undefined;
  const namesChain =
    hasKey || !!(options.rpc ?? options.escrow ?? options.registry ?? parseLocation(options.tablet ?? ""));
  const sampleOneIn = options.spotCheck ?? (namesChain ? DEFAULT_SPOT_CHECK : 0);
  const signer = (client: Client): Promise<Signer> => signerFor(client, options);
  const chain =
    hasKey || sampleOneIn ? { ...options, spec: options.tablet, signer: hasKey ? signer : undefined } : undefined;
  const token = process.env.TABLET_TOKEN;
  const stopped = stopRequested();
  // The hook that started it has gone, and its pipe with it.
  if (auto) process.stderr.on("error", () => {});

  const gateway = await serveGateway({ directory, tablet, policy, port, token, sampleOneIn, chain, auto, warn: note });
  try {
    // A keystore may ask for its password, which must happen now.
    if (options.keystore) await gateway.witness;
    gateway.witness?.then(
      ({ address }) => note(`Witness: ${address}`),
      (error: unknown) => note(`The witness cannot sign yet: ${messageOf(error)}`),
    );
    const tokenFile = token ? undefined : resolve(directory, TOKEN_FILE);
    const rules = tablet ? undefined : findRules(directory, ".")?.file;
    report(
      options,
      {
        url: gateway.url,
        tablet: gateway.tablet.hash,
        rules,
        data: resolve(directory),
        tokenFile,
        spotCheck: sampleOneIn,
      },
      [
        `Gateway for ${rules ? `${rules} and ` : ""}${gateway.tablet.name} at ${gateway.url}`,
        `Token: ${tokenFile ?? "TABLET_TOKEN"}`,
        `Spot checks: ${sampleOneIn ? `one in ${plural(sampleOneIn, "tick")}` : "off; --rpc or --spot-check turns them on"}`,
      ],
    );
    await Promise.race([stopped, gateway.done]);
  } finally {
    await gateway.close();
  }
  // A node that never answers would otherwise keep the process alive through all its retries.
  process.exit();
}

export function register(command: Command): void {
  withSigner(withContracts(withData(withTabletOptions(command))))
    .option("--port <port>", "on 127.0.0.1; 0 for any free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .option(
      "--tablet <tablet>",
      `${TABLET_HELP} (default: the project's ${RULES_FILE} for agents, or ${DEFAULT_TABLET})`,
    )
    .addOption(new Option("--auto").hideHelp())
    .option("--policy <file>", "the judge and budget of connected agents")
    .option(
      "--spot-check <n>",
      `compare one tick in n with the chain; 0 for none (default: ${DEFAULT_SPOT_CHECK} if a chain or key is named)`,
      wholeNumber(0, 2 ** 31),
    )
    .action(serve);
}
