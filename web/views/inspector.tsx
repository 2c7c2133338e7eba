import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { exampleFile } from "../model/examples.ts";
import { inspectFile, type Inspection } from "../model/inspection.ts";
import type { Simulation } from "../model/simulation.ts";
import { useTask } from "./hooks.ts";
import { Button, Card, FileButton, Problem } from "./parts.tsx";
import { TraceView } from "./trace-view.tsx";

interface Props {
  shown: boolean;
  file: File | undefined;
  tablet: Tablet;
  tablets: readonly Tablet[];
  picker: JSX.Element;
  rpc: string;
  onFile: (file: File | undefined) => void;
  onRpc: (rpc: string) => void;
  onSimulate: (simulation: Simulation) => void;
}

/** Opens a trace file or a job. It keeps what is open while the simulator is shown. */
export function Inspector(props: Props): JSX.Element | null {
  const { shown, file, tablet, tablets, picker, onFile, onSimulate } = props;
  const [inspection, setInspection] = useState<Inspection>();
  const [at, setAt] = useState(0);
  const [progress, setProgress] = useState(0);
  const reading = useTask();

  function show(next: Inspection | undefined): void {
    setInspection(next);
    setAt(next?.verification.firstBadTick ?? 0);
  }
  useLayoutEffect(() => {
    reading.run(async (current) => {
      if (!file) return;
      show(undefined);
      const read = await inspectFile(file, tablet, tablets, (fraction) => {
        if (!current()) throw new Error("another file was opened");
        setProgress(fraction);
      });
      if (current()) show(read);
    });
  }, [file, tablet]);

  return !shown ? null : (
    <>
      <div class="sources">
        <Card title="A trace file">
          <div class="dropzone">
            <FileButton onFile={onFile} primary>
              Choose a trace file
            </FileButton>
            <span class="hint">or drop one anywhere, or try</span>
            <Button onClick={() => onFile(exampleFile("honest"))}>An honest one</Button>
            <Button onClick={() => onFile(exampleFile("tampered"))}>A tampered one</Button>
          </div>
          {picker}
          <p class="hint">A file's header names its tablet. This one reads a file that has no header.</p>
        </Card>
      </div>
      {reading.busy && file && <progress aria-label={`Replaying ${file.name}`} value={progress} />}
      <Problem text={reading.problem} />
      {inspection && <TraceView {...{ inspection, at, onSimulate }} onSeek={setAt} />}
    </>
  );
}
