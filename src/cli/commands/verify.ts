import { type Command, Option } from "commander";
import { TabletError } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { tabletChooser, verifyTraceFile } from "../../files/traces.ts";
import { type AnchorReader, checkTraceFile, type TraceCheck } from "../../journal/audit.ts";
import type { TabletChooser } from "../../trace/file.ts";
import { describeVerification } from "../../trace/verify.ts";
import { type ContractOptions, TABLET_HELP, type TabletOptions, withContracts, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";

interface Options extends TabletOptions, ContractOptions {
  tablet?: string;
  ignoreHeader?: boolean;
  anchor?: string | true;
  session?: string;
}

/** Exit statuses, worst first: with several files, the worst one decides. */
const STATUS = { unreadable: 2, invalid: 1, incomplete: 3, valid: 0 } as const;

interface Outcome {
  json: { file: string; verdict: keyof typeof STATUS; firstBadTick: number | null; [key: string]: unknown };
  text?: string;
}

/** Loaded on demand: the chain client takes longer to load than a trace takes to replay. */
async function anchorReader(options: Options): Promise<AnchorReader> {
  const [{ allContractsFor, partyAddress }, { readAnchor }] = await Promise.all([
    import("../chain-options.ts"),
    import("../../chain/anchors.ts"),
  ]);
  const all = await allContractsFor(options);
  const sender = partyAddress(all[0].client, "--anchor", typeof options.anchor === "string" ? options.anchor : "0");
  // The oldest release comes first, since a later anchor could have been written to hide an earlier one.
  return async (session) => (await Promise.all(all.map((it) => readAnchor(it, sender, session)))).findLast(Boolean);
}

/** What a valid replay does not say about a gateway's session. */
function remarks({ header, chain }: TraceCheck, anchored: boolean): string[] {
  if (!chain) return [];
  return [
    anchored
      ? "  it matches its anchor"
      : "  its hash chain is whole; --anchor ADDRESS also checks it against its anchor",
    ...(header?.status === "paused" ? ["  it is paused, and lacks only the tick that takes the judge's grade"] : []),
    ...(header?.shadow ? ["  it is a shadow session: nothing was refused, and it can never be paid"] : []),
    ...(header?.status === "violated" || header?.status === "stopped"
      ? [`  the gateway marked it as ${header.status}`]
      : []),
  ];
}

async function outcomeOf(
  file: string,
  choose: TabletChooser,
  options: Options,
  anchor?: AnchorReader,
): Promise<Outcome> {
  const audit: TraceCheck = await (options.ignoreHeader
    ? verifyTraceFile(file, choose)
    : checkTraceFile(file, { choose, anchor, session: options.session }));
  const { firstBadTick, ticks, ending, fault, tablet, chain, flaw, anchored } = audit;
  const replay = {
    ticks,
    tabletHash: tablet.hash,
    ending,
    differences: fault?.differences,
    refusals: audit.refusals?.kept,
  };
  const refusals = audit.refusals?.lines().map((line) => `  ${line}`) ?? [];
  const session = chain && { session: chain.session, head: chain.head, anchored, shadow: !!audit.header?.shadow };
  return {
    json: { file, verdict: audit.verdict, firstBadTick, ...replay, ...session, reason: flaw?.reason },
    text: flaw
      ? `${file}: ${flaw.verdict}: ${flaw.reason}`
      : [
          `${file}: ${describeVerification(tablet, audit)}`,
          ...refusals,
          ...(fault ? [] : remarks(audit, !!anchored)),
        ].join("\n"),
  };
}

export function register(command: Command): void {
  withContracts(withTabletOptions(command))
    .argument("<trace...>", "trace files; - for standard input")
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the one in the trace's header)`)
    .option("--ignore-header", "replay on --tablet whatever the header says, to try a change of rules")
    .addOption(
      new Option(
        "--anchor [address]",
        "check against this address's anchor (default on a development chain: account 0)",
      ).conflicts("ignoreHeader"),
    )
    .option("--session <name>", "the name under which a trace that no gateway wrote was anchored")
    .action(async (files: string[], options: Options) => {
      const named = options.tablet === undefined ? undefined : await loadTablet(options.tablet, options);
      if (options.ignoreHeader && !named) throw new TabletError("--ignore-header needs --tablet");
      const choose: TabletChooser = options.ignoreHeader && named ? () => named : tabletChooser(named);
      const anchor = options.anchor === undefined ? undefined : await anchorReader(options);
      const outcomes: Outcome[] = [];
      for (const file of files) {
        try {
          outcomes.push(await outcomeOf(file, choose, options, anchor));
        } catch (error) {
          if (files.length === 1 || !(error instanceof TabletError)) throw error;
          note(`error: ${error.message}`);
          outcomes.push({ json: { file, verdict: "unreadable", firstBadTick: null, error: error.message } });
        }
      }
      const order = Object.keys(STATUS);
      const worst = outcomes.reduce((a, b) => (order.indexOf(b.json.verdict) < order.indexOf(a.json.verdict) ? b : a));
      report(
        options,
        files.length === 1 ? worst.json : { ...worst.json, traces: outcomes.map(({ json }) => json) },
        outcomes.flatMap(({ text }) => text ?? []),
      );
      process.exitCode = STATUS[worst.json.verdict];
    });
}
