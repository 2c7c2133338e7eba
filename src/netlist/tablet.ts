import { sha256 } from "@noble/hashes/sha2.js";
import { keccak_256 } from "@noble/hashes/sha3.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { quote, TabletError, UNPRINTABLE } from "../errors.ts";
import { type Hex, toHex } from "./bits.ts";
import { type Circuit, flatten, type RefTarget } from "./circuit.ts";
import type { JsonObject } from "./json.ts";
import { familyOf } from "./known.ts";
import { checkLegend, type Legend } from "./legend.ts";
import { applyPinFile, type PinFile } from "./pin-file.ts";
import { defaultPins, parsePinName, PIN_KINDS, type Pins } from "./pins.ts";
import { encodeRecords, type Netlist } from "./records.ts";

/** What a tablet is made from: a file, a processor's answer, or the workshop. */
export interface TabletSource extends Netlist {
  name?: string;
  /** The number of state bits that the source states, to be checked against the bytes. */
  nState?: number;
  pins?: Partial<Pins>;
  /** Any parts of a {@link Legend}. They are checked against the pins. */
  legend?: Partial<Legend>;
  rules?: JsonObject;
  /** Names from another tool, in place of `pins` and `legend`. */
  pinFile?: PinFile;
  refs?: readonly RefTarget[];
}

/** A validated netlist with its pin names, ready to evaluate. */
export interface Tablet extends Circuit, Netlist {
  name: string;
  pins: Pins;
  legend: Legend;
  /** The canonical form of the rule file that it was built from. Read it with `rulesOf`, which checks it. */
  rules?: JsonObject;
  refs: readonly RefTarget[];
  /** What the registry stores: `netlist` with its REF records inlined. */
  flatNetlist: Uint8Array;
  /** The tablet's identity: see {@link tabletHash}. */
  hash: Hex;
  /** Of `netlist` alone, as `sha256sum` prints it. */
  sha256: string;
}

const MAX_NAME_LENGTH = 200;

/** `keccak256(uint32 nIn ‖ uint32 nOut ‖ bytes)`. The counts are part of it because they move the pins. */
export function tabletHash({ nIn, nOut, netlist }: Netlist): Hex {
  const counts = new DataView(new ArrayBuffer(8));
  counts.setUint32(0, nIn);
  counts.setUint32(4, nOut);
  return toHex(keccak_256.create().update(new Uint8Array(counts.buffer)).update(netlist).digest());
}

/** The SHA-256 of a netlist's bytes, as `sha256sum` prints it. */
export function netlistSha256(netlist: Uint8Array): string {
  return bytesToHex(sha256(netlist));
}

function checkName(name: string): string {
  if (name === "" || name.length > MAX_NAME_LENGTH || name.search(UNPRINTABLE) >= 0) {
    throw new TabletError(`the name ${quote(name)} must be 1 to ${MAX_NAME_LENGTH} printable characters`);
  }
  return name;
}

function choosePins(circuit: Circuit, given: Partial<Pins>): Pins {
  const pins = defaultPins(circuit);
  for (const kind of PIN_KINDS) {
    const names = given[kind];
    if (!names) continue;
    if (names.length !== pins[kind].length) {
      throw new TabletError(
        `"${kind}" lists ${names.length} names, but the netlist has ${pins[kind].length} such pins`,
      );
    }
    const seen = new Set<string>();
    for (const name of names) {
      const { bare, not } = parsePinName(checkName(name));
      if (seen.has(bare)) throw new TabletError(`"${kind}" names two pins ${quote(bare)}`);
      if (not && kind !== "state")
        throw new TabletError(`${quote(name)} is marked as inverted, but is not a state bit`);
      seen.add(bare);
    }
    pins[kind] = names;
  }
  return pins;
}

/** Other tools spell and number fields their own way, so only a plain name in another place is a contradiction. */
function knownPins(known: Pins, given: Partial<Pins>): Pins {
  for (const kind of PIN_KINDS) {
    const moved = given[kind]?.find(
      (name, pin) => !name.includes("[") && ![-1, pin].includes(known[kind].indexOf(name)),
    );
    if (moved) throw new TabletError(`these are known bytes, whose pin ${moved} is not where "${kind}" puts it`);
  }
  return known;
}

/**
 * Validates and flattens a netlist. The originals and the bundled tablets get their pin names by hash, and
 * their legend too if they bring none.
 * @example createTablet({ nIn: 2, nOut: 1, netlist: parseHex("0x00000002000003") })
 */
export function createTablet(source: TabletSource): Tablet {
  const { nIn, nOut, netlist, refs = [] } = source;
  const circuit = flatten(source, refs);
  if ((source.nState ?? circuit.nState) !== circuit.nState) {
    throw new TabletError(`it reports ${source.nState} state bits, but its bytes have ${circuit.nState}`);
  }
  const flatNetlist = refs.length ? encodeRecords(circuit.gates) : netlist;
  const hash = tabletHash({ nIn, nOut, netlist: flatNetlist });
  const family = familyOf(hash);
  const label = source.name?.replace(UNPRINTABLE, " ").trim().slice(0, MAX_NAME_LENGTH);
  const knownName = hash === family?.original.hash ? `TapeOut #${family.original.id}` : family?.bundled;
  const [names = {}, legend] = source.pinFile
    ? applyPinFile(source.pinFile, circuit, netlist)
    : [source.pins, source.legend];
  const pins = family ? knownPins(family.pins, names) : choosePins(circuit, names);
  return {
    ...circuit,
    name: knownName ?? (label || `tablet ${hash.slice(0, 10)}`),
    pins,
    legend: checkLegend((family && source.pinFile ? undefined : legend) ?? family?.legend ?? {}, pins),
    ...(source.rules && { rules: source.rules }),
    netlist,
    refs,
    flatNetlist,
    hash,
    sha256: netlistSha256(netlist),
  };
}
