// npm on Node 20 skips the native package of Hardhat's EVM, whose `engines` asks for Node 22, and removes it again on
// every install. npm scripts run on the pinned Node, so installing from here brings it back.
import { execSync } from "node:child_process";

try {
  await import("@nomicfoundation/edr");
} catch {
  execSync("npm install --no-save --ignore-scripts --include=dev --global=false --dry-run=false", { stdio: "inherit" });
}
