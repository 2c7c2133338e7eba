import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isRunning } from "../../../src/gateway/call.ts";
import { readJournal } from "../../../src/journal/reader.ts";
import { eventually } from "../../gateway/support/gateway.ts";
import { scratch, tablet } from "../../support/cli.ts";

const HEAD = `format: agent-tablet/rules
version: 1
events:
  secret: { reads: "**/.env" }
  network: { runs: [curl, wget], tools: [WebFetch] }
  edit: { writes: "src/**" }
  tests: { runs: npm test }
  push: { runs: git push }
  deploy: { runs: deploy }
  wipe: { runs: wipe }
rules:
  no_leak: { deny: network, after: secret }
  not_stuck: { deny: repeat, beyond: 3, since: change }
  check_in: { ask: deploy }
  fatal: { abort: wipe }
`;
/** Rules that every client can feed, and those with the two that need to know whether the tests passed. */
export const BASIC_RULES = HEAD;
export const TEAM_RULES = `${HEAD}  tested: { deny: push, without: tests.ok, since: edit }
  earned: { deny: pay, without: tests.ok, since: edit }
`;

/** A git project with rules and a secret. Its `npm`, `git push` and `curl` are stand-ins that leave a line in `ran`. */
export function project(later, rules = TEAM_RULES) {
  const [cwd, bin] = [scratch(), scratch()];
  const log = join(bin, "ran");
  writeFileSync(join(cwd, "rules.yaml"), rules);
  execSync(
    "git init -q; mkdir src; echo k > .env; touch src/a; git add src; git -c user.name=a -c user.email=a@a commit -qm a",
    { cwd },
  );
  for (const name of ["npm", "curl", "deploy", "wipe"]) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho ${name} >> ${log}\n`, { mode: 0o755 });
  }
  const git = `#!/bin/sh\n[ "$1" = push ] || exec /usr/bin/git "$@"\necho push >> ${log}\n`;
  writeFileSync(join(bin, "git"), git, { mode: 0o755 });
  const data = join(cwd, ".tablet");
  const stopGateway = (signal) => stopGatewayOf(data, signal);
  later(stopGateway);
  return {
    cwd,
    bin,
    data,
    stopGateway,
    ran: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    cli: (args, options) => tablet(args, { cwd, ...options }),
    sessions() {
      const journal = readJournal(data);
      try {
        return journal.list({ limit: 1_000 });
      } finally {
        journal.close();
      }
    },
  };
}

/** Ends the gateway that a hook has started. */
export async function stopGatewayOf(data, signal = "SIGTERM") {
  if (isRunning(data)) process.kill(Number(readFileSync(join(data, "gateway.pid"), "utf8")), signal);
  await eventually(() => !isRunning(data));
}
