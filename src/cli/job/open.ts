import type { Command } from "commander";
import { jobWarnings } from "../../chain/advice.ts";
import { chainTime } from "../../chain/connect.ts";
import type { Contracts } from "../../chain/contracts.ts";
import { DEFAULT_DURATION, type JobOffer, openJob } from "../../chain/funding.ts";
import { getJob } from "../../chain/jobs.ts";
import { type JobPins, NO_PIN } from "../../chain/terms.ts";
import { formatAmount, NATIVE, parseAmount, readToken, type Token } from "../../chain/tokens.ts";
import { parseAddress } from "../../chain/values.ts";
import { quote, TabletError, within } from "../../errors.ts";
import { hasDescription } from "../../chain/description.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { hashFile } from "../../files/io.ts";
import { loadTablet } from "../../files/tablets.ts";
import { formatDuration, formatTime } from "../../format.ts";
import { parseLocation } from "../../netlist/circuit.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { contractsFor, partyAddress } from "../chain-options.ts";
import { duration, TABLET_HELP, type TabletOptions, withPinCounts } from "../options.ts";
import { note, report } from "../output.ts";
import { asSigner, type JobOptions, sendingCommand, transactionLine } from "./context.ts";

interface Options extends JobOptions, TabletOptions {
  tablet: string;
  worker: string;
  judge: string;
  amount: string;
  partial?: string;
  fee?: string;
  token?: string;
  witness?: string;
  deadline?: number;
  window?: number;
  bond?: string;
  brief?: string;
  pins?: string;
}

function parsePins(tablet: Tablet, text: string): JobPins {
  const pins = text.split(",").map((item) => {
    const pin = /^\s*\d+\s*$/.test(item) ? Number(item) : tablet.pins.outputs.indexOf(item.trim());
    if (pin < 0 || pin >= tablet.nOut) throw new TabletError(`--pins: ${tablet.name} has no output ${quote(item)}`);
    return pin;
  });
  if (pins.length < 3 || pins.length > 4) throw new TabletError("--pins takes finish, abort, and one or two pay pins");
  const [finishPin, abortPin, payHighPin, payLowPin = NO_PIN] = pins;
  return { finishPin, abortPin, payHighPin, payLowPin };
}

async function offerOf(contracts: Contracts, token: Token, options: Options): Promise<JobOffer> {
  const { client } = contracts;
  const loaded = await loadTablet(options.tablet, options);
  const tablet =
    parseLocation(options.tablet) && !hasDescription(loaded)
      ? await fetchNamedTablet(contracts, loaded.hash, options)
      : loaded;
  const amount = (flag: "amount" | "partial" | "bond" | "fee"): bigint | undefined => {
    const text = options[flag];
    return text === undefined ? undefined : within(`--${flag}`, () => parseAmount(text, token));
  };
  return {
    tablet,
    token: token.address,
    worker: partyAddress(client, "--worker", options.worker),
    judge: partyAddress(client, "--judge", options.judge),
    witness: options.witness === undefined ? undefined : partyAddress(client, "--witness", options.witness),
    amount: amount("amount") as bigint,
    partialAmount: amount("partial"),
    fee: amount("fee"),
    bond: amount("bond"),
    duration: options.deadline,
    window: options.window,
    brief: options.brief === undefined ? undefined : await hashFile(options.brief),
    pins: options.pins === undefined ? undefined : parsePins(tablet, options.pins),
  };
}

async function open(options: Options): Promise<void> {
  const contracts = await contractsFor(options);
  const token = await readToken(
    contracts.client,
    within("--token", () => parseAddress(options.token ?? NATIVE)),
  );
  const offer = await offerOf(contracts, token, options);
  await asSigner(contracts, options, async (signer) => {
    const now = await chainTime(contracts.client);
    const { id, terms, fee, ...sent } = await openJob(contracts, signer, offer);
    // The money has moved, so nothing after this may fail: the client would try again, and pay twice.
    const job = await getJob(contracts, id, sent.receipt.blockNumber).catch(() => undefined);
    const { amount, partialAmount, deadline, window, bond } = terms;
    report(options, { job: id, number: job?.number, hash: sent.hash, gas: sent.gas }, [
      `Opened job${job ? ` ${job.number}` : ""}: ${id}`,
      `It pays ${formatAmount(amount, token)} in full or ${formatAmount(partialAmount, token)} in part, until ${formatTime(deadline)}.`,
      ...(fee > 0n ? [`The judge earns ${formatAmount(fee, token)} more, at any grade.`] : []),
      window
        ? `It takes claims with a bond of ${formatAmount(bond, token)}. A bad one must be challenged within ${formatDuration(window)}: run "tablet watch --escrow ${contracts.escrow} --client ${terms.client}".`
        : "It is paid by proof only, so nobody has to watch it.",
      transactionLine(sent),
    ]);
    for (const warning of jobWarnings({ terms, status: "open" }, offer.tablet, now)) note(`warning: ${warning}`);
  });
}

export function registerOpen(parent: Command): void {
  withPinCounts(sendingCommand(parent, "open", "open and fund a job, as its client"))
    .option("--tablet <tablet>", TABLET_HELP, DEFAULT_TABLET)
    .requiredOption("--worker <address>", "who does the work; on a development chain, an account number will do")
    .requiredOption("--judge <address>", "who grades it")
    .requiredOption("--amount <tokens>", "full pay, in whole tokens")
    .option("--partial <tokens>", "partial pay (default: half the amount)")
    .option("--fee <tokens>", "for the judge, on top of the amount and the same at every grade")
    .option("--token <address>", "an ERC-20 token (default: the native coin)")
    .option("--witness <address>", "the gateway that must co-sign the verdict")
    .option(
      "--deadline <duration>",
      `time to submit a session (default: ${formatDuration(DEFAULT_DURATION)})`,
      duration,
    )
    .option("--window <duration>", "allow claims, which can be challenged for this long: 2h to 7d", duration)
    .option("--bond <tokens>", "what a claim puts at stake")
    .option("--brief <file>", "the task's description; only its hash is published")
    .option("--pins <list>", "outputs by index or name: finish,abort,pay or finish,abort,pay-high,pay-low")
    .action(open);
}
