import type { Command } from "commander";
import { createGovernor } from "../../adapters/governor.ts";
import { readPolicy } from "../../adapters/policy.ts";
import { adapterRoutes } from "../../adapters/routes.ts";
import { loadTablet } from "../../files/tablets.ts";
import { openJournal } from "../../gateway/journal.ts";
import { serveJournal } from "../../gateway/server.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { TABLET_HELP, type TabletOptions, wholeNumber, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";

interface Options extends TabletOptions, DataOptions {
  port: number;
  tablet: string;
  policy?: string;
}

export function register(command: Command): void {
  withData(withTabletOptions(command))
    .option("--port <port>", "on 127.0.0.1; 0 for any free one", wholeNumber(0, 65_535), 8547)
    .option("--tablet <tablet>", TABLET_HELP, DEFAULT_TABLET)
    .option("--policy <file>", "the judge and budget of connected agents")
    .action(async (options: Options) => {
      const tablet = await loadTablet(options.tablet, options);
      const policy = options.policy === undefined ? undefined : await readPolicy(options.policy);
      const journal = openJournal({ directory: options.data, tablet });
      const governor = createGovernor(journal, policy);
      const routes = adapterRoutes(governor);
      const server = await serveJournal(journal, {
        port: options.port,
        token: process.env.TABLET_TOKEN,
        routes,
        warn: note,
      });
      report(options, { url: server.url }, `Gateway for ${tablet.name} at ${server.url}`);
      await new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
      await governor.close();
      await server.close();
      journal.close();
    });
}
