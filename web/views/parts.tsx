import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatAmount, type Token } from "../../src/chain/tokens.ts";
import { formatCount } from "../../src/format.ts";
import type { Tone } from "../model/explanation.ts";

/** A titled panel. */
export function Card(props: {
  title: string;
  class?: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  const id = useId();
  return (
    <section class={`card ${props.class ?? ""}`} aria-labelledby={id}>
      <header>
        <h2 id={id}>{props.title}</h2>
        {props.aside && <div class="aside">{props.aside}</div>}
      </header>
      {props.children}
    </section>
  );
}

/** A button that keeps the keyboard's focus while it is `off`, which a disabled one would drop. */
export function Button(props: {
  onClick: () => void;
  off?: boolean;
  primary?: boolean;
  label?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <button
      type="button"
      class={props.primary ? "button primary" : "button"}
      aria-disabled={props.off}
      aria-label={props.label}
      onClick={() => props.off || props.onClick()}
    >
      {props.children}
    </button>
  );
}

/** A button that asks for a file. */
export function FileButton(props: { onFile: (file: File) => void; primary?: boolean; children: string }): JSX.Element {
  return (
    <label class={props.primary ? "button primary" : "button"}>
      {props.children}
      <input
        type="file"
        class="unseen"
        onChange={({ currentTarget }) => {
          if (currentTarget.files?.[0]) props.onFile(currentTarget.files[0]);
          // Otherwise choosing the same file again, after an edit, would do nothing.
          currentTarget.value = "";
        }}
      />
    </label>
  );
}

/** A labelled line of text. */
export function TextField(props: {
  label: string;
  value: string;
  onInput: (value: string) => void;
  onLeave?: () => void;
  placeholder?: string;
}): JSX.Element {
  return (
    <label class="field">
      <span>{props.label}</span>
      <input
        type="text"
        value={props.value}
        placeholder={props.placeholder}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={({ currentTarget }) => props.onInput(currentTarget.value)}
        onBlur={() => props.onLeave?.()}
      />
    </label>
  );
}

/** A form that runs in the page. */
export function Form(props: { onSubmit: () => void; children: ComponentChildren }): JSX.Element {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit();
      }}
    >
      {props.children}
    </form>
  );
}

/** What each colour means, for those who cannot tell it. */
export const SIGNS: Record<Tone, string> = { good: "✓", bad: "✕", warn: "!", info: "i" };

/** A result or a problem. Its sign says what its colour does. */
export function Notice(props: { tone: Tone; alert?: boolean; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${props.tone}`} role={props.alert ? "alert" : "status"}>
      <span class="sign" aria-hidden="true">
        {SIGNS[props.tone]}
      </span>
      <div>{props.children}</div>
    </div>
  );
}

/** An error, if there is one. With `reveal` it scrolls into view, for one whose cause may be far from it. */
export function Problem({ text, reveal }: { text: string | undefined; reveal?: boolean }): JSX.Element | null {
  const place = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => void (reveal && place.current?.scrollIntoView({ block: "center" })), [text]);
  return text === undefined ? null : (
    <Notice tone="bad" alert>
      <span ref={place}>{text}</span>
    </Notice>
  );
}

/** An amount of a token. No line ever breaks inside its number. */
export function Amount({ amount, token }: { amount: bigint; token: Token }): JSX.Element {
  return <span class="amount">{formatAmount(amount, token)}</span>;
}

/** Names with their values. */
export function Facts({ rows }: { rows: readonly (readonly [string, ComponentChildren])[] }): JSX.Element {
  return (
    <dl class="facts">
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

const PAGE = 24;

/** The first few of a list that may hold thousands, and a button for more. */
export function useFew<T>(items: readonly T[]): [T[], JSX.Element | false] {
  const [count, setCount] = useState(PAGE);
  const more = items.length > count && (
    <Button onClick={() => setCount(count + 8 * PAGE)}>Show more ({formatCount(items.length - count)} left)</Button>
  );
  return [items.slice(0, count), more];
}
