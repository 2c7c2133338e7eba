import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { formatCount, plural } from "../../src/format.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Trace } from "../../src/trace/trace.ts";
import { timelineOf } from "../model/timeline.ts";

interface Props {
  tablet: Tablet;
  trace: Trace;
  at: number;
  firstBadTick: number | null;
  onSeek: (tick: number) => void;
}

/** With more slots than this, a gap between marks would be narrower than a pixel. */
const MAX_SEPARATE_SLOTS = 100;

/** The whole session at a glance, as the trace tells it. It is a slider over the ticks. */
export function Timeline({ tablet, trace, at, firstBadTick, onSeek }: Props): JSX.Element {
  const { slots, rows, omitted } = useMemo(() => timelineOf(tablet, trace), [tablet, trace]);
  const marks = useMemo(() => {
    const gap = slots > MAX_SEPARATE_SLOTS ? 0 : 0.04;
    return rows.map(({ kind, marks: set }, row) => (
      <path
        class={kind}
        d={set.map((on, slot) => (on ? `M${slot + gap} ${row + 0.15}h${1 - 2 * gap}v.7h${2 * gap - 1}z` : "")).join("")}
      />
    ));
  }, [rows]);
  const span = (tick: number): Record<string, string> => ({
    left: `${(100 * tick) / trace.ticks}%`,
    width: `${100 / trace.ticks}%`,
  });
  function point(event: PointerEvent): void {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    if (event.buttons === 1) onSeek(((event.clientX - left) / width) * trace.ticks);
  }
  function jump(event: KeyboardEvent): void {
    const page = Math.ceil(trace.ticks / 20);
    const to = { Home: 0, End: trace.ticks - 1, PageUp: at + page, PageDown: at - page }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    onSeek(to);
  }
  return (
    <div class="timeline">
      <ul aria-hidden="true">
        {rows.map(({ name, kind }) => (
          <li class={kind}>{name}</li>
        ))}
      </ul>
      <div
        class="track"
        role="slider"
        tabIndex={0}
        aria-label="Tick"
        aria-valuemin={0}
        aria-valuemax={trace.ticks - 1}
        aria-valuenow={at}
        onPointerDown={point}
        onPointerMove={point}
        onKeyDown={jump}
      >
        <svg viewBox={`0 0 ${slots} ${Math.max(1, rows.length)}`} preserveAspectRatio="none">
          {marks}
        </svg>
        {firstBadTick !== null && (
          <div class={firstBadTick > trace.ticks / 2 ? "bad late" : "bad"} style={span(firstBadTick)}>
            <span>✕ first bad tick, {formatCount(firstBadTick)}</span>
          </div>
        )}
        <div class="cursor" style={span(at)} />
      </div>
      <p class="axis hint">
        <span>0</span>
        {omitted > 0 && <span>{plural(omitted, "more output")} not shown</span>}
        <span>{formatCount(trace.ticks - 1)}</span>
      </p>
    </div>
  );
}
