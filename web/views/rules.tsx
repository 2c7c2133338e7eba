import type { JSX } from "preact";
import type { EventPatterns, Patterns } from "../../src/rules/patterns.ts";
import { describeRule, PATTERN_KEYS, type Rules } from "../../src/rules/rules.ts";
import { Card, useFew } from "./parts.tsx";

/** With more patterns than this, the events are folded away so that the rules stay in view. */
const MAX_UNFOLDED = 16;

const countPatterns = (event: Patterns): number => PATTERN_KEYS.reduce((sum, kind) => sum + event[kind].length, 0);

function PatternList({ patterns }: { patterns: Patterns }): JSX.Element {
  return (
    <>
      {PATTERN_KEYS.filter((kind) => patterns[kind].length > 0).map((kind) => (
        <>
          <span class="hint">{kind}</span>
          {patterns[kind].map((pattern) => (
            <code>{pattern}</code>
          ))}
        </>
      ))}
    </>
  );
}

function Event({ name, event }: { name: string; event: EventPatterns }): JSX.Element {
  return (
    <div>
      <dt>
        <code>{name}</code>
      </dt>
      <dd class="set-fields">
        <PatternList patterns={event} />
        {countPatterns(event.except) > 0 && (
          <>
            <span class="hint">except</span>
            <PatternList patterns={event.except} />
          </>
        )}
      </dd>
    </div>
  );
}

/** A tablet's rules, and the events that they speak of. `applied` is the one that decided the tick on screen. */
export function RuleList({ rules, applied }: { rules: Rules; applied: string | undefined }): JSX.Element {
  const [shown, moreRules] = useFew(rules.rules);
  const [events, moreEvents] = useFew(Object.entries(rules.events));
  const patterns = Object.values(rules.events).reduce((sum, event) => sum + countPatterns(event), 0);
  return (
    <Card title="Rules" class="rules">
      <ul>
        {shown.map((rule) => (
          <li key={rule.name} aria-current={rule.name === applied}>
            <code class="name">{rule.name}</code>
            <code>{describeRule(rule)}</code>
            {rule.message && <small>{rule.message}</small>}
          </li>
        ))}
      </ul>
      {moreRules}
      <details open={patterns <= MAX_UNFOLDED}>
        <summary>The calls that the rules speak of</summary>
        <dl class="facts">
          {events.map(([name, event]) => (
            <Event key={name} {...{ name, event }} />
          ))}
        </dl>
        {moreEvents}
      </details>
    </Card>
  );
}
