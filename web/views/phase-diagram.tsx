import type { JSX } from "preact";
import { PHASES } from "../model/fields.ts";

const [MODEL, TOOL, SUB, DONE] = [0, 1, 2, 3];
const CENTRES = [
  [170, 82],
  [38, 82],
  [302, 82],
  [170, 182],
];

const loop = (x: number): string => `M${x - 13} 64C${x - 28} 24 ${x + 28} 24 ${x + 14} 61`;

const EDGES: [from: number, to: number, path: string, label: string, x: number, y: number][] = [
  [MODEL, MODEL, loop(170), "call, search, compact", 170, 24],
  [TOOL, TOOL, loop(38), "retry", 38, 24],
  [SUB, SUB, loop(302), "wait", 302, 24],
  [MODEL, TOOL, "M135 74H76", "run", 104, 66],
  [TOOL, MODEL, "M73 90H132", "ok", 104, 106],
  [MODEL, SUB, "M205 74H264", "wait", 236, 66],
  [SUB, MODEL, "M267 90H208", "report", 236, 106],
  [MODEL, DONE, "M170 100V160", "finish or abort", 170, 134],
  [TOOL, DONE, "M38 100C38 160 70 182 131 182", "abort", 40, 176],
  [SUB, DONE, "M302 100C302 160 270 182 209 182", "abort", 300, 176],
];

/** The four phases. The present one is filled, and the move that this tick makes is bold. */
export function PhaseDiagram({ now, next, subsFail }: { now: number; next: number; subsFail: boolean }): JSX.Element {
  const edges = EDGES.filter(([from, to]) => subsFail || from !== SUB || to !== DONE);
  return (
    <svg class="phases" viewBox="0 8 340 196" role="img" aria-label={`Phase ${PHASES[now]}, next ${PHASES[next]}`}>
      {["idle", "taken"].map((kind) => (
        <marker
          key={kind}
          id={kind}
          class={kind}
          refX="6"
          refY="4"
          markerWidth="9"
          markerHeight="8"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0l9 4-9 4z" />
        </marker>
      ))}
      {edges.map(([from, to, path, label, x, y]) => {
        const kind = from === now && to === next ? "taken" : "idle";
        return (
          <g key={path} class={`edge ${kind}`}>
            <path d={path} marker-end={`url(#${kind})`} />
            <text {...{ x, y }}>{label}</text>
          </g>
        );
      })}
      {CENTRES.map(([x, y], phase) => (
        <g key={phase} class={`phase ${phase === now ? "now" : phase === next ? "next" : ""}`}>
          <rect x={x - 34} y={y - 17} width="68" height="34" rx="17" />
          <text x={x} y={y + 4.5}>
            {PHASES[phase]}
          </text>
        </g>
      ))}
    </svg>
  );
}
