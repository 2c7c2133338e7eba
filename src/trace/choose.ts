import { TabletError } from "../errors.ts";
import { type BundledName, DEFAULT_TABLET, familyOf, sameBehaviour } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { TraceHeader } from "./file.ts";

/**
 * The tablet that a trace file is read with: the one the user named, provided that the header agrees; otherwise the
 * bundled tablet that the header names or is equivalent to; otherwise the default.
 */
export function chooseTablet(
  header: TraceHeader | undefined,
  named: Tablet | undefined,
  bundled: (name: BundledName) => Tablet,
): Tablet {
  if (!header) return named ?? bundled(DEFAULT_TABLET);
  if (named && !sameBehaviour(header.tablet, named.hash)) {
    throw new TabletError(`the trace was recorded on tablet ${header.tablet}, not on ${named.name} (${named.hash})`);
  }
  const family = familyOf(header.tablet);
  if (named) return named;
  if (family) return bundled(family.bundled);
  throw new TabletError(
    `the trace was recorded on tablet ${header.tablet}, which is not bundled; name it with --tablet`,
  );
}
