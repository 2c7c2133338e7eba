import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "@solidity-parser/parser";

/** Anything that the parser gave a place in the text. */
export interface Located {
  range?: [number, number];
}

/** A Solidity file, with its path from the project's root. */
export interface Source {
  path: string;
  text: string;
  tree: ReturnType<typeof parse>;
}

/** Text to put around a node. */
export interface Wrap {
  node: Located;
  before: string;
  after: string;
}

/** Parses every file in `folder` of the project, and below it, whose name ends in `ending`. */
export function readSources(root: string, folder: string, ending = ".sol"): Source[] {
  return readdirSync(join(root, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .sort()
    .map((name) => {
      const text = readFileSync(join(root, folder, name), "utf8");
      return { path: join(folder, name), text, tree: parse(text, { range: true }) };
    });
}

/** Where a node starts, and where the text after it starts. */
export function spanOf({ range }: Located): [number, number] {
  if (!range) throw new Error("the parser gave a node no range");
  return [range[0], range[1] + 1];
}

export function textOf({ text }: Source, node: Located): string {
  return text.slice(...spanOf(node));
}

/** A node's file, line and text, on one line. */
export function describeNode(source: Source, node: Located): string {
  const line = source.text.slice(0, spanOf(node)[0]).split("\n").length;
  return `${source.path}:${line} ${textOf(source, node).replace(/\s+/g, " ")}`;
}

/**
 * The text with each wrap in place; of two on one node, the earlier goes outside.
 * Pure functions become views, so that what is put in may read the block and make static calls.
 */
export function applyWraps({ text }: Source, wraps: readonly Wrap[]): string {
  const size = ({ node }: Wrap): number => spanOf(node)[1] - spanOf(node)[0];
  const pieces = [...text.split(""), ""];
  for (const { node, before, after } of wraps.toReversed().sort((a, b) => size(a) - size(b))) {
    const [start, end] = spanOf(node);
    pieces[start] = before + pieces[start];
    pieces[end - 1] += after;
  }
  return pieces.join("").replace(/\bpure\b/g, "view");
}
