import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { seeded } from "../support/circuits.ts";
import { scratch } from "../support/cli.ts";
import { classifyingEvent } from "./calls.ts";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Ways to put a command inside another. */
const FORMS = [
  (c) => `{ ${c}\n} && true`,
  (c) => `true && { ${c}\n}`,
  (c) => `{ ${c}\n} || true`,
  (c) => `true || { ${c}\n}`,
  (c) => `false || { ${c}\n}`,
  (c) => `${c}\ntrue`,
  (c) => `false; ${c}`,
  (c) => `! ( ${c}\n)`,
  (c) => `( ${c}\n) | cat`,
  (c) => `true | ( ${c}\n)`,
  (c) => `set -o pipefail; ${c}`,
  (c) => `( ${c}\n) & wait`,
  (c) => `exit 0; ${c}`,
  (c) => `x=$( ${c}\n)`,
  (c) => `if ( ${c}\n); then :; fi`,
  (c) => `for i in 1; do ${c}\ndone`,
  (c, n) => `f${n}() { ${c}\n}; f${n}`,
  (c) => `eval ${quoted(c)}`,
  (c) => `bash -c ${quoted(c)}`,
  (c) => `env A=1 bash -c "$(echo ${quoted(c)})"`,
  (c) => `c=${quoted(c)}; eval "$c"`,
  (c) => `printf %s ${quoted(c)} | bash`,
  (c, n) => `bash <<'E${n}'\n${c}\nE${n}`,
  (c, n) => `cat <<'E${n}'\n${c}\nE${n}`,
  (c) => `echo ${quoted(c)}`,
  (c) => `echo a | xargs bash -c ${quoted(c)}`,
];

describe("300 seeded commands, each read by the classifier and run by bash", () => {
  it("are the event whenever the program ran, and never prove a run that failed", () => {
    const folder = scratch();
    writeFileSync(join(folder, "probe"), '#!/bin/sh\n: > "ran-$1"; exit 1\n', { mode: 0o755 });
    const random = seeded(284);
    const commands = Array.from({ length: 300 }, (_, i) =>
      [1, 2, 3].slice(random(3)).reduce((command, n) => FORMS[random(FORMS.length)](command, n), `probe ${i}`),
    );
    const script = commands
      .map((command) => `(eval ${quoted(command)}) >/dev/null 2>&1 </dev/null; echo $?`)
      .join("\n");
    const env = { PATH: `${folder}:${process.env.PATH}` };
    const statuses = execFileSync("bash", { input: script, cwd: folder, env, encoding: "utf8" }).split("\n");

    const classify = classifyingEvent("{ runs: probe }");
    const seen = { ran: 0, provable: 0, data: 0 };
    for (const [i, command] of commands.entries()) {
      const { events, provable, unclear } = classify(command);
      expect(unclear, command).to.equal(undefined);
      if (existsSync(join(folder, `ran-${i}`)) && ++seen.ran) expect(events, command).to.eql(["it"]);
      if (provable.length > 0 && ++seen.provable) expect(statuses[i], command).to.not.equal("0");
      if (events.length === 0) seen.data++;
    }
    expect(Math.min(...Object.values(seen))).to.be.above(20);
  });
});
