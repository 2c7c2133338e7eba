import { lstat, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { quote, TabletError } from "../errors.ts";
import { withFile } from "./io.ts";

/** Where a path leads once links are followed, whether or not it exists yet. A link to nowhere is an error. */
async function realLocation(path: string): Promise<string> {
  const absolute = resolve(path);
  const exists = await lstat(absolute).catch(() => undefined);
  if (exists || dirname(absolute) === absolute) return realpath(absolute);
  return join(await realLocation(dirname(absolute)), basename(absolute));
}

/** Whether `path` leads to `folder` or into it. */
export async function isInside(folder: string, path: string): Promise<boolean> {
  const inner = relative(await realLocation(folder), await realLocation(path));
  return inner.split(sep)[0] !== ".." && !isAbsolute(inner);
}

/** The absolute form of a path in the workspace. Links are followed, so none can lead out of it. */
export async function workspacePath(workspace: string, path: string): Promise<string> {
  const absolute = resolve(workspace, path);
  if (await withFile(path, () => isInside(workspace, absolute))) return absolute;
  throw new TabletError(`${quote(path)} is outside the workspace`);
}

/** Refuses a pipe or a device, which could block for ever. */
export async function regularFile(path: string): Promise<string> {
  const found = await stat(path).catch(() => undefined);
  if (found && !found.isFile()) throw new TabletError(`${path} is not a regular file`);
  return path;
}
