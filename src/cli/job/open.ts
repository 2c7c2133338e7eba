import { join } from "node:path";
import { type Command, Option } from "commander";
import type { Address } from "viem";
import { jobWarnings } from "../../chain/advice.ts";
import { chainTime } from "../../chain/connect.ts";
import type { Contracts } from "../../chain/contracts.ts";
import { DEFAULT_DURATION, type JobOffer, openJob } from "../../chain/funding.ts";
import { getJob } from "../../chain/jobs.ts";
import { isUrl } from "../../chain/link.ts";
import type { Signer } from "../../chain/send.ts";
import { type JobPins, NO_PIN } from "../../chain/terms.ts";
import { formatAmount, NATIVE, parseAmount, readToken, type Token } from "../../chain/tokens.ts";
import { parseAddress } from "../../chain/values.ts";
import { quote, TabletError, UNPRINTABLE, within } from "../../errors.ts";
import { hasDescription } from "../../chain/description.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { hashFile } from "../../files/io.ts";
import { loadTablet } from "../../files/tablets.ts";
import { formatDuration, formatTime } from "../../format.ts";
import type { OpenedJob } from "../../hiring/client.ts";
import type { Manifest } from "../../judge/manifest.ts";
import { parseLocation } from "../../netlist/circuit.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { contractsFor, partyAddress, signerFor } from "../chain-options.ts";
import { duration, TABLET_HELP, type TabletOptions, withPinCounts } from "../options.ts";
import { note, report, table } from "../output.ts";
import { asSigner, type JobOptions, sendingCommand, transactionLine } from "./context.ts";

interface Options extends JobOptions, TabletOptions {
  tablet?: string;
  task?: string;
  out?: string;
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
  dryRun?: boolean;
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

async function tabletOf(contracts: Contracts, spec: string, options: Options): Promise<Tablet> {
  const loaded = await loadTablet(spec, options);
  return parseLocation(spec) && !hasDescription(loaded) ? fetchNamedTablet(contracts, loaded.hash, options) : loaded;
}

/** Reads the task, and lists who will see each of its files before any is sent. */
async function manifestOf(contracts: Contracts, path: string, options: Options): Promise<Manifest> {
  const { prepareTask } = await import("../../hiring/client.ts");
  const manifest = await prepareTask(path, {
    tablet: options.tablet === undefined ? undefined : await tabletOf(contracts, options.tablet, options),
    rpc: options.rpc,
    salted: isUrl(options.judge) || options.out !== undefined,
    secrets: [options.keystore, options.passwordFile].flatMap((it) => it ?? []),
  });
  const seenBy = { worker: "worker and judge", judge: "judge only", withheld: "not sent" };
  const rows = Object.entries(namesOf(manifest)).flatMap(([audience, names]) =>
    names.map((name) => [seenBy[audience as keyof typeof seenBy], name.replace(UNPRINTABLE, "?")]),
  );
  (options.json ? note : console.log)(["Who sees the task's files:", ...table(rows, "  ")].join("\n"));
  return manifest;
}

const namesOf = ({ files }: Manifest): Record<string, string[]> =>
  Object.fromEntries((["worker", "judge", "withheld"] as const).map((it) => [it, files[it].map(({ name }) => name)]));

async function offerOf(
  { client }: Contracts,
  token: Token,
  tablet: Tablet,
  options: Options,
): Promise<Omit<JobOffer, "judge">> {
  const amount = (flag: "amount" | "partial" | "bond" | "fee"): bigint | undefined => {
    const text = options[flag];
    return text === undefined ? undefined : within(`--${flag}`, () => parseAmount(text, token));
  };
  return {
    tablet,
    token: token.address,
    worker: partyAddress(client, "--worker", options.worker),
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
  const { task, out } = options;
  if (!task && (isUrl(options.judge) || out || options.dryRun))
    throw new TabletError("a judge's URL, --out and --dry-run need --task");
  const contracts = await contractsFor(options);
  const token = await readToken(
    contracts.client,
    within("--token", () => parseAddress(options.token ?? NATIVE)),
  );
  const manifest = task === undefined ? undefined : await manifestOf(contracts, task, options);
  const files = manifest && namesOf(manifest);
  if (options.dryRun) return report(options, { files }, "Nothing was sent.");
  const tablet = manifest?.tablet ?? (await tabletOf(contracts, options.tablet ?? DEFAULT_TABLET, options));
  const offer = await offerOf(contracts, token, tablet, options);
  const judge = isUrl(options.judge) ? options.judge : partyAddress(contracts.client, "--judge", options.judge);
  async function openAs(signer: Signer): Promise<OpenedJob> {
    if (!manifest)
      return openJob(contracts, signer, { ...offer, judge: judge as Address }).then((it) => ({ ...it, sent: it }));
    const key =
      options.from && isUrl(judge) ? await signerFor(contracts.client, { ...options, from: undefined }) : signer;
    return (await import("../../hiring/client.ts")).openTaskJob(contracts, signer, {
      ...offer,
      manifest,
      judge,
      key,
      out,
    });
  }
  await asSigner(contracts, options, async (signer) => {
    const now = await chainTime(contracts.client);
    const { id, terms, fee, sent, link } = await openAs(signer);
    // The money has moved, so nothing after this may fail: the client would try again, and pay twice.
    const job = await getJob(contracts, id, sent?.receipt.blockNumber).catch(() => undefined);
    const { amount, partialAmount, deadline, window, bond } = terms;
    report(options, { job: id, link, number: job?.number, hash: sent?.hash, gas: sent?.gas, files }, [
      `Opened job${job ? ` ${job.number}` : ""}: ${id}`,
      `It pays ${formatAmount(amount, token)} in full or ${formatAmount(partialAmount, token)} in part, until ${formatTime(deadline)}.`,
      ...(fee > 0n ? [`The judge earns ${formatAmount(fee, token)} more, at any grade.`] : []),
      window
        ? `It takes claims with a bond of ${formatAmount(bond, token)}. A bad one must be challenged within ${formatDuration(window)}: run "tablet watch --escrow ${contracts.escrow} --client ${terms.client}".`
        : "It is paid by proof only, so nobody has to watch it.",
      ...(sent ? [transactionLine(sent)] : []),
      ...(out ? [`Give ${join(out, "worker")} to the worker, and ${join(out, "judge")} to the judge.`] : []),
      ...(link ? ["Give the worker this link:", link] : []),
    ]);
    for (const warning of jobWarnings({ terms, status: "open" }, offer.tablet, now)) note(`warning: ${warning}`);
  });
}

export function registerOpen(parent: Command): void {
  withPinCounts(sendingCommand(parent, "open", "open and fund a job, as its client"))
    .addOption(new Option("--task <dir>", "the task's folder, which the job's brief binds").conflicts("brief"))
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the task's, or ${DEFAULT_TABLET})`)
    .requiredOption("--worker <address>", "who does the work; on a development chain, an account number will do")
    .requiredOption("--judge <url or address>", "who grades it: a judge's service, or an address")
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
    .option("--out <dir>", "write the worker's and the judge's copies of the task, to carry by hand")
    .option("--dry-run", "only list who would see each of the task's files")
    .action(open);
}
