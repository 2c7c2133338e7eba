#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { reportError } from "./output.ts";

/** A file in `commands/`. It adds its arguments, options and action to the command of its name. */
interface CommandModule {
  register: (command: Command) => void;
}

/** The commands, by what people come to do. */
const GROUPS: Record<string, Record<string, string>> = {
  "See it work:": {
    demo: "store a tablet, pay three sessions and catch a cheat, on a chain of its own",
    ui: "open the browser page, or write it as one file",
  },
  "Hold your agents to rules:": {
    init: "write starter rules for a project",
    hooks: "connect Claude Code, Codex or pi to the rules",
    sessions: "list what agents did, or explain one session",
    build: "compile rules or a circuit to a tablet, and prove the rules",
    diff: "prove that new rules grant nothing that the old ones refuse",
    serve: "run the gateway yourself, with a judge, a budget or another tablet",
  },
  "Hire, work and judge:": {
    job: "open a job, fetch its work, be paid, or dispute it",
    run: "have a model do a task or a job",
    judge: "grade a deliverable, or run a judge's service",
    watch: "challenge bad claims unattended",
    key: "make a keystore, or show its address",
  },
  "Use a chain:": {
    chain: "run a local chain, or move its clock on",
    deploy: "store a tablet on chain",
    read: "fetch a tablet from a chain",
    anchor: "fix a session's record on chain",
  },
  "Check tablets and sessions:": {
    verify: "replay a session, and explain its refusals or its first wrong tick",
    info: "show a tablet's sizes, hashes, pins and rules",
    step: "evaluate one tick",
    record: "turn a list of inputs into a session",
  },
  "Design circuits:": {
    optimize: "search for a smaller equivalent tablet",
    equiv: "prove two tablets equivalent",
    check: "prove a tablet's safety properties",
    explore: "find reachable states and the longest session",
  },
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
  for (const [group, commands] of Object.entries(GROUPS)) {
    for (const [name, summary] of Object.entries(commands)) {
      const command = program.command(name).description(summary).helpGroup(group);
      // Only the chosen command is loaded, which keeps start-up near that of Node itself.
      if (name === chosen) ((await import(`./commands/${name}.ts`)) as CommandModule).register(command);
    }
  }
  program.commandsGroup("Help:").helpCommand(true);
  await program.parseAsync();
} catch (error) {
  const json = args.includes("--json");
  if (!(error instanceof CommanderError)) reportError(error, json);
  else if (error.exitCode !== 0) {
    if (json) console.log(JSON.stringify({ error: error.message.replace(/^error: /, "") }));
    process.exitCode = 2;
  }
}
