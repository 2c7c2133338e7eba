import { type Command, Option } from "commander";
import { DEFAULT_DATA } from "../files/data.ts";
import { findData } from "../files/project.ts";

export interface DataOptions {
  data: string;
}

/** Adds `--data`. */
export function withData(command: Command): Command {
  return command.addOption(
    new Option("--data <dir>", "the gateway's folder")
      .env("TABLET_DATA")
      .default(findData(), `the project's ${DEFAULT_DATA}`),
  );
}
