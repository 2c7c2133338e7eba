import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { go, state } from "../browser/store.ts";
import type { Route } from "../model/state.ts";
import { useWindowEvent } from "./hooks.ts";
import { Inspector } from "./inspector.tsx";
import { Jobs } from "./jobs/jobs.tsx";
import { Requests } from "./jobs/requests.tsx";
import { showFile } from "./open-file.ts";
import { Problem } from "./parts.tsx";
import { Simulator } from "./simulator.tsx";

const VIEWS: Record<Route["view"], [title: string, View: () => JSX.Element]> = {
  simulator: ["Simulator", Simulator],
  inspector: ["Inspector", Inspector],
  jobs: ["Jobs", Jobs],
};

/** The whole page. */
export function App(): JSX.Element {
  const { route, problem } = state.value;
  const [title, View] = VIEWS[route.view];
  useEffect(() => void (document.title = `${title} · agent-tablet`), [title]);
  useWindowEvent("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  useWindowEvent("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    showFile(event.dataTransfer.files[0]);
  });
  return (
    <>
      <header class="masthead">
        <h1>
          <svg viewBox="0 0 32 32" aria-hidden="true">
            <path d="M3 6h10a10 10 0 0 1 0 20H3z" />
            <circle cx="27" cy="16" r="3" />
          </svg>
          <span>agent-tablet</span>
        </h1>
        <nav aria-label="View">
          {(Object.keys(VIEWS) as Route["view"][]).map((view) => (
            <button key={view} type="button" aria-current={view === route.view && "page"} onClick={() => go({ view })}>
              {VIEWS[view][0]}
            </button>
          ))}
        </nav>
        <p>Tablets run in this page. Nothing is uploaded.</p>
      </header>
      <main>
        <Problem text={problem} reveal />
        <View />
      </main>
      <Requests />
    </>
  );
}
