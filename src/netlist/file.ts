import { quote, TabletError, within } from "../errors.ts";
import { parseHex, toHex } from "./bits.ts";
import type { RefTarget } from "./circuit.ts";
import { checkFormat, type Format, isObject, type JsonObject, parseObject, textOf } from "./json.ts";
import { FAMILIES } from "./known.ts";
import { isEmptyLegend } from "./legend.ts";
import { pinCountOf, type PinFile } from "./pin-file.ts";
import type { Netlist } from "./records.ts";
import { netlistSha256, type Tablet, tabletHash, type TabletSource } from "./tablet.ts";
import { decodeText } from "./text.ts";

export const TABLET_FORMAT: Format = { format: "agent-tablet/tablet", version: 1 };
/** A file with rules has a version of its own, so that a release that cannot apply them refuses it. */
const WITH_RULES: Format = { ...TABLET_FORMAT, version: 2 };

/** Pin counts for a file that has none of its own. */
export interface PinCounts {
  nIn?: number;
  nOut?: number;
  /** Names the pins, and counts them if nothing else does. */
  pinFile?: PinFile;
}

/** A file holds a netlist's bytes, and no {@link PinCounts} were given for it. */
export class PinCountsError extends TabletError {
  override name = "PinCountsError";
}

const NETLIST_KEYS = ["netlist", "nl_hex", "netlistHex", "tapeout_netlist_hex"];
/** Raw netlists open with an opcode; no text does. */
const LAST_OPCODE = 2;
const TAPNET_MAGIC = "TAPNET";
/** The magic, the version, a reserved byte and the two counts. */
const TAPNET_HEADER_BYTES = 16;

/** The one value that several sources agree on. */
function agree<T>(what: string, values: (T | undefined)[]): T | undefined {
  const distinct = [...new Set(values.filter((value) => value !== undefined))];
  if (distinct.length > 1) {
    throw new TabletError(`${what} is given as both ${distinct.map((value) => quote(String(value))).join(" and ")}`);
  }
  return distinct[0];
}

function wholeNumber(json: JsonObject, key: string): bigint | undefined {
  const value = json[key] ?? undefined;
  if (value === undefined) return undefined;
  if (Number.isSafeInteger(value) || (typeof value === "string" && /^\d{1,20}$/.test(value.trim()))) {
    return BigInt(value as number | string);
  }
  throw new TabletError(`"${key}" must be a whole number`);
}

function count(json: JsonObject, key: string): number | undefined {
  const value = wholeNumber(json, key);
  return value === undefined ? undefined : Number(value);
}

function nameList(json: JsonObject, key: string): string[] | undefined {
  const value = json[key];
  if (!Array.isArray(value)) return undefined;
  if (value.every((name) => typeof name === "string")) return value;
  throw new TabletError(`"${key}" must be a list of pin names`);
}

function netlistBytes(json: JsonObject): Uint8Array {
  const spellings = NETLIST_KEYS.filter((key) => typeof json[key] === "string");
  const all = spellings.map((key) => within(`"${key}"`, () => parseHex(json[key] as string)));
  if (all.length === 0) throw new TabletError(`no netlist: expected hex under one of ${NETLIST_KEYS.join(", ")}`);
  if (all.length > 1) agree("the netlist", all.map(toHex));
  return all[0];
}

function withCounts(netlist: Uint8Array, { nIn, nOut, pinFile }: PinCounts): Netlist {
  if (nIn !== undefined && nOut !== undefined) return { nIn, nOut, netlist };
  for (const { pins, original, bundledHash } of FAMILIES) {
    const known = { nIn: pins.inputs.length, nOut: pins.outputs.length, netlist };
    if (netlistSha256(netlist) === original.sha256 || tabletHash(known) === bundledHash) {
      return { nIn: nIn ?? known.nIn, nOut: nOut ?? known.nOut, netlist };
    }
  }
  if (pinFile)
    return { nIn: nIn ?? pinCountOf(pinFile, "inputs"), nOut: nOut ?? pinCountOf(pinFile, "outputs"), netlist };
  throw new PinCountsError("the file does not say how many pins the netlist has");
}

function jsonNetlist(json: JsonObject, given: PinCounts): Netlist {
  const pinCount = (keys: [string, string], list: string, flag?: number): number | undefined =>
    agree(`the number of ${list}`, [...keys.map((key) => count(json, key)), nameList(json, list)?.length, flag]);
  return withCounts(netlistBytes(json), {
    nIn: pinCount(["nIn", "n_inputs"], "inputs", given.nIn),
    nOut: pinCount(["nOut", "n_outputs"], "outputs", given.nOut),
    pinFile: given.pinFile,
  });
}

/** Bytes on their own: a `tapnet/1` file, or else bare records. */
function binaryNetlist(bytes: Uint8Array, given: PinCounts): Netlist {
  if (!isTapnet(bytes)) return withCounts(bytes, given);
  if (bytes.length < TAPNET_HEADER_BYTES) {
    throw new TabletError(
      `the tapnet file is truncated: its header has ${bytes.length} of ${TAPNET_HEADER_BYTES} bytes`,
    );
  }
  const header = new DataView(bytes.buffer, bytes.byteOffset);
  const [version, reserved] = [header.getUint8(6), header.getUint8(7)];
  if (version !== 1) throw new TabletError(`this release reads tapnet/1, but found tapnet/${version}`);
  if (reserved !== 0) throw new TabletError(`the reserved byte of the tapnet header is ${reserved}, not 0`);
  return {
    nIn: agree("the number of inputs", [header.getUint32(8), given.nIn]) as number,
    nOut: agree("the number of outputs", [header.getUint32(12), given.nOut]) as number,
    netlist: bytes.subarray(TAPNET_HEADER_BYTES),
  };
}

function isTapnet(bytes: Uint8Array): boolean {
  return String.fromCharCode(...bytes.subarray(0, TAPNET_MAGIC.length)) === TAPNET_MAGIC;
}

/** Whether a tablet file is bytes rather than text. */
export function isBinaryTablet(bytes: Uint8Array): boolean {
  return bytes[0] <= LAST_OPCODE || isTapnet(bytes);
}

function refTarget(json: unknown): RefTarget {
  const id = isObject(json) ? wholeNumber(json, "id") : undefined;
  if (!isObject(json) || typeof json.cpu !== "string" || id === undefined) {
    throw new TabletError("expected {cpu, id, nIn, nOut, netlist}");
  }
  const cpu = parseHex(json.cpu);
  if (cpu.length !== 20) throw new TabletError(`"cpu" ${quote(json.cpu)} is not an address`);
  return { cpu: toHex(cpu), id, ...jsonNetlist(json, {}) };
}

/** Checks the format of a file of ours, and gives its rules if it has any. */
function formatAndRules(json: JsonObject): JsonObject | undefined {
  const ours = typeof json.format === "string" && json.format.startsWith("agent-tablet/");
  const withRules = textOf(json.version) === String(WITH_RULES.version);
  if (ours) checkFormat(json, Number(textOf(json.version)) > TABLET_FORMAT.version ? WITH_RULES : TABLET_FORMAT);
  // Other tools' files may use the key for something else.
  if (isObject(json.rules) && (ours || json.rules.format !== undefined)) return json.rules;
  if (ours && withRules) throw new TabletError(`a tablet file of version ${WITH_RULES.version} must have its "rules"`);
  return undefined;
}

/** Reads a tablet's JSON, in our form or any of the ecosystem's. */
export function parseTabletJson(json: JsonObject, counts: PinCounts = {}): TabletSource {
  const rules = formatAndRules(json);
  const refs = json.refs ?? [];
  if (!Array.isArray(refs)) throw new TabletError(`"refs" must be a list`);
  return {
    ...jsonNetlist(json, counts),
    nState: count(json, "nState"),
    name: typeof json.name === "string" ? json.name : undefined,
    pins: { inputs: nameList(json, "inputs"), outputs: nameList(json, "outputs"), state: nameList(json, "state") },
    legend: json.legend as TabletSource["legend"],
    rules,
    pinFile: counts.pinFile,
    refs: refs.map((ref, i) => within(`refs[${i}]`, () => refTarget(ref))),
  };
}

/**
 * Reads a tablet file: JSON, `tapnet/1`, hex text or raw bytes, told apart by content.
 * @example createTablet(parseTabletFile(await readFile("rules.hex"), { nIn: 16, nOut: 17 }))
 */
export function parseTabletFile(bytes: Uint8Array, counts: PinCounts = {}): TabletSource {
  const { pinFile } = counts;
  if (isBinaryTablet(bytes)) return { ...binaryNetlist(bytes, counts), pinFile };
  const text = decodeText(bytes).trim();
  if (text === "") throw new TabletError("the file is empty");
  if (!/^[{[0-9a-f]/i.test(text)) throw new TabletError(`expected JSON, hex or raw bytes, found ${quote(text)}`);
  if (/^[{[]/.test(text)) return parseTabletJson(parseObject(text), counts);
  return { ...binaryNetlist(parseHex(text), counts), pinFile };
}

/** The text of a tablet's JSON file. */
export function formatTabletFile({ name, nIn, nOut, nState, pins, legend, rules, netlist, refs }: Tablet): string {
  const targets = refs.map((ref) => ({ ...ref, id: String(ref.id), netlist: toHex(ref.netlist) }));
  const meanings = isEmptyLegend(legend) ? {} : { legend };
  const format = rules ? WITH_RULES : TABLET_FORMAT;
  const json = { ...format, name, rules, nIn, nOut, nState, ...pins, ...meanings, netlist: toHex(netlist) };
  return `${JSON.stringify(targets.length ? { ...json, refs: targets } : json, null, 2)}\n`;
}
