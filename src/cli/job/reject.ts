import { type Command, Option } from "commander";
import type { Hex } from "viem";
import { rejectJob } from "../../chain/rejection.ts";
import { paymentFailed } from "../../chain/submit.ts";
import { within } from "../../errors.ts";
import { recordRejection, signRejectionOnce } from "../../judge/reject.ts";
import { parseHex, toHex } from "../../netlist/bits.ts";
import { locateJob } from "../chain-options.ts";
import { report, toJson } from "../output.ts";
import { asSigner, describeClosing, JOB_HELP, type JobOptions, reportChange, sendingCommand } from "./context.ts";

interface Options extends JobOptions {
  signOnly?: boolean;
  typedData?: boolean;
  signature?: Hex;
}

async function reject(id: string, options: Options): Promise<void> {
  const context = await locateJob(options, id);
  const { contracts, job } = context;
  if (options.typedData) return console.log(toJson(await recordRejection(contracts, job)));
  await asSigner(contracts, options, async (signer) => {
    const signature = options.signature ?? (await signRejectionOnce(contracts, signer, job));
    if (options.signOnly) {
      return report(options, { job: job.id, signature }, [
        "Signed the rejection. Until the deadline, anyone can submit it:",
        `  tablet job reject ${job.id} --escrow ${contracts.escrow} --signature ${signature}`,
      ]);
    }
    const sent = await rejectJob(contracts, signer, job, signature);
    const direct = { share: "client", to: job.terms.client, failed: paymentFailed(contracts, sent) } as const;
    await reportChange(
      context,
      options,
      sent,
      (closed, token) => ["Rejected.", ...describeClosing(closed, token, direct)],
      { rejected: true },
    );
  });
}

export function registerReject(parent: Command): void {
  sendingCommand(parent, "reject", "close an open job with no pay and send the client its money, as the judge")
    .argument("<job>", JOB_HELP)
    .addOption(
      new Option("--sign-only", "send nothing; print the signature for anyone to submit").conflicts("signature"),
    )
    .option("--typed-data", "sign nothing; print the EIP-712 data for a smart wallet to sign")
    .option("--signature <hex>", "submit the judge's signature, as anyone", (text) =>
      within("--signature", () => toHex(parseHex(text))),
    )
    .action(reject);
}
