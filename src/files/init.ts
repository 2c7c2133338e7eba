import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { TabletError } from "../errors.ts";
import { STARTER_RULES } from "../rules/starter.ts";
import { withFile } from "./io.ts";

/** Writes the starter rules to `rules.yaml` in a folder, and gives the file's path. It never overwrites. */
export async function initRules(folder: string): Promise<string> {
  const path = resolve(folder, "rules.yaml");
  await withFile(path, () =>
    writeFile(path, STARTER_RULES, { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
      throw error.code === "EEXIST" ? new TabletError("the file already exists, and was left as it is") : error;
    }),
  );
  return path;
}
