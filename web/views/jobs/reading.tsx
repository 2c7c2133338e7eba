import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { keepReading, type Reading } from "../../browser/reading.ts";
import { select } from "../../browser/store.ts";
import { sentence } from "../../model/explanation.ts";
import { Notice, Problem } from "../parts.tsx";

/** Changes whenever a request succeeds or fails. Even a refusal is news: often somebody else got there first. */
const outcomes = select(({ requests }) => requests.map(({ status }) => status).join());

/** Keeps reading from the chain for as long as the view lasts. Give the view a key made of all that `read` depends on. */
export function useReading<T>(read: (last: T | undefined) => Promise<T>, everyMs = 4_000): Reading<T> {
  const reading = useSignal<Reading<T>>({});
  useEffect(() => keepReading(reading, read, everyMs), [outcomes.value]);
  return reading.value;
}

/** Says that a reading is on its way, has failed, or is no longer fresh. */
export function ReadingStatus({ reading }: { reading: Reading<unknown> }): JSX.Element {
  const { value, problem, slow } = reading;
  const stale = value === undefined ? "" : "What follows may be out of date: ";
  return (
    <>
      {value === undefined && !problem && <progress aria-label="Reading" />}
      {slow && !problem && <Notice tone="warn">{sentence(`${stale}the node is slow to answer`)}</Notice>}
      <Problem text={problem && stale + problem} />
    </>
  );
}
