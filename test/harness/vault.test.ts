import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { openVault } from "../../src/harness/vault.ts";
import { batch, call } from "../support/model.ts";
import { fn, mcp, resultsOf, SERVERS, sh, useTasks } from "./support.ts";

const SECRET = 'sk-9f/Qz+"w&7 Lm41xTT';
const vault = { API_TOKEN: { env: "MY_TOKEN" } };

describe("harness: the vault", () => {
  const setUp = useTasks();

  it("gives a secret to the tools that list it, after the tablet's grant", async () => {
    const task = await setUp([batch(["a"], ["b"]), call("a"), "right"], {
      vault,
      tools: [fn("a", 'printf %s "$API_TOKEN" > got', { secrets: ["API_TOKEN"] }), fn("b", 'echo "[$API_TOKEN]"')],
    });
    const { summary } = await task.run({ env: { MY_TOKEN: SECRET } });
    expect(readFileSync(join(task.workspace, "got"), "utf8")).to.equal(SECRET);
    expect(resultsOf(task.model.requests[1])[1]).to.equal("[]\n");
    const ticks = task.ticks(summary.session);
    expect(ticks.filter((tick) => tick.includes("secret_req"))).to.eql([
      "secret_req, vault_ok -> call_model, vault_grant",
    ]);
    expect(ticks[1]).to.contain("vault_grant");
    expect(task.records(summary.session).find((it) => it.bits).bits).to.eql({ secret_req: "derived" });
  });

  it("keeps secrets from the model when tools echo them, and keys from tools and the judge", async () => {
    const keys = { TABLET_PRIVATE_KEY: `0x${"7a".repeat(32)}`, TABLET_MODEL_KEY: "model-key-1", OTHER: "other-key-1" };
    const echo = 'env; echo "$API_TOKEN" >&2; printf "user:%s" "$API_TOKEN" | base64';
    const task = await setUp([call("request_secret", { name: "API_TOKEN" }), batch(["echo"], ["env"]), "right"], {
      vault,
      servers: { test: { ...SERVERS.test, secrets: ["API_TOKEN"] } },
      tools: [fn("echo", `env > env.txt; ${echo}`, { secrets: ["API_TOKEN"] }), mcp("env")],
      judge: { command: sh("env > judge-env.txt; echo 2") },
    });
    expect((await task.cli([], { env: { MY_TOKEN: SECRET, ...keys } })).status).to.equal(0);
    const sent = JSON.stringify(task.model.requests.map(({ messages, tools }) => [messages, tools]));
    expect(sent).to.not.match(/Lm41xTT|TABLET_PRIVATE_KEY|other-key/);
    expect(resultsOf(task.model.requests[2]).map((text) => text.split("[secret API_TOKEN]").length - 1)).to.eql([
      0, 3, 1,
    ]);
    const [tool, judge] = ["work/env.txt", "judge-env.txt"].map((name) =>
      readFileSync(join(task.folder, name), "utf8"),
    );
    for (const key of Object.values(keys)) expect(tool + judge).to.not.contain(key);
    expect(judge).to.not.contain(SECRET);
  });

  it("hides any secret in its usual encodings, wherever it starts", () => {
    const encodings = [
      (text) => text,
      JSON.stringify,
      (text) => JSON.stringify(JSON.stringify(text)),
      encodeURIComponent,
      (text) => String(new URLSearchParams({ text })),
      ...["hex", "base64", "base64url"].map((encoding) => (text) => Buffer.from(text).toString(encoding)),
    ];
    const secrets = fc.string({ unit: "grapheme", minLength: 8, maxLength: 40 }).filter((it) => it.trim().length >= 8);
    fc.assert(
      fc.property(secrets, fc.string(), fc.string(), fc.constantFrom(...encodings), (secret, before, after, encode) => {
        const { redact } = openVault(vault, { MY_TOKEN: secret });
        expect(redact(encode(before + secret + after))).to.contain("[secret API_TOKEN]");
      }),
      { seed: 5, numRuns: 500 },
    );
  });

  it("hides each line of a key, a secret that holds another, and the command's own keys", () => {
    const pem = "first-line-of-the-key\nsecond-line-of-the-key\n";
    const env = { A: pem, B: "abcdefgh", C: "abcdefgh-and-more", TABLET_PRIVATE_KEY: "0x12345678" };
    const { redact, reveal } = openVault({ A: { env: "A" }, B: { env: "B" }, C: { env: "C" } }, env);
    expect(redact("2: second-line-of-the-key abcdefgh-and-more 12345678")).to.equal(
      "2: [secret A] [secret C] [secret TABLET_PRIVATE_KEY]",
    );
    expect(reveal(["A", "TABLET_PRIVATE_KEY"])).to.eql({ A: pem });
  });

  it("refuses a secret that is unset or too short to hide", () => {
    expect(() => openVault(vault, {})).to.throw("$MY_TOKEN, which is not set");
    expect(() => openVault(vault, { MY_TOKEN: "abc" })).to.throw("too short to hide");
  });

  it("leaves no prompt, argument, output, error or summary in the journal, the trace or the log", async () => {
    const script = [
      call("a", { path: "/MARKER-path" }),
      { ...call("search_tools", { query: "MARKER-query" }), text: "MARKER-thought", usage: { prompt: 1900 } },
      "MARKER-summary",
      "right MARKER-answer",
    ];
    const task = await setUp(script, {
      prompt: "MARKER-prompt",
      model: { contextTokens: 2000 },
      tools: [fn("a", "echo MARKER-output; echo MARKER-error >&2; exit 1")],
    });
    const { stdout, stderr, status } = await task.start().done;
    expect([status, task.model.requests.length]).to.eql([0, 4]);
    expect(stdout + stderr).to.not.contain("MARKER");
    const files = readdirSync(task.directory, { recursive: true }).map((name) => join(task.directory, name));
    const marked = files.filter((path) => statSync(path).isFile() && readFileSync(path).includes("MARKER"));
    expect(marked.map((path) => path.split("/").at(-1))).to.eql(["deliverable"]);
  });

  it("hides a secret whichever of its characters are escaped, and keeps the text around it", () => {
    const secret = "dummy/pass+word&42 é😀";
    const { redact } = openVault(vault, { MY_TOKEN: secret });
    const percent = (char) => Buffer.from(char).toString("hex").replace(/../g, "%$&");
    const unicode = (char) => char.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    const upper = (escape) => (char) => escape(char).replace(/[a-f]/g, (digit) => digit.toUpperCase());
    const ways = fc.constantFrom((char) => char, percent, unicode, upper(percent), upper(unicode));
    const chars = [...secret];
    fc.assert(
      fc.property(fc.array(ways, { minLength: chars.length, maxLength: chars.length }), (chosen) => {
        const text = chars.map((char, i) => chosen[i](char)).join("");
        expect(redact(`a%20\\n ${text}\n%26`)).to.equal("a%20\\n [secret API_TOKEN]\n%26");
      }),
      { seed: 5, numRuns: 300 },
    );
  });

  it("hides a secret as shells, Python, HTML and SQL quote it", () => {
    const html = (names) => (text) => text.replace(/[&<>"']/g, (char) => names[char] ?? `&#${char.charCodeAt(0)};`);
    const python = (text) => `{'key': '${text.replace(/['\\]/g, "\\$&").replace(/\t/g, "\\t")}'}`;
    const shell =
      (name, script, LC_ALL = "C.UTF-8") =>
      (KEY) =>
        execFileSync(name, ["-c", script], {
          stdio: ["ignore", "pipe", "inherit"],
          env: { KEY, LC_ALL, PATH: process.env.PATH },
          encoding: "utf8",
        });
    const ways = [
      shell("sh", "export -p"),
      shell("bash", "export -p"),
      shell("bash", "export -p", "C"),
      shell("bash", "set"),
      shell("bash", 'printf %q "$KEY"'),
      python,
      (text) =>
        python(Buffer.from(text).toString("latin1")).replace(
          /[^ -~]/g,
          (byte) => `\\x${byte.charCodeAt(0).toString(16)}`,
        ),
      html({}),
      html({ "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;" }),
      (text) => text.replaceAll("'", "''"),
      (text) => text.replaceAll('"', '""'),
    ];
    for (const secret of [`left'right`, `left"''$\`\\ <&> right`, `left'"é\tright`, `left\\n'&amp;%41"right`]) {
      const { redact } = openVault(vault, { MY_TOKEN: secret });
      for (const text of ways.map((way) => way(secret))) {
        for (const sent of [text, JSON.stringify(text)]) {
          expect(redact(sent))
            .to.contain("[secret API_TOKEN]")
            .and.not.match(/left|right/);
        }
      }
    }
  });

  it("shows no piece of a secret where a flood of output is cut", async () => {
    const secret = "Zq".repeat(1500);
    const task = await setUp([call("flood"), "right"], {
      vault,
      tools: [fn("flood", 'yes "$API_TOKEN" | head -n 2000', { secrets: ["API_TOKEN"] })],
    });
    await task.run({ env: { MY_TOKEN: secret } });
    expect(resultsOf(task.model.requests[1])[0]).to.contain("is left out").and.not.contain("Zq");
  });

  it("hides base64 and hex that are wrapped, inside JSON too", () => {
    const secret = "0123456789-abcdefghij".repeat(5);
    const { redact } = openVault(vault, { MY_TOKEN: secret });
    for (const encoding of ["base64", "hex"]) {
      for (const end of ["\n", "\r\n", "\n  ", "\\n"]) {
        const wrapped = Buffer.from(secret).toString(encoding).replace(/.{76}/g, `$&${end}`);
        expect(redact(wrapped)).to.equal("[secret API_TOKEN]");
      }
    }
  });
});
