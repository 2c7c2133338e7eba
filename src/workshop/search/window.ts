import { FIRST_INPUT } from "../../netlist/records.ts";
import type { Random } from "../random.ts";
import type { Network } from "./network.ts";

/** The next node is drawn from this many of the longest waiting, which keeps a window compact but never the same. */
const FRONT = 8;
/** A node with more readers than this joins unrelated parts, so it is crossed less often. */
const HUB_READERS = 3;
/** In a network of up to this many gates everything is near; in a larger one, this many nodes are. */
const [SMALL_GATES, NEAR_NODES] = [400, 200];

/** Up to `count` connected gates around a random one. */
export function chooseWindow(network: Network, count: number, random: Random): number[] {
  const { a, b, order, size, firstGate, readers } = network;
  const waiting = [order[random.below(size)]];
  const seen = new Set(waiting);
  const window: number[] = [];
  function meet(node: number): void {
    if (node >= FIRST_INPUT && !seen.has(node)) waiting.push(node);
    seen.add(node);
  }
  while (waiting.length > 0 && window.length < count) {
    const [node] = waiting.splice(random.below(Math.min(waiting.length, FRONT)), 1);
    if (node >= firstGate) window.push(node);
    if (random.below(readers[node]) >= HUB_READERS) continue;
    if (node >= firstGate) [a[node], b[node]].forEach(meet);
    for (let i = 0; i < size; i++) if (a[order[i]] === node || b[order[i]] === node) meet(order[i]);
  }
  return window;
}

/**
 * Marks the nodes that are too far from a window to be worth reading.
 * A far signal that looks usable on the sample rows mostly does so by chance.
 */
export function markFar({ a, b, order, size }: Network, window: readonly number[], far: Uint8Array): void {
  const isNear = (node: number): boolean => node >= FIRST_INPUT && !far[node];
  far.fill(Number(size > SMALL_GATES), FIRST_INPUT);
  for (const gate of window) far[gate] = 0;
  for (let near = window.length, before = 0; size > SMALL_GATES && near > before && near < NEAR_NODES;) {
    before = near;
    const ring: number[] = [];
    for (let i = 0; i < size; i++) {
      const gate = order[i];
      if (!far[gate]) ring.push(a[gate], b[gate]);
      else if (isNear(a[gate]) || isNear(b[gate])) ring.push(gate);
    }
    for (const node of ring) {
      if (near === NEAR_NODES) break;
      near += far[node];
      far[node] = 0;
    }
  }
}
