import { existsSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { quote, TabletError } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import { type CircuitLocation, MissingRefError, parseLocation } from "../netlist/circuit.ts";
import { formatTabletFile, parseTabletFile, type PinCounts } from "../netlist/file.ts";
import { BUNDLED_NAMES, type BundledName } from "../netlist/known.ts";
import { parsePinFile } from "../netlist/pin-file.ts";
import { createTablet, type Tablet, type TabletSource } from "../netlist/tablet.ts";
import { openTablet } from "../rules/open.ts";
import { readFileWith, readJsonWith, writeFileWhole } from "./io.ts";

/** How to read a tablet. */
export interface LoadOptions extends Pick<PinCounts, "nIn" | "nOut"> {
  /** The path of another tool's pin file. Default: `NAME.pins.json` beside a file that is not JSON. */
  pinFile?: string;
  /** The node for `ADDRESS:ID` and for REF targets that a file lacks. Defaults to the local chain. */
  rpc?: string;
}

const bundled = new Map<BundledName, Tablet>();

/** A file in a bundled tablet's folder. */
export function bundledFile(name: BundledName, file: string): URL {
  return new URL(`../../tablets/${name}/${file}`, import.meta.url);
}

/** A tablet that ships with the package. */
export function bundledTablet(name: BundledName): Tablet {
  const tablet = bundled.get(name) ?? createTablet(parseTabletFile(readFileSync(bundledFile(name, "tablet.json"))));
  bundled.set(name, tablet);
  return tablet;
}

async function withChainRefs(source: TabletSource, rpc: string | undefined): Promise<Tablet> {
  try {
    return createTablet(source);
  } catch (error) {
    if (!(error instanceof MissingRefError) || rpc === undefined) throw error;
    const [{ connect }, { resolveRefs }] = await chainModules();
    return resolveRefs(await connect(rpc), source);
  }
}

/** Loaded on demand: the chain client takes longer to load than most commands take to run. */
function chainModules(): Promise<[typeof import("../chain/connect.ts"), typeof import("../chain/processor.ts")]> {
  return Promise.all([import("../chain/connect.ts"), import("../chain/processor.ts")]);
}

/**
 * Loads a bundled tablet by name, a tablet file, a rule file, or `ADDRESS:ID` from any TAP-02 processor.
 * @example await loadTablet("agents-v3")
 */
export async function loadTablet(spec: string, options: LoadOptions = {}): Promise<Tablet> {
  const name = BUNDLED_NAMES.find((candidate) => candidate === spec.toLowerCase());
  const location = parseLocation(spec);
  const pinPath = options.pinFile ?? (name || location ? undefined : pinFileBeside(spec));
  const pinFile = pinPath === undefined ? undefined : await readJsonWith(pinPath, parsePinFile);
  if (!name && !location) {
    if (spec !== "-" && !existsSync(spec)) {
      throw new TabletError(
        `${quote(spec)} is not a file, a bundled tablet (${BUNDLED_NAMES.join(", ")}) or ADDRESS:ID`,
      );
    }
    return readFileWith(spec, async (bytes) =>
      withChainRefs(await openTablet(bytes, { ...options, pinFile }), options.rpc),
    );
  }
  const tablet = name ? bundledTablet(name) : await readFromChain(location as CircuitLocation, options.rpc);
  if ((options.nIn ?? tablet.nIn) !== tablet.nIn || (options.nOut ?? tablet.nOut) !== tablet.nOut) {
    throw new TabletError(`${tablet.name} has ${tablet.nIn} inputs and ${tablet.nOut} outputs, not the counts given`);
  }
  return pinFile ? createTablet({ ...tablet, pinFile }) : tablet;
}

/** JSON and rule files name their own pins. */
function pinFileBeside(path: string): string | undefined {
  const extension = extname(path);
  const beside = `${path.slice(0, path.length - extension.length)}.pins.json`;
  return !/^\.(json|ya?ml)$/i.test(extension) && existsSync(beside) ? beside : undefined;
}

async function readFromChain(location: CircuitLocation, rpc: string | undefined): Promise<Tablet> {
  const [{ connect }, { readTablet }] = await chainModules();
  return readTablet(await connect(rpc), location);
}

/** Writes a tablet in the form that the file's extension names: `.hex`, raw `.bin` or `.tap`, otherwise JSON. */
export function saveTablet(path: string, tablet: Tablet): Promise<void> {
  const extension = extname(path).toLowerCase();
  if (extension === ".bin" || extension === ".tap") return writeFileWhole(path, tablet.netlist);
  return writeFileWhole(path, extension === ".hex" ? `${toHex(tablet.netlist)}\n` : formatTabletFile(tablet));
}
