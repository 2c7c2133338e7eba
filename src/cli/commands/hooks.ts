import { existsSync } from "node:fs";
import { relative } from "node:path";
import { Argument, type Command, Option } from "commander";
import { connectedClients, diagnose, type Diagnosis } from "../../adapters/doctor.ts";
import {
  answerWithScript,
  applyChange,
  planConnect,
  planDisconnect,
  type SettingsChange,
} from "../../adapters/install.ts";
import { clientsInUse, type InstallOptions } from "../../adapters/installation.ts";
import { type Installable, INSTALLABLE } from "../../adapters/script.ts";
import { isInstalled } from "../../adapters/settings.ts";
import { RefusedError, TabletError } from "../../errors.ts";
import { withJson } from "../options.ts";
import { type OutputOptions, report, table } from "../output.ts";

interface Options extends OutputOptions, InstallOptions {
  dryRun?: boolean;
}

/** The clients that were named, or else the usual ones. */
async function chosen(
  named: Installable[],
  options: Options,
  usual: () => Installable[] | Promise<Installable[]>,
): Promise<Installable[]> {
  if (options.file !== undefined && named.length !== 1) throw new TabletError("--file needs exactly one client");
  return named.length ? [...new Set(named)] : usual();
}

/** Every change is planned before any is made, so that one bad file leaves all of them alone. */
async function carryOut(changes: SettingsChange[], options: Options, next: string[]): Promise<void> {
  if (!options.dryRun) for (const change of changes) await applyChange(change);
  const lines = changes.map(({ client, file, before, after }) => {
    if (before === after) return `${client}: nothing to change in ${file}`;
    if (!options.dryRun) return `${client}: ${isInstalled(client, after) ? "installed in" : "removed from"} ${file}`;
    return after ? `${client}: ${file} would become\n${after}` : `${client}: ${file} would be removed`;
  });
  const results = changes.map(({ client, file, before, after, backup }) => ({
    client,
    file,
    changed: before !== after,
    ...(options.dryRun ? { text: after } : existsSync(backup) && { backup }),
  }));
  const backups = results.flatMap((it) =>
    "backup" in it && next.length ? [`The earlier file is kept as ${it.backup}`] : [],
  );
  report(options, { changes: results }, [
    ...(lines.length ? lines : ["No hooks are installed."]),
    ...backups,
    ...(options.dryRun ? [] : next),
  ]);
}

async function install(named: Installable[], options: Options): Promise<void> {
  const clients = await chosen(named, options, clientsInUse);
  if (!clients.length) throw new TabletError(`no client was found; name one: ${INSTALLABLE.join(", ")}`);
  const plans = await Promise.all(clients.map((client) => planConnect(client, options)));
  const [
    {
      rules,
      changes: [{ shared, file }],
    },
  ] = plans;
  const idle = options.shadow ? "Nothing is recorded" : "Every tool is refused";
  await carryOut(
    plans.flatMap(({ changes }) => changes),
    options,
    [
      rules
        ? `New conversations are governed by ${rules}.`
        : `${idle} until "tablet serve" runs, or "tablet init" has written rules.`,
      ...plans.flatMap(({ notice }) => notice ?? []),
      ...(shared ? [`For your team, commit the rules and ${relative(".", file)}.`] : []),
      `To check the connection, run "tablet hooks doctor".`,
    ],
  );
}

async function doctor(named: Installable[], options: Options): Promise<void> {
  const clients = await chosen(named, options, () => connectedClients(options));
  if (!clients.length) throw new RefusedError(`no hooks are installed here; run "tablet hooks install", or add --user`);
  const diagnoses = await Promise.all(clients.map((client) => diagnose(client, options)));
  const ok = diagnoses.every((it) => it.ok);
  const rows = ({ findings }: Diagnosis): string[][] =>
    findings.map(({ check, result, detail }) => [result, check, detail]);
  report(
    options,
    { ok, clients: diagnoses },
    diagnoses.flatMap((it) => [it.client, ...table(rows(it), "  ")]),
  );
  process.exitCode = ok ? 0 : 1;
}

const dataOption = (): Option =>
  new Option("--data <dir>", "the gateway's folder (default: the project's .tablet)").env("TABLET_DATA");

function subcommand(parent: Command, name: string, summary: string, absent: string): Command {
  return withJson(parent.command(name).description(summary))
    .addArgument(new Argument("[client...]", `by default, ${absent}`).choices(INSTALLABLE))
    .addOption(dataOption())
    .option("--user", "the user's settings, not the project's")
    .option("--file <path>", "this settings file");
}

export function register(command: Command): void {
  subcommand(command, "install", "add the hooks to a client's settings", "each that has a settings folder")
    .option("--shadow", "record without refusing; such sessions can never be paid")
    .option("--dry-run", "show the result and change nothing")
    .action(install);
  subcommand(command, "uninstall", "take the hooks out again", "all")
    .option("--dry-run", "show the result and change nothing")
    .action(async (named: Installable[], options: Options) => {
      const clients = await chosen(named, options, () => connectedClients(options));
      await carryOut((await Promise.all(clients.map((client) => planDisconnect(client, options)))).flat(), options, []);
    });
  subcommand(command, "doctor", "check that a client is really governed", "each that has the hooks").action(doctor);
  command
    .command("answer", { hidden: true })
    .argument("<words...>")
    .option("--data <dir>")
    .action(async (words: string[], { data }: Options) => {
      process.exitCode = await answerWithScript(words, {
        data,
        cwd: words[0] === "claude" ? process.env.CLAUDE_PROJECT_DIR : undefined,
      });
    });
}
