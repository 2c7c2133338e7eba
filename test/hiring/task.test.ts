import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { packTar } from "modern-tar";
import { TabletError } from "../../src/errors.ts";
import { hashFile } from "../../src/files/io.ts";
import { prepareTask } from "../../src/hiring/index.ts";
import { packArchive, unpackArchive } from "../../src/judge/archive.ts";
import { hashDeliverable, listFolder } from "../../src/judge/deliverable.ts";
import { readTaskCopy, writeTaskCopy } from "../../src/judge/manifest.ts";
import { failure } from "../gateway/support/gateway.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { folderWith, judgeBy, taskFolder } from "./support.ts";

const seen = async (task, options) =>
  Object.fromEntries(
    Object.entries((await prepareTask(task, options)).files).map(([who, files]) => [
      who,
      files.map(({ name }) => name),
    ]),
  );
const tool = (...command) => ({ tools: [{ type: "function", name: "tool", command }] });

describe("who sees a task's files", () => {
  it("gives the worker the files of the primes example's tools, and not its judge's", async () => {
    const files = await seen(join(ROOT, "examples/primes"));
    expect(files).to.deep.equal({
      worker: ["tools.mjs"],
      judge: ["judge.mjs", "model.mjs", "task.json"],
      withheld: [],
    });
  });

  it("hides a file that the task forgets, and sends no key or dotfile unasked", async () => {
    const keys = {
      "me.json": '{"crypto":{"ciphertext":"00","kdf":"scrypt"}}',
      "start/raw": `0x${"12".repeat(32)}\n`,
      "password.txt": "a",
      unlock: "b",
    };
    const dotted = { ".npmrc": "", "start/.ssh/config": "", "start/.env": "", ".asked": "" };
    const task = taskFolder(
      { workspace: "start", files: ["data", ".asked"] },
      { ...keys, ...dotted, "start/a": "", "data/b": "", forgotten: "" },
    );
    symlinkSync("../.npmrc", join(task, "start/link"));
    symlinkSync(join(folderWith({ planted: "" }), "planted"), join(task, "start/out"));
    expect(await seen(task, { secrets: [join(task, "unlock")] })).to.deep.equal({
      worker: [".asked", "data/b", "start/a"],
      judge: ["forgotten", "task.json"],
      withheld: [".npmrc", "me.json", "password.txt", "start/.ssh/config", "start/link", "start/raw", "unlock"],
    });
  });

  for (const [why, task, message] of [
    [
      "a tool that names the judge's file",
      { ...tool("node", "./tests"), judge: { command: ["node", "tests/a"] } },
      /belongs to the judge/,
    ],
    ["a tool that names the whole folder", tool("ls", "./"), /belongs to the judge/],
    ["a file outside the folder", { files: ["../other"] }, /outside the task's folder/],
    ["a tool outside the folder", tool("node", "../tool.mjs"), /others would not find/],
    ["a file that is missing", tool("node", "./gone.mjs"), /"gone.mjs", which is not in its folder/],
    ["a .env file", { files: [".env"] }, /never sent/],
    ["a task with no judge", { judge: undefined }, /names no judge/],
  ]) {
    it(`refuses ${why}`, async () => {
      expect((await failure(prepareTask(taskFolder(task, { "tests/a": "", ".env": "" })))).message).to.match(message);
    });
  }
});

describe("a task's manifest", () => {
  const FILES = { "given.txt": "a", "hidden.txt": "b" };
  const TASK = { files: ["given.txt"], ...judgeBy("grep -qx 76127 && echo 2") };
  const briefOf = async (task, files, options) =>
    (await prepareTask(taskFolder({ ...TASK, ...task }, { ...FILES, ...files }), options)).brief;

  it("has another hash for another prompt, file, tool, tablet or judge, and the same for the same task", async () => {
    const changes = [
      [],
      [{ prompt: "Other." }],
      [{}, { "given.txt": "c" }],
      [{}, { "hidden.txt": "c" }],
      [tool("ls")],
      [{ tablet: "agents-v2" }],
      [judgeBy("echo 2")],
    ];
    const briefs = await Promise.all([...changes, [{}, {}, { salted: false }]].map((change) => briefOf(...change)));
    expect(new Set(briefs).size).to.equal(changes.length + 1);
    expect(await briefOf()).to.equal(briefs[0]);
  });

  async function copyFor(party) {
    const [manifest, folder] = [await prepareTask(taskFolder(TASK, FILES)), scratch()];
    await writeTaskCopy(manifest, party, folder);
    return {
      folder,
      read: () => readTaskCopy(folder, { brief: manifest.brief, tablet: manifest.tablet.hash }),
      manifest,
    };
  }

  it("tells the worker nothing of the judge, and refuses a job on another tablet", async () => {
    const { folder, read, manifest } = await copyFor("worker");
    expect((await read()).task.judge).to.equal(undefined);
    expect(readdirSync(folder, { recursive: true }).sort()).to.deep.equal([
      "files",
      "files/given.txt",
      "manifest.json",
    ]);
    expect(manifest.text).to.not.match(/76127|hidden\.txt|grep/);
    expect((await failure(readTaskCopy(folder, { brief: manifest.brief, tablet: manifest.brief }))).message).to.contain(
      "not the job's",
    );
  });

  for (const name of ["manifest.json", "judge.json", "files/given.txt", "files/hidden.txt", "files/added"]) {
    it(`refuses a copy whose ${name} is not what the brief names`, async () => {
      const { folder, read } = await copyFor("judge");
      expect((await read()).task.judge.command[0]).to.equal("sh");
      writeFileSync(join(folder, name), " ", { flag: "a" });
      expect(await failure(read()))
        .to.include({ exitCode: 1 })
        .and.property("message")
        .to.contain("brief");
    });
  }
});

describe("a folder's archive", () => {
  const unpack = async (bytes) => {
    const parent = folderWith({ "in.tar": bytes });
    await unpackArchive(join(parent, "in.tar"), join(parent, "out"));
    return parent;
  };

  it("brings any names and contents across, with one hash whatever their order or dates", async () => {
    const part = fc.string({ unit: fc.constantFrom(..."aZ é漢😀\n\\'-"), minLength: 1, maxLength: 60 });
    const names = fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => `${parts.join("/")}.f`);
    const property = fc.asyncProperty(
      fc.dictionary(names, fc.uint8Array({ maxLength: 1500 }), { maxKeys: 6 }),
      async (files) => {
        const [first, second] = [folderWith(files), folderWith(Object.fromEntries(Object.entries(files).reverse()))];
        for (const name of Object.keys(files).slice(0, 1))
          for (const folder of [first, second]) chmodSync(join(folder, name), 0o755);
        for (const name of Object.keys(files)) utimesSync(join(second, name), 1, 1);
        const archive = join(scratch(), "a.tar");
        await packArchive(archive, await listFolder(first));
        expect(await hashDeliverable(join(await unpack(readFileSync(archive)), "out"))).to.equal(
          await hashDeliverable(second),
        );
      },
    );
    await fc.assert(property, { seed: 13, numRuns: 25 });
  });

  const file = (name) => ({ header: { name, size: 1 }, body: "x" });
  const link = (type, linkname) => ({ header: { name: "link", type, linkname, size: 0 } });
  for (const [why, entries] of Object.entries({
    "a path that leads up": () => [file("a/../../planted")],
    "an absolute path": (outside) => [file(join(outside, "planted"))],
    "a link and a file through it": (outside) => [link("symlink", outside), file("link/planted")],
    "a hard link": () => [link("link", "../in.tar")],
    "a name that no hash covers": () => [file("src/.git/hooks/pre-commit")],
    "one name twice": () => [file("a"), file("a")],
    "a name that is too long": () => [file("a/".repeat(600) + "a")],
  })) {
    it(`refuses ${why}`, async () => {
      const outside = scratch();
      const parent = folderWith({ "in.tar": await packTar(entries(outside)) });
      expect((await failure(unpackArchive(join(parent, "in.tar"), join(parent, "out")))).message).to.contain(
        "cannot be unpacked",
      );
      expect([readdirSync(outside), existsSync(join(parent, "planted"))]).to.deep.equal([[], false]);
    });
  }

  it("reads a damaged archive or refuses it clearly", async () => {
    const whole = await packTar([file("a"), file(`${"long/".repeat(60)}b`)]);
    const damage = fc.tuple(fc.nat(whole.length - 1), fc.nat(255), fc.nat(2 * whole.length));
    let refused = 0;
    const property = fc.asyncProperty(damage, async ([at, byte, end]) => {
      await unpack(whole.with(at, byte).subarray(0, end)).catch(
        (error) => (refused++, expect(error).to.be.instanceOf(TabletError)),
      );
    });
    await fc.assert(property, { seed: 13, numRuns: 100 });
    expect(refused).to.be.above(20);
  });

  it("lets other work run while a large file is hashed", async () => {
    const path = join(folderWith({ big: Buffer.alloc(8 << 20) }), "big");
    await hashFile(path);
    let [turns, done] = [0, false];
    const count = () => done || (turns++, setImmediate(count));
    count();
    await hashFile(path).finally(() => ((done = true), rmSync(path)));
    expect(turns).to.be.above(100);
  });
});
