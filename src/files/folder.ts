import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Makes the data folder. It holds a token and often stands in a project, so a new one hides itself from git. */
export function createDataFolder(directory: string): void {
  if (mkdirSync(directory, { recursive: true, mode: 0o700 })) writeFileSync(join(directory, ".gitignore"), "*\n");
}
