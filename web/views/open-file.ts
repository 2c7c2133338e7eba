import { update } from "../browser/store.ts";
import { openFile, showOpened } from "../model/files.ts";
import { problemOf } from "./hooks.ts";

let latest: File | undefined;

/** Opens a file as whatever it is, unless another is given before it has been read. */
export function showFile(file: File): void {
  latest = file;
  openFile(file).then(
    (opened) => latest === file && update((state) => showOpened(state, opened)),
    (error: unknown) => latest === file && update((state) => ({ ...state, problem: problemOf(error) })),
  );
}
