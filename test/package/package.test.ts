import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { build } from "esbuild";
import { ROOT, scratch, start } from "../support/cli.ts";
import { succeeds } from "../support/expect.ts";

const example = (language, page = "library") =>
  new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(readFileSync(join(ROOT, `docs/${page}.md`), "utf8"))[1];
const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const ENTRY_POINTS = Object.keys(exports)
  .filter((key) => exports[key].endsWith(".js"))
  .map((key) => `agent-tablet${key.slice(1)}`);

async function passes(running) {
  const result = await running.done;
  expect(result.status, result.stdout + result.stderr).to.equal(0);
  return result.stdout;
}

/** npm as a user runs it: on this Node, with the machine's settings and none of this project's. */
function npm(node, cwd, ...args) {
  const ours = /^(HARDHAT_(?!DISABLE)|npm_(package|lifecycle|command|config_(local_prefix|allow_scripts)))/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ours.test(name)));
  const path = process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules"));
  return passes(start("npm", args, { cwd, env: { ...env, PATH: [dirname(node), ...path].join(":") } }));
}

async function install(node, spec, allowScripts = {}) {
  const cwd = scratch();
  writeFileSync(
    join(cwd, "package.json"),
    JSON.stringify({ name: "user", version: "1.0.0", type: "module", allowScripts }),
  );
  await npm(node, cwd, "install", "--no-audit", "--no-fund", spec);
  return cwd;
}

// It downloads every dependency four times, so it runs only under CI.
(process.env.CI ? describe : describe.skip)("the package, installed outside the checkout (CI=true only)", function () {
  this.timeout(900_000);
  const nodes = { 24: process.execPath };
  const sources = { "a git URL": `git+${pathToFileURL(ROOT)}` };
  let files;

  before(async () => {
    nodes[20] = join(await install(process.execPath, "node@20", { node: true }), "node_modules/node/bin/node");
    const folder = scratch();
    const listing = await npm(process.execPath, ROOT, "pack", "--json", "--pack-destination", folder);
    const [packed] = Object.values(JSON.parse(listing.slice(listing.search(/^[[{]/m))));
    sources["a tarball"] = join(folder, packed.filename);
    files = packed.files.map(({ path }) => path);
  });

  it("holds what users need, and no tests or sources", () => {
    expect(files).to.include.members([
      "dist/page.html",
      "tablets/agents-v3/tablet.v",
      "contracts/interfaces/IEscrow.sol",
      "LICENSE",
    ]);
    expect(files.filter((path) => /^(test|src|scripts|web)\//.test(path))).to.deep.equal([]);
  });

  describe("as agent-tablet-core", () => {
    let cwd;
    const run = (node, ...args) => passes(start(node, args, { cwd }));
    before(async () => {
      const printed = await npm(process.execPath, ROOT, "run", "-s", "pack:core");
      expect(printed).to.match(/^\/.*agent-tablet-core-[\d.]+\.tgz\n$/);
      cwd = await install(nodes[20], printed.trim());
      rmSync(printed.trim());
    });

    it("takes at most 70 MB, and loads each entry point on Node 20", async () => {
      const all = readdirSync(join(cwd, "node_modules"), { recursive: true, withFileTypes: true });
      const sizes = all.filter((it) => it.isFile()).map((it) => statSync(join(it.parentPath, it.name)).size);
      expect(sizes.reduce((a, b) => a + b)).to.be.within(1e6, 70e6);
      const imports = ["netlist", "trace", "chain", "abi"].map((name) => `import "agent-tablet-core/${name}";`);
      await run(nodes[20], "--input-type=module", "-e", imports.join(""));
    });

    it("lets a fresh Hardhat project deploy the contracts, and compile them", async () => {
      const settings = JSON.parse(example("json", "core"));
      const compiler = { version: "0.8.39", path: join(ROOT, "node_modules/solc/soljson.js"), settings };
      const npmFilesToBuild = ["Escrow", "Registry"].map((name) => `agent-tablet-core/contracts/${name}.sol`);
      symlinkSync(join(ROOT, "node_modules/hardhat"), join(cwd, "node_modules/hardhat"));
      writeFileSync(
        join(cwd, "hardhat.config.js"),
        `export default ${JSON.stringify({ solidity: { ...compiler, npmFilesToBuild } })};`,
      );
      writeFileSync(join(cwd, "example.js"), example("js", "core"));
      const hardhat = join(cwd, "node_modules/hardhat/dist/src/cli.js");
      expect(await run(process.execPath, hardhat, "run", "example.js")).to.match(/^finish, pay=2$/m);
      expect(readdirSync(join(cwd, "artifacts/agent-tablet-core/contracts"))).to.include.members([
        "Escrow.sol",
        "Registry.sol",
      ]);
    });
  });

  for (const [source, version] of ["a tarball", "a git URL"].flatMap((from) => [
    [from, 20],
    [from, 24],
  ])) {
    describe(`from ${source} on Node ${version}`, () => {
      let cwd;
      const node = (...args) =>
        start(nodes[version], args, {
          cwd,
          env: { PATH: `${dirname(nodes[version])}:/usr/bin:/bin`, TABLET_TOKEN: "a-token-for-this-test-only" },
        });
      const tablet = (...args) => node(join(cwd, "node_modules/.bin/tablet"), ...args);
      before(async () => {
        cwd = await install(nodes[version], sources[source]);
        expect(await passes(node("--version"))).to.match(new RegExp(`^v${version}\\.`));
      });

      it("runs the demo", async () => expect(await succeeds(tablet("demo", "--json").done)).to.include({ badTick: 5 }));

      it("runs the gateway", async () => {
        const gateway = tablet("serve", "--port", "0");
        try {
          const [url] = await gateway.waitFor(/http:\/\/127\.0\.0\.1:\d+/);
          const headers = { authorization: "Bearer a-token-for-this-test-only", "content-type": "application/json" };
          const reply = await fetch(`${url}/step`, {
            method: "POST",
            headers,
            body: JSON.stringify({ session: "s", seq: 0, inputs: "0x0000" }),
          });
          expect(await reply.json()).to.deep.include({ actions: ["call_model"] });
        } finally {
          await gateway.stop();
        }
      });

      it("runs the workshop", async () => {
        await passes(tablet("build", "node_modules/agent-tablet/tablets/agents-v2/tablet.v", "--out", "built.json"));
        expect(await succeeds(tablet("equiv", "built.json", "agents-v2", "--exhaustive", "--json").done)).to.include({
          equivalent: true,
        });
        expect((await succeeds(tablet("check", "agents-v3", "--json").done)).properties).to.have.length(16);
      });

      it("writes the page", async () => {
        await passes(tablet("ui", "--out", "page.html"));
        expect(readFileSync(join(cwd, "page.html"), "utf8")).to.contain("<title>agent-tablet</title>");
      });

      it("loads every entry point, and runs the manual's example", async () => {
        writeFileSync(
          join(cwd, "example.js"),
          ENTRY_POINTS.map((name) => `import "${name}";\n`).join("") + example("ts"),
        );
        expect(await passes(node("example.js"))).to.equal("valid\n400n\n");
      });

      if (source !== "a tarball" || version !== 24) return;

      it("has types for every entry point", async () => {
        const imports = ENTRY_POINTS.map((name, i) => `export * as entry${i} from "${name}";\n`).join("");
        writeFileSync(join(cwd, "typed.ts"), `${imports}${example("ts")}\n// @ts-expect-error\nat.step("tablet");`);
        const flags = [
          "--strict",
          "--noEmit",
          "--skipLibCheck",
          "--module",
          "nodenext",
          "--types",
          "node",
          "--typeRoots",
          join(ROOT, "node_modules/@types"),
        ];
        await passes(node(join(ROOT, "node_modules/typescript/bin/tsc"), ...flags, "typed.ts"));
      });

      it("has browser-safe entry points that bundle without Node", async () => {
        const contents = ["netlist", "trace", "rules", "chain", "abi"]
          .map((name) => `export * as ${name} from "agent-tablet/${name}";`)
          .join("");
        const { errors } = await build({
          stdin: { contents, resolveDir: cwd },
          bundle: true,
          platform: "browser",
          write: false,
        });
        expect(errors).to.deep.equal([]);
      });

      it("lets another Hardhat project import the interfaces", async () => {
        const compiler = { version: "0.8.39", path: join(ROOT, "node_modules/solc/soljson.js") };
        const config = { solidity: compiler, paths: { sources: "." } };
        symlinkSync(join(ROOT, "node_modules/hardhat"), join(cwd, "node_modules/hardhat"));
        writeFileSync(join(cwd, "hardhat.config.js"), `export default ${JSON.stringify(config)};`);
        writeFileSync(join(cwd, "Reputation.sol"), example("solidity"));
        await passes(node(join(cwd, "node_modules/hardhat/dist/src/cli.js"), "build", "Reputation.sol"));
        const { abi } = JSON.parse(readFileSync(join(cwd, "artifacts/Reputation.sol/Reputation.json"), "utf8"));
        expect(abi.map(({ name }) => name)).to.have.members(["cheated", "followedTheRules"]);
      });
    });
  }
});
