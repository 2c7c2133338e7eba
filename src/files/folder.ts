import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Makes the data folder. It holds a token and often stands in a project, so a new one hides itself from git. */
export function createDataFolder(directory: string): void {
  if (mkdirSync(directory, { recursive: true, mode: 0o700 })) writeFileSync(join(directory, ".gitignore"), "*\n");
}

/** The user's own folder, for what must be the same wherever on this machine a command runs. */
export function tabletHome(): string {
  return process.env.TABLET_HOME || join(homedir(), ".agent-tablet");
}

/** Where the frozen deliverable of a connected agent's session is kept. */
export function deliverablePath(directory: string, session: string): string {
  return join(directory, "deliverables", session);
}
