import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** Where a path leads once links are followed, whether or not it exists yet. A link to nowhere is an error. */
export async function realLocation(path: string): Promise<string> {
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
