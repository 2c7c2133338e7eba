import { type Address, type Hex, keccak256, stringToBytes } from "viem";
import type { Contracts } from "./contracts.ts";
import { explained } from "./errors.ts";
import { anchorsAbi } from "./generated/abi.ts";
import { send, type Sent, type Signer } from "./send.ts";

/** A commitment to a session's log. */
export interface Anchor {
  tablet: Hex;
  head: Hex;
  length: number;
}

/** The key of a session on chain. It is a hash, so the session's name is not published. */
export function sessionKey(session: string): Hex {
  return keccak256(stringToBytes(session));
}

/** Stores an anchor under the signer's address. It can be done once for a session. */
export function writeAnchor({ anchors }: Contracts, signer: Signer, session: string, anchor: Anchor): Promise<Sent> {
  const args = [sessionKey(session), anchor.tablet, anchor.head, BigInt(anchor.length)];
  return send(signer, { address: anchors, abi: anchorsAbi, functionName: "anchor", args });
}

/** What `sender` anchored for a session, and when; undefined if nothing. */
export async function readAnchor(
  { client, anchors }: Contracts,
  sender: Address,
  session: string,
): Promise<(Anchor & { time: number }) | undefined> {
  const args = [sender, sessionKey(session)] as const;
  const { tablet, head, length, time } = await explained(() =>
    client.readContract({ address: anchors, abi: anchorsAbi, functionName: "anchorOf", args }),
  );
  return length === 0n ? undefined : { tablet, head, length: Number(length), time: Number(time) };
}
