import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { TabletError } from "../../src/errors.ts";
import { parseTask, readTask } from "../../src/harness/index.ts";
import { scratch } from "../support/cli.ts";
import { failure, fn, mcp, PRIMES } from "./support.ts";

const BASE = { format: "agent-tablet/task", version: 1, prompt: "Go", judge: { command: ["./judge", "a/b", "../c"] } };

describe("harness: the task file", () => {
  it("fills in bounded defaults, no endpoint and no subagents", () => {
    const task = parseTask(BASE, "/tasks/one");
    expect(task.budget).to.eql({ tokens: 2_000_000, calls: 1000, time: 3_600_000 });
    expect([task.model.url, task.subagents.depth, task.tools]).to.eql([undefined, 0, []]);
  });

  it("reads paths from the task's folder", () => {
    const task = parseTask({ ...BASE, tablet: "mine.json", workspace: "w" }, "/tasks/one");
    expect(task.judge).to.deep.include({ command: ["./judge", "a/b", "../c"], cwd: "/tasks/one" });
    expect(task).to.include({ tablet: "/tasks/one/mine.json", workspace: "/tasks/one/w" });
    expect(parseTask({ ...BASE, tablet: "Agents-V2" }, "/").tablet).to.equal("Agents-V2");
  });

  it("reads a file as Windows saves it", async () => {
    const text = readFileSync(join(PRIMES, "task.json"), "utf8");
    const path = join(scratch(), "task.json");
    const read = (content) => (writeFileSync(path, content), readTask(path));
    const [clean, saved] = [await read(text), `\ufeff${text.replaceAll("\n", "\r\n")}`];
    expect(await read(saved)).to.eql(clean);
    expect(await read(Buffer.from(saved, "utf16le"))).to.eql(clean);
  });

  it("names the encoding of a file that it would misread", async () => {
    const path = join(scratch(), "task.json");
    writeFileSync(path, JSON.stringify({ ...BASE, prompt: "café" }), "latin1");
    expect((await failure(readTask(path))).message).to.match(/task\.json: it is not valid UTF-8.*Windows-1252/);
  });

  it("takes numbers in quotes, and its own words in any letter case", () => {
    const clean = { budget: { calls: 5 }, environment: "hosted", tools: [{ type: "builtin", name: "read_file" }] };
    const typed = {
      version: "1",
      budget: { calls: "5" },
      environment: "Hosted",
      tools: [{ type: "BUILTIN ", name: "Read_File" }],
    };
    expect(parseTask({ ...BASE, ...typed }, ".")).to.eql(parseTask({ ...BASE, ...clean }, "."));
  });

  it("names a path that holds no task", async () => {
    const file = join(PRIMES, "task.json");
    expect((await failure(readTask(scratch()))).message).to.match(/task\.json: no such file/);
    expect((await failure(readTask(join(file, "below")))).message).to.match(/below: not a directory/);
  });

  const nested = JSON.parse(`${'{"a":'.repeat(100)}1${"}".repeat(100)}`);
  for (const [change, message] of [
    [{ version: 2 }, /reads agent-tablet\/task version 1/],
    [{ format: undefined }, /expected "format": "agent-tablet\/task"/],
    [{ judge: {} }, /^judge\.command: /],
    [{ prompt: " " }, /^prompt: must not be empty$/],
    [{ budget: { token: 5 } }, /^budget: Unrecognized key: "token"$/],
    [{ budget: { time: 60 } }, /^budget\.time: expected a duration with a unit/],
    [{ budget: { time: "60" } }, /^budget\.time: expected a duration with a unit/],
    [{ budget: { time: "soon" } }, /^budget\.time: expected a duration with a unit/],
    [{ judge: { command: "node judge.mjs" } }, /^judge\.command: expected a list of a program and its arguments/],
    [{ judge: { command: [] } }, /^judge\.command: must start with a program/],
    [{ model: { url: "localhost:8080" } }, /^model\.url: expected an http/],
    [{ model: { url: "http://me:pw@127.0.0.1" } }, /must not hold a user name or password/],
    [{ model: { api: "rest" } }, /^model\.api: expected one of chat, responses, messages/],
    [{ model: { parameters: nested } }, /nested more than 64 levels/],
    [{ tools: [fn("a", ""), fn("a", "")] }, /"a" is listed twice/],
    [{ tools: [fn("spawn_subagent", "")] }, /keeps for itself/],
    [{ tools: [fn("a b", "")] }, /^tools\[0\]\.name: expected 1 to 64/],
    [{ tools: [mcp("a", { server: "constructor" })] }, /which "servers" lacks/],
    [{ tools: [fn("a", "", { secrets: ["KEY"] })] }, /needs the secret KEY, which "vault" lacks/],
    [{ servers: { a: {} } }, /^servers\.a: needs either "command" or "url"/],
    [{ vault: { KEY: { env: "TABLET_PRIVATE_KEY" } } }, /never go to tools/],
    [{ environment: "own" }, /"environment" is "own", which "environments" lacks/],
  ]) {
    it(`refuses ${JSON.stringify(change, (_, value) => value ?? null).slice(0, 70)}`, () => {
      expect(() => parseTask({ ...BASE, ...change }, ".")).to.throw(TabletError, message);
    });
  }
});
