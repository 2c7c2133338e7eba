import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { LOCAL_RPC } from "../../src/chain/connect.ts";
import { DEFAULT_TABLET } from "../../src/netlist/known.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { BUNDLED } from "../model/bundled.ts";
import { formatLink, parseJobLink, parseLink } from "../model/link.ts";
import { samplesOf } from "../model/samples.ts";
import { type Simulation, startSimulation } from "../model/simulation.ts";
import { useTask, useWindowEvent } from "./hooks.ts";
import { Inspector } from "./inspector.tsx";
import { Problem } from "./parts.tsx";
import { Simulator } from "./simulator.tsx";
import { TabletPicker } from "./tablet-picker.tsx";

const VIEWS = ["Simulator", "Inspector"] as const;
/** Browsers limit how often a page may rewrite its address. */
const ADDRESS_DELAY = 400;

const opening = (tablet: Tablet): Simulation => startSimulation(tablet, samplesOf(tablet)[0]);

/** Keeps the link to the session in the address bar, so that a reload loses nothing. */
function keepInAddress(simulation: Simulation): void {
  try {
    history.replaceState(null, "", formatLink(simulation));
  } catch {
    // No link is better than the link to an earlier session.
    history.replaceState(null, "", "#");
  }
}

/** The whole page. Each open tablet keeps its own session. */
export function App(): JSX.Element {
  const [view, setView] = useState<(typeof VIEWS)[number]>("Simulator");
  const [sessions, setSessions] = useState(() => new Map(Object.values(BUNDLED).map((it) => [it.hash, opening(it)])));
  const [hash, setHash] = useState(BUNDLED[DEFAULT_TABLET].hash);
  const [edited, setEdited] = useState(false);
  const [rpc, setRpc] = useState(LOCAL_RPC);
  const [file, setFile] = useState<File>();
  const [query, setQuery] = useState({ escrow: "", job: "" });
  const link = useTask();
  const simulation = sessions.get(hash) as Simulation;
  const tablets = [...sessions.values()].map(({ tablet }) => tablet);

  function show(next: Simulation): void {
    setSessions((all) => new Map(all).set(next.tablet.hash, next));
    setHash(next.tablet.hash);
    setEdited(true);
    if (link.problem) link.run(() => {});
  }
  function simulate(next: Simulation): void {
    show(next);
    setView("Simulator");
  }
  function choose(tablet: Tablet): void {
    const session = sessions.get(tablet.hash);
    show(session ? { ...session, tablet } : opening(tablet));
  }
  function followLink(): void {
    link.run(() => {
      const [linked, job] = [parseLink(location.hash), parseJobLink(location.hash)];
      if (linked) return simulate(linked);
      if (!job) return;
      setQuery(job);
      setView("Inspector");
    });
  }

  useLayoutEffect(followLink, []);
  useWindowEvent("hashchange", followLink);
  useEffect(() => {
    if (!edited || view !== "Simulator") return;
    const timer = setTimeout(() => keepInAddress(simulation), ADDRESS_DELAY);
    return () => clearTimeout(timer);
  }, [simulation, edited, view]);
  useWindowEvent("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  useWindowEvent("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    setFile(event.dataTransfer.files[0]);
    setView("Inspector");
  });

  const { tablet } = simulation;
  const picker = <TabletPicker {...{ tablet, tablets, rpc }} onRpc={setRpc} onChoose={choose} />;
  return (
    <>
      <header class="masthead">
        <h1>
          <svg viewBox="0 0 32 32" aria-hidden="true">
            <path d="M3 6h10a10 10 0 0 1 0 20H3z" />
            <circle cx="27" cy="16" r="3" />
          </svg>
          agent-tablet
        </h1>
        <nav aria-label="View">
          {VIEWS.map((name) => (
            <button key={name} type="button" aria-current={name === view && "page"} onClick={() => setView(name)}>
              {name}
            </button>
          ))}
        </nav>
        <p>The netlist runs in this page. Nothing is uploaded.</p>
      </header>
      <main>
        <Problem text={link.problem} />
        {view === "Simulator" && <Simulator {...{ simulation, picker }} onChange={show} />}
        <Inspector
          shown={view === "Inspector"}
          {...{ file, query, tablet, tablets, picker, rpc }}
          onQuery={setQuery}
          onFile={setFile}
          onRpc={setRpc}
          onSimulate={simulate}
        />
      </main>
    </>
  );
}
