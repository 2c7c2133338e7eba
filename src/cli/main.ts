#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { reportError } from "./output.ts";

/** A file in `commands/`. It adds its arguments, options and action to the command of its name. */
interface CommandModule {
  register: (command: Command) => void;
}

const COMMANDS: Record<string, string> = {
  demo: "tell the whole story on a chain of its own",
  init: "write starter rules for the agents in a project",
  chain: "run a local chain, or move its clock on",
  deploy: "store a tablet on chain and read it back",
  read: "read a tablet from any TAP-02 processor",
  info: "show a tablet's sizes, hashes, pins and rules",
  step: "evaluate one tick",
  record: "run observations into a trace",
  verify: "replay traces and explain the first bad tick",
  key: "make a keystore, or show its address",
  job: "open, grade, prove, claim, challenge and settle jobs",
  watch: "challenge every bad claim",
  build: "turn a rule file or Verilog into a tablet",
  diff: "prove that new rules are no looser than old ones",
  optimize: "search for a smaller equivalent tablet",
  equiv: "prove two tablets equivalent",
  check: "prove a tablet's safety properties",
  explore: "find reachable states and the longest session",
  serve: "run the gateway",
  sessions: "list the gateway's sessions, or explain one",
  anchor: "write a session's hash-chain head and length on chain",
  run: "drive a model under a tablet",
  judge: "run a task's judge on a deliverable, and sign its grade",
  hooks: "connect a coding agent to the gateway",
  ui: "serve the simulator, or write it as one file",
};

const manifest = createRequire(import.meta.url)("../../package.json") as { version: string; description: string };
const program = new Command("tablet").description(manifest.description).version(manifest.version).exitOverride();
program.hook("preAction", async (_, command) => {
  if ("out" in command.opts()) (await import("./protect.ts")).protectFiles(command);
});
const args = process.argv.slice(2);
const chosen = args[0] === "help" ? args[1] : args[0];

// A closed pipe, as with `| head`, is no fault.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  for (const [name, summary] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    // Only the chosen command is loaded, which keeps start-up near that of Node itself.
    if (name === chosen) ((await import(`./commands/${name}.ts`)) as CommandModule).register(command);
  }
  await program.parseAsync();
} catch (error) {
  const json = args.includes("--json");
  if (!(error instanceof CommanderError)) reportError(error, json);
  else if (error.exitCode !== 0) {
    if (json) console.log(JSON.stringify({ error: error.message.replace(/^error: /, "") }));
    process.exitCode = 2;
  }
}
