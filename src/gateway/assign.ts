import type { EventScope } from "../govern/conversation.ts";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TabletError, within } from "../errors.ts";
import { JOB_FILE } from "../files/data.ts";
import { findRules, RULES_FILE } from "../files/project.ts";
import type { Journal } from "../journal/journal.ts";
import { hash32, parseRequest } from "../journal/records.ts";
import { parseTabletFile } from "../netlist/file.ts";
import { checkFormat, parseObject } from "../netlist/json.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { compileRules } from "../rules/compile.ts";
import { parseRules } from "../rules/parse.ts";

export const WORKSPACE_JOB_FORMAT = { format: "agent-tablet/workspace-job", version: 1 };

/** The job that a data folder's workspace was fetched for, if any. */
export function jobOf(directory: string): string | undefined {
  const path = join(directory, JOB_FILE);
  if (!existsSync(path)) return undefined;
  return within(path, () => {
    const json = parseObject(readFileSync(path, "utf8"));
    checkFormat(json, WORKSPACE_JOB_FORMAT);
    return parseRequest(hash32, json.job);
  });
}

/** Which tablet new conversations get: the journal's own; the project's rules if it has any; or its rules and no other. */
export type TabletChoice = "fixed" | "rules first" | "rules only";

/** Gives the tablet for a workspace. Rule files are read each time, so an edit needs no restart. */
export function assigner({ options }: Journal, choice: TabletChoice): EventScope["assign"] {
  let last: { bytes: Buffer; tablet: Tablet } | undefined;
  return (workspace) => {
    const found = findRules(options.directory, workspace);
    if (!found && choice === "rules only") throw new TabletError(`there is no ${RULES_FILE} for ${workspace}`);
    if (!found || choice === "fixed") return { tablet: options.tablet, root: found?.root };
    const bytes = readFileSync(found.file);
    const read = (): Tablet =>
      found.file.endsWith(RULES_FILE) ? compileRules(parseRules(bytes)) : createTablet(parseTabletFile(bytes));
    if (!last?.bytes.equals(bytes)) last = { bytes, tablet: within(found.file, read) };
    return { tablet: last.tablet, root: found.root };
  };
}
