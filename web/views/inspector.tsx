import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { state } from "../browser/store.ts";
import { exampleFile } from "../model/examples.ts";
import { inspectFile, type Inspection } from "../model/inspection.ts";
import { currentSession, openTablets } from "../model/state.ts";
import { useTask } from "./hooks.ts";
import { showFile } from "./open-file.ts";
import { Button, FileButton, Problem } from "./parts.tsx";
import { TabletPicker } from "./tablet-picker.tsx";
import { TraceView } from "./trace-view.tsx";
import { Welcome } from "./welcome.tsx";

/** Reads and replays a file, again whenever another tablet is chosen. */
function Replay({ file }: { file: File }): JSX.Element {
  const { tablet } = currentSession(state.value);
  const [inspection, setInspection] = useState<Inspection>();
  const [progress, setProgress] = useState(0);
  const result = useRef<HTMLDivElement>(null);
  const { run, busy, problem } = useTask();
  useLayoutEffect(() => {
    setInspection(undefined);
    run(async (current) => {
      const read = await inspectFile(file, [tablet, ...openTablets(state.peek())], (fraction) => {
        if (!current()) throw new Error("something else was opened");
        setProgress(fraction);
      });
      if (current()) setInspection(read);
    });
  }, [file, tablet]);
  useLayoutEffect(() => void result.current?.firstElementChild?.scrollIntoView({ block: "nearest" }), [busy]);
  return (
    <div class="result" ref={result}>
      {busy ? <progress aria-label="Replaying" value={progress} /> : <Problem text={problem} />}
      {inspection && <TraceView inspection={inspection} />}
    </div>
  );
}

/** Replays a trace file, and shows the first tick that breaks the rules. */
export function Inspector(): JSX.Element {
  const { trace } = state.value;
  return (
    <>
      <Welcome title="Check that a session kept its rules">
        A <b>trace</b> is a file with every tick of an agent's session. The page replays it on its tablet, and shows the
        first tick that breaks a rule.
      </Welcome>
      <div class="dropzone">
        <FileButton onFile={showFile} primary>
          Choose a trace file
        </FileButton>
        <span class="hint">or drop one, or try</span>
        <span class="buttons">
          <Button onClick={() => showFile(exampleFile("honest"))}>An honest one</Button>
          <Button onClick={() => showFile(exampleFile("tampered"))}>A tampered one</Button>
        </span>
      </div>
      {trace && trace.tablet === undefined && (
        <div class="setup">
          <TabletPicker />
          <p class="hint">
            This trace does not name its tablet, so it is read on this one, or else on the first that fits.
          </p>
        </div>
      )}
      {trace && <Replay file={trace.file} />}
    </>
  );
}
