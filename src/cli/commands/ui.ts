import { type Command, Option } from "commander";
import { writeFileWhole } from "../../files/io.ts";
import { DEFAULT_UI_PORT, readPage, servePage } from "../../ui/page.ts";
import { wholeNumber, withJson } from "../options.ts";
import { type OutputOptions, report } from "../output.ts";

interface Options extends OutputOptions {
  out?: string;
  port?: number;
}

export function register(command: Command): void {
  withJson(command)
    .addOption(new Option("--out <file>", "write the page as one HTML file that works offline").conflicts("port"))
    .option("--port <port>", `on 127.0.0.1 (default: ${DEFAULT_UI_PORT}, or any free one)`, wholeNumber(0, 65_535))
    .action(async (options: Options) => {
      if (options.out === undefined) {
        const { url } = await servePage(options.port);
        return report(options, { url }, `The page is at ${url} (Ctrl-C stops it)`);
      }
      const page = await readPage();
      await writeFileWhole(options.out, page);
      report(options, { file: options.out, bytes: page.length }, `Wrote ${options.out}; open it in any browser`);
    });
}
