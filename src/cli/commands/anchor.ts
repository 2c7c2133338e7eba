import type { Command } from "commander";
import { readAnchor, writeAnchor } from "../../chain/anchors.ts";
import { IncompleteError, RefusedError } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { tabletChooser } from "../../files/traces.ts";
import { plural } from "../../format.ts";
import { auditTraceFile } from "../../journal/audit.ts";
import type { HashChain } from "../../journal/trace-chain.ts";
import { describeVerification } from "../../trace/verify.ts";
import { contractsFor, signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type ContractOptions, TABLET_HELP, type TabletOptions, withContracts, withTabletOptions } from "../options.ts";
import { report } from "../output.ts";

interface Options extends TabletOptions, ContractOptions, SignerOptions {
  tablet?: string;
  session?: string;
  force?: boolean;
}

/** A session is anchored once, so nothing is sent for a trace that is wrong or may still grow. */
async function chainToAnchor(file: string, options: Options): Promise<HashChain> {
  const named = options.tablet === undefined ? undefined : await loadTablet(options.tablet, options);
  const audit = await auditTraceFile(file, { choose: tabletChooser(named), always: true, session: options.session });
  const chain = audit.chain as HashChain;
  const replay = `${file}: ${describeVerification(audit.tablet, audit)}`;
  if (audit.verdict === "invalid") throw new RefusedError(replay);
  if (chain.flaw)
    throw new (chain.flaw.verdict === "invalid" ? RefusedError : IncompleteError)(`${file}: ${chain.flaw.reason}`);
  if (chain.length === 0) throw new IncompleteError(replay);
  if (audit.verdict === "incomplete" && !options.force) {
    throw new IncompleteError(`${replay}. A session is anchored only once; --force anchors it as it stands`);
  }
  return chain;
}

export function register(command: Command): void {
  withSigner(withContracts(withTabletOptions(command)))
    .argument("<trace>", "a trace file; - for standard input")
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the one in the trace's header)`)
    .option("--session <name>", "a name for a trace that no gateway wrote (default: its head)")
    .option("--force", "anchor a session that has not ended")
    .action(async (file: string, options: Options) => {
      const { session, tablet, head, length } = await chainToAnchor(file, options);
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
