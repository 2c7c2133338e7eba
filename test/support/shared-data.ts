import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseTabletFile } from "../../src/netlist/file.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";

/** Other people's circuits and vectors. They stay outside the project, and may be absent. */
const DATA = fileURLToPath(new URL("../../../shared/data/", import.meta.url));

export const HAS_SHARED = existsSync(DATA);
export const sharedPath = (name: string): string => DATA + name;
export const sharedTablet = (name: string): Tablet =>
  createTablet(parseTabletFile(readFileSync(sharedPath(`circuits/${name}.json`))));
