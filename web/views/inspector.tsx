import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { exampleFile } from "../model/examples.ts";
import { inspectFile, type Inspection } from "../model/inspection.ts";
import { type Dossier, type JobQuery, openDossier, refreshDossier } from "../model/job.ts";
import { formatJobLink } from "../model/link.ts";
import type { Simulation } from "../model/simulation.ts";
import { ChainStep } from "./chain-step.tsx";
import { useInterval, useTask } from "./hooks.ts";
import { JobView } from "./job-view.tsx";
import { Button, Card, FileButton, Form, Problem, TextField } from "./parts.tsx";
import { TraceView } from "./trace-view.tsx";

interface Props {
  shown: boolean;
  file: File | undefined;
  query: JobQuery;
  tablet: Tablet;
  tablets: readonly Tablet[];
  picker: JSX.Element;
  rpc: string;
  onFile: (file: File | undefined) => void;
  onQuery: (query: JobQuery) => void;
  onRpc: (rpc: string) => void;
  onSimulate: (simulation: Simulation) => void;
}

const REFRESH_MS = 5_000;

function FileSource({ picker, onFile }: Props): JSX.Element {
  return (
    <Card
      title="A trace file"
      aside={<span class="hint">Its header names its tablet; if it has none, choose below.</span>}
    >
      <div class="dropzone">
        <FileButton onFile={onFile} primary>
          Choose a trace file
        </FileButton>
        <span class="hint">or drop one, or try</span>
        <span class="buttons">
          <Button onClick={() => onFile(exampleFile("honest"))}>An honest one</Button>
          <Button onClick={() => onFile(exampleFile("tampered"))}>A tampered one</Button>
        </span>
      </div>
      {picker}
    </Card>
  );
}

function JobSource({ rpc, query, onRpc, onQuery, onOpen }: Props & { onOpen: () => void }): JSX.Element {
  return (
    <Card title="A job on chain" aside={<span class="hint">The page asks this RPC and no other host.</span>}>
      <Form onSubmit={onOpen}>
        <div class="row">
          <TextField label="RPC" value={rpc} onInput={onRpc} />
          <TextField
            label="Escrow"
            value={query.escrow}
            onInput={(escrow) => onQuery({ ...query, escrow })}
            placeholder="0x…"
          />
        </div>
        <div class="row">
          <TextField label="Job id" value={query.job} onInput={(job) => onQuery({ ...query, job })} placeholder="0x…" />
          <button class="button primary">Open the job</button>
        </div>
      </Form>
    </Card>
  );
}

/** Shows one trace file or one job. It keeps what is open while the simulator is shown. */
export function Inspector(props: Props): JSX.Element | null {
  const { shown, file, query, rpc, tablet, tablets, onFile, onSimulate } = props;
  const [opened, setOpened] = useState<{ inspection?: Inspection; dossier?: Dossier }>({});
  const [place, setPlace] = useState<{ inspection?: Inspection; at: number }>();
  const [progress, setProgress] = useState<number>();
  const result = useRef<HTMLDivElement>(null);
  const [opening, refreshing] = [useTask(), useTask()];
  const { dossier, inspection = dossier?.inspection } = opened;
  const at = place && place.inspection === inspection ? place.at : (inspection?.verification.firstBadTick ?? 0);

  function open(read: (current: () => boolean) => Promise<typeof opened>): void {
    refreshing.run(() => {});
    opening.run(async (current) => {
      setOpened({});
      setProgress(undefined);
      const next = await read(current);
      if (current()) setOpened(next);
    });
  }
  function openJob(): void {
    onFile(undefined);
    open(async () => {
      const read = await openDossier(rpc, query, tablets);
      history.replaceState(null, "", formatJobLink({ escrow: read.contracts.escrow, job: read.job.id }));
      return { dossier: read };
    });
  }
  const refresh = (): void =>
    refreshing.run(async (current) => {
      const next = dossier && (await refreshDossier(dossier));
      // A transaction may be confirmed after the user has opened something else.
      if (current()) setOpened((now) => (now.dossier?.contracts === next?.contracts ? { ...now, dossier: next } : now));
    });

  useLayoutEffect(() => {
    if (!file) return;
    open(async (current) => ({
      inspection: await inspectFile(file, tablet, tablets, (fraction) => {
        if (!current()) throw new Error("something else was opened");
        setProgress(fraction);
      }),
    }));
  }, [file, tablet]);
  useInterval(() => refreshing.busy || refresh(), shown && dossier ? REFRESH_MS : undefined);
  useLayoutEffect(
    () => void result.current?.firstElementChild?.scrollIntoView({ block: "nearest" }),
    [opened.inspection, dossier?.contracts, opening.problem],
  );

  return !shown ? null : (
    <>
      <div class="sources">
        <FileSource {...props} />
        <JobSource {...props} onOpen={openJob} />
      </div>
      <div class="result" ref={result}>
        {opening.busy &&
          (progress ? <progress aria-label="Replaying" value={progress} /> : <progress aria-label="Reading" />)}
        {!opening.busy && <Problem text={opening.problem} />}
        <Problem text={refreshing.problem && `What follows may be out of date: ${refreshing.problem}`} />
        {dossier && <JobView dossier={dossier} onSent={refresh} />}
        {inspection && (
          <TraceView {...{ inspection, at, onSimulate }} onSeek={(to) => setPlace({ inspection, at: to })}>
            {dossier && <ChainStep key={at} contracts={dossier.contracts} {...{ inspection, at }} />}
          </TraceView>
        )}
      </div>
    </>
  );
}
