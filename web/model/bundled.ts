import { parseTabletJson } from "../../src/netlist/file.ts";
import type { BundledName } from "../../src/netlist/known.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import v2 from "../../tablets/agents-v2/tablet.json" with { type: "json" };
import v3 from "../../tablets/agents-v3/tablet.json" with { type: "json" };

/** The bundled tablets, decoded and hashed in the page from the same files that the command reads. */
export const BUNDLED: Readonly<Record<BundledName, Tablet>> = {
  "agents-v3": createTablet(parseTabletJson(v3)),
  "agents-v2": createTablet(parseTabletJson(v2)),
};
