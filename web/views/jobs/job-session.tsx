import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { zeroHash } from "viem";
import { GRADES } from "../../../src/netlist/known.ts";
import { compareFile, type Match } from "../../model/compare.ts";
import type { JobReport, JobSession } from "../../model/job.ts";
import { downloadTrace } from "../download.ts";
import { useTask } from "../hooks.ts";
import { Button, Card, Facts, FileButton, Notice, Problem } from "../parts.tsx";
import { TraceView } from "../trace-view.tsx";
import { ChainStep } from "./chain-step.tsx";

/** What the worker handed in: the session, its grade and the deliverable's hash, and whether a file is one of those. */
export function SessionView({ report, session }: { report: JobReport; session: JobSession }): JSX.Element {
  const { contracts, job, tablet } = report;
  const { inspection, transaction, traceHash, deliverable, grade = job.grade } = session;
  const [compared, setCompared] = useState<Match>();
  const task = useTask();
  const compare = (file: File): void =>
    task.run(async (current) => {
      setCompared(undefined);
      const result = await compareFile(file, session);
      if (current()) setCompared(result);
    });
  const rows: [string, ComponentChildren][] = [
    ["Grade", grade === undefined ? "not on record" : `${grade}: ${GRADES[grade]}`],
    ["Deliverable", deliverable === zeroHash ? "the judge named none" : <code>{deliverable}</code>],
    ["Session hash", <code>{traceHash}</code>],
    ["Transaction", <code>{transaction}</code>],
  ];
  const controls = (
    <>
      <FileButton onFile={compare}>Check a file</FileButton>
      <Button onClick={() => downloadTrace(`job-${job.number}`, tablet, inspection.trace)}>Download trace</Button>
    </>
  );
  return (
    <>
      <Card title="What was handed in" aside={controls}>
        <Facts rows={rows} />
        {compared && <Notice tone={compared.same ? "good" : "bad"}>{compared.text}</Notice>}
        {task.busy ? <progress aria-label="Checking" /> : <Problem text={task.problem} />}
      </Card>
      <TraceView key={traceHash} inspection={inspection}>
        {(at) => <ChainStep key={at} {...{ contracts, inspection, at }} />}
      </TraceView>
    </>
  );
}
