import type { ComponentChildren, JSX } from "preact";

/** What a view is for, in a heading and a few plain sentences. */
export function Welcome({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="welcome">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}
