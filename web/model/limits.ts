import { TabletError } from "../../src/errors.ts";
import { formatCount } from "../../src/format.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { rulesOf } from "../../src/rules/compile.ts";

export const MAX_PAGE_GATES = 50_000;
export const MAX_TABLET_FILE_BYTES = 8 << 20;
export const MAX_TRACE_FILE_BYTES = 256 << 20;
/** Browsers refuse addresses of about twice this length. */
export const MAX_LINK_LENGTH = 1 << 20;

export const MAX_CALL_LENGTH = 4_000;

const MAX_SIMULATED_TICKS = 100_000;
/** The simulator replays a session in one go, so ticks times signals is bounded. */
const MAX_SIMULATED_WORK = 500_000_000;

/** The longest session that the simulator holds for a tablet. */
export function maxTicks({ nIn, gates }: Tablet): number {
  return Math.min(MAX_SIMULATED_TICKS, Math.floor(MAX_SIMULATED_WORK / (nIn + gates.length)));
}

/** Refuses a session that is too long to simulate. */
export function checkTicks(tablet: Tablet, ticks: number): void {
  if (ticks <= maxTicks(tablet)) return;
  throw new TabletError(`the simulator holds at most ${formatCount(maxTicks(tablet))} ticks of this tablet`);
}

/** Refuses a tablet that is too large to draw, or whose rules are not those of its gates. */
export function checkTablet(tablet: Tablet): Tablet {
  if (tablet.gates.length > MAX_PAGE_GATES) {
    throw new TabletError(
      `the tablet has ${formatCount(tablet.gates.length)} gates, and the page takes ${formatCount(MAX_PAGE_GATES)}; ` +
        "use the command line",
    );
  }
  rulesOf(tablet);
  return tablet;
}

/** Refuses a file before any of it is read. */
export function checkSize(file: Blob, most: number): void {
  if (file.size > most) throw new TabletError(`the file is larger than ${most >> 20} MiB; use the command line`);
}
