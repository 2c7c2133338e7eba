import { FIRST_INPUT } from "../../netlist/records.ts";
import type { Random } from "../random.ts";
import type { Network } from "./network.ts";

/** The next node is drawn from this many of the longest waiting, which keeps a window compact but never the same. */
const FRONT = 8;
/** A node with more readers than this joins unrelated parts, so it is crossed less often. */
const HUB_READERS = 3;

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
