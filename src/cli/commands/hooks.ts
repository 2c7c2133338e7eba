import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Argument, type Command } from "commander";
import { applyChange, type Change, planInstall, planUninstall, readIfPresent } from "../../adapters/install.ts";
import {
  INSTALLABLE,
  type Installable,
  type Installation,
  isInstalled,
  settingsFile,
  settingsFolder,
} from "../../adapters/installation.ts";
import { RefusedError, TabletError, within } from "../../errors.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { withJson } from "../options.ts";
import { type OutputOptions, report, table } from "../output.ts";

interface Options extends OutputOptions, DataOptions {
  user?: boolean;
  file?: string;
  shadow?: boolean;
  dryRun?: boolean;
}

function targets(clients: readonly Installable[], { user = false, file, data, shadow }: Options): Installation[] {
  if (file !== undefined && clients.length !== 1) throw new TabletError("--file needs exactly one client");
  return [...new Set(clients)].map((client) => ({
    client,
    file: file === undefined ? settingsFile(client, user) : resolve(file),
    data: resolve(data),
    shadow,
  }));
}

/** The clients that were named, or else those that have our hooks. */
async function installed(clients: Installable[], options: Options): Promise<Installation[]> {
  if (clients.length) return targets(clients, options);
  const found: Installation[] = [];
  for (const target of targets(INSTALLABLE, options)) {
    const text = await readIfPresent(target.file);
    if (within(target.file, () => isInstalled(target.client, text))) found.push(target);
  }
  return found;
}

/** Every change is planned before any is made, so that one bad file leaves all of them alone. */
async function carryOut(plans: Promise<Change>[], options: Options, done: string, next: string[]): Promise<void> {
  const changes = await Promise.all(plans);
  if (!options.dryRun) for (const change of changes) await applyChange(change);
  const lines = changes.map(({ client, file, before, after }) => {
    if (before === after) return `${client}: nothing to change in ${file}`;
    if (!options.dryRun) return `${client}: ${done} ${file}`;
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

function subcommand(parent: Command, name: string, summary: string, absent: string): Command {
  return withData(withJson(parent.command(name).description(summary)))
    .addArgument(new Argument("[client...]", `by default, ${absent}`).choices(INSTALLABLE))
    .option("--user", "the user's settings, not the project's")
    .option("--file <path>", "this settings file");
}

export function register(command: Command): void {
  subcommand(command, "install", "add the hooks to a client's settings", "each that has a settings folder")
    .option("--shadow", "record without refusing; such sessions can never be paid")
    .option("--dry-run", "show the result and change nothing")
    .action(async (named: Installable[], options: Options) => {
      const used = (client: Installable): boolean =>
        [false, true].some((user) => existsSync(settingsFolder(client, user)));
      const clients = named.length ? named : INSTALLABLE.filter(used);
      if (!clients.length) throw new TabletError(`no client was found; name one: ${INSTALLABLE.join(", ")}`);
      await carryOut(
        targets(clients, options).map(planInstall),
        options,
        "installed in",
        [options.shadow ? "Nothing is recorded" : "Every tool is refused"].map(
          (what) => `${what} until "tablet serve" runs. Start it, then run "tablet hooks doctor".`,
        ),
      );
    });

  subcommand(command, "uninstall", "take the hooks out again", "all")
    .option("--dry-run", "show the result and change nothing")
    .action(async (clients: Installable[], options: Options) => {
      await carryOut((await installed(clients, options)).map(planUninstall), options, "removed from", []);
    });

  subcommand(command, "doctor", "check that a client is really governed", "each that has the hooks").action(
    async (clients: Installable[], options: Options) => {
      const found = await installed(clients, options);
      if (!found.length)
        throw new RefusedError(`no hooks are installed here; run "tablet hooks install", or add --user`);
      const { diagnose } = await import("../../adapters/doctor.ts");
      const diagnoses = await Promise.all(found.map(diagnose));
      const ok = diagnoses.every((it) => it.ok);
      const lines = diagnoses.flatMap(({ client, findings }) => [
        client,
        ...table(
          findings.map(({ check, result, detail }) => [result, check, detail]),
          "  ",
        ),
      ]);
      report(options, { ok, clients: diagnoses }, lines);
      process.exitCode = ok ? 0 : 1;
    },
  );
}
