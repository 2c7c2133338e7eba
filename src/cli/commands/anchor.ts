import type { Command } from "commander";
import { readAnchor, writeAnchor } from "../../chain/anchors.ts";
import { RefusedError } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { tabletChooser } from "../../files/traces.ts";
import { plural } from "../../format.ts";
import { chainToAnchor } from "../../journal/audit.ts";
import { contractsFor, signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type ContractOptions, TABLET_HELP, type TabletOptions, withContracts, withTabletOptions } from "../options.ts";
import { report } from "../output.ts";

interface Options extends TabletOptions, ContractOptions, SignerOptions {
  tablet?: string;
  session?: string;
  force?: boolean;
}

export function register(command: Command): void {
  withSigner(withContracts(withTabletOptions(command)))
    .argument("<trace>", "a trace file; - for standard input")
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the one in the trace's header)`)
    .option("--session <name>", "a name for a trace that no gateway wrote (default: its head)")
    .option("--force", "anchor a session that has not ended")
    .action(async (file: string, options: Options) => {
      const named = options.tablet === undefined ? undefined : await loadTablet(options.tablet, options);
      const { session, tablet, head, length } = await chainToAnchor(file, { ...options, choose: tabletChooser(named) });
      const contracts = await contractsFor(options);
      const signer = await signerFor(contracts.client, options);
      const earlier = await readAnchor(contracts, signer.address, session);
      if (earlier && (earlier.head !== head || earlier.length !== length || earlier.tablet !== tablet)) {
        throw new RefusedError(
          `${signer.address} has anchored another log for this session, of ${plural(earlier.length, "tick")}`,
        );
      }
      const sent = earlier ? undefined : await writeAnchor(contracts, signer, session, { tablet, head, length });
      const name = options.session === undefined ? "" : ` --session ${session}`;
      report(
        options,
        { hash: sent?.hash ?? null, gas: sent?.gas, sender: signer.address, session, tablet, head, length },
        [
          sent
            ? `Anchored ${plural(length, "tick")} in transaction ${sent.hash}`
            : "Already anchored; nothing was sent.",
          `Anyone can check it: tablet verify ${file} --anchor ${signer.address}${name}`,
        ],
      );
    });
}
