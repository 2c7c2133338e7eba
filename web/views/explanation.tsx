import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { formatCount } from "../../src/format.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Trace } from "../../src/trace/trace.ts";
import { reasonsAt, type Summary } from "../model/explanation.ts";
import { SIGNS } from "./parts.tsx";

/** A tablet's answer, with the rule that gave it. */
export function Answer({ summary: { answer, tone, rule } }: { summary: Summary }): JSX.Element {
  return (
    <span class={`answer ${tone}`}>
      <b>
        {tone !== "info" && <span aria-hidden="true">{SIGNS[tone]} </span>}
        {answer}
      </b>
      {rule && (
        <span>
          {" "}
          by <code>{rule}</code>
        </span>
      )}
    </span>
  );
}

/** Why the tablet answers as it does at a tick, with a way to each earlier tick that caused it. */
export function Reasons(props: {
  tablet: Tablet;
  trace: Trace;
  at: number;
  onSeek: (tick: number) => void;
}): JSX.Element {
  const { tablet, trace, at, onSeek } = props;
  const reasons = useMemo(() => reasonsAt(tablet, trace, at), [tablet, trace, at]);
  return (
    <ul class="reasons">
      {reasons.map(({ text, cause }) => (
        <li>
          {text.split("`").map((part, i) => (i % 2 ? <code>{part}</code> : part))}{" "}
          {cause !== undefined && (
            <button type="button" class="link" onClick={() => onSeek(cause)}>
              See tick {formatCount(cause)}
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}
