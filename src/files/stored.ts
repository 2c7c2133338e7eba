import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { withFile } from "./io.ts";
import { checkFormat, type Format, type JsonObject, parseObject } from "../netlist/json.ts";

/** Reads a file of ours, or gives undefined if there is none. */
export async function readStored<T>(
  path: string,
  format: Format,
  migrate = (json: JsonObject): JsonObject => json,
): Promise<T | undefined> {
  if (!existsSync(path)) return undefined;
  return withFile(path, async () => {
    const json = migrate(parseObject(await readFile(path, "utf8")));
    checkFormat(json, format);
    return json as T;
  });
}
