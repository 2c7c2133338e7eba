import type { Command } from "commander";
import { connect } from "../../chain/connect.ts";
import { keepingRecords } from "../../chain/send.ts";
import { hasDescription } from "../../chain/description.ts";
import { deployTablet } from "../../files/deployments.ts";
import { loadTablet } from "../../files/tablets.ts";
import { formatCount, plural } from "../../format.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type ContractOptions, TABLET_HELP, type TabletOptions, withContracts, withTabletOptions } from "../options.ts";
import { note, report, table } from "../output.ts";

export function register(command: Command): void {
  withSigner(withContracts(withTabletOptions(command)))
    .argument("[tablet]", TABLET_HELP, DEFAULT_TABLET)
    .action(async (spec: string, options: TabletOptions & ContractOptions & SignerOptions) => {
      const tablet = await loadTablet(spec, options);
      const signer = await signerFor(await connect(options.rpc), options);
      const { contracts, launch, replacedStale, id, hash, transactions, readBack } = await keepingRecords(signer, () =>
        deployTablet(signer, tablet, options),
      );
      if (replacedStale)
        note("note: the deployment record was stale, as after a restart of the chain, and is replaced");

      const { registry, escrow, anchors } = contracts;
      const gas = transactions.reduce((sum, sent) => sum + sent.gas, 0);
      const [bytes, sha256] = [readBack.netlist.length, readBack.sha256];
      const stored = transactions.length
        ? `Stored and compiled ${tablet.name} in ${plural(transactions.length, "transaction")}, for ${formatCount(gas)} gas.`
        : `${tablet.name} was already stored.`;
      report(
        options,
        { registry, escrow, anchors, id: Number(id), bytes, sha256, hash, gas, tabletHash: tablet.hash },
        [
          ...(launch
            ? [`Deployed the contracts on chain ${signer.client.chain.id}, for ${formatCount(launch.gas)} gas.`]
            : []),
          stored,
          `Read ${plural(bytes, "byte")} back${tablet.refs.length ? ", with REF records inlined" : ""}: they are the same.`,
          ...(hasDescription(readBack) ? [`Its ${readBack.rules ? "rules" : "pin names"} are published with it.`] : []),
          ...table(
            [
              ["tablet", `${registry}:${id}`],
              ["escrow", escrow],
              ["sha256", sha256],
              ...(hash ? [["transaction", hash]] : []),
            ],
            "  ",
          ),
        ],
      );
    });
}
