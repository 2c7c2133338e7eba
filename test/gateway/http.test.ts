import { existsSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect } from "chai";
import { MAX_BODY_BYTES } from "../../src/gateway/http.ts";
import { scratch, tablet } from "../support/cli.ts";
import { cleanUp, PAID, play, save, startGateway, startServe } from "./support/gateway.ts";

const TICK = JSON.stringify({ session: "a", seq: 0, inputs: "" });

function send({ url, token }, path, { body, ...headers } = {}) {
  const all = Object.entries({ authorization: `Bearer ${token}`, ...headers }).filter(([, value]) => value);
  return new Promise((resolve, reject) => {
    const options = { method: body === undefined ? "GET" : "POST", headers: Object.fromEntries(all), agent: false };
    request(url + path, options, async (reply) => resolve({ status: reply.statusCode, text: await text(reply) }))
      .on("error", reject)
      .end(body);
  });
}

describe("the gateway over HTTP", () => {
  const later = cleanUp();

  it("wants the token on every route but health and its description", async () => {
    const gateway = await startGateway(later);
    const { paths } = JSON.parse((await send(gateway, "/openapi.json", { authorization: "" })).text);
    const open = [];
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods)) {
        for (const authorization of ["", `Bearer ${"0".repeat(64)}`, `Bearer ${gateway.token}0`, gateway.token]) {
          const body = method === "post" ? TICK : undefined;
          const { status } = await send(gateway, path.replace("{id}", "a"), { authorization, body });
          if (status !== 401) open.push(path);
        }
      }
    }
    expect([...new Set(open)]).to.deep.equal(["/health", "/openapi.json"]);
    expect(gateway.journal.list()).to.deep.equal([]);
  });

  it("refuses a foreign Origin or Host, even with the token", async () => {
    const gateway = await startGateway(later);
    const { port } = new URL(gateway.url);
    for (const headers of [
      { origin: "https://example.invalid" },
      { origin: "null" },
      { origin: "http://127.0.0.1:1" },
      { host: `example.invalid:${port}` },
      { host: `localhost.example.invalid:${port}` },
    ]) {
      expect((await send(gateway, "/step", { ...headers, body: TICK })).status).to.equal(403);
      expect((await send(gateway, "/health", headers)).status).to.equal(403);
    }
    expect(gateway.journal.list()).to.deep.equal([]);
    expect((await send(gateway, "/step", { host: `localhost:${port}`, body: TICK })).status).to.equal(200);
  });

  it("refuses an oversized body, and takes a large tool result on a hook", async () => {
    const gateway = await startGateway(later);
    expect((await send(gateway, "/step", { body: TICK.padEnd(MAX_BODY_BYTES + 1) })).status).to.equal(413);
    const declared = { "content-length": String(33 << 20), body: "{" };
    expect((await send(gateway, "/hooks/claude", declared)).status).to.equal(413);
    expect(gateway.journal.list()).to.deep.equal([]);
    const hook = { hook_event_name: "UserPromptSubmit", session_id: "a", prompt: "x".repeat(5 << 20) };
    expect(await send(gateway, "/hooks/claude", { body: JSON.stringify(hook) })).to.deep.equal({
      status: 200,
      text: "{}",
    });
  });

  it("reads JSON under any content type, and names what is wrong with a bad request", async () => {
    const gateway = await startGateway(later);
    const form = { "content-type": "application/x-www-form-urlencoded", body: `\ufeff${TICK}\r\n` };
    expect((await send(gateway, "/step", form)).status).to.equal(200);
    for (const [path, body, status, words] of [
      ["/step", "{", 400, "not valid JSON"],
      ["/step", "[]", 400, "expected a JSON object"],
      ["/step", "", 400, "the request"],
      ["/step", '{"session":"a","seq":-1,"inputs":""}', 400, "seq"],
      ["/sessions?limit=0", undefined, 400, "limit"],
      ["/sessions/b/trace", undefined, 404, "no session"],
      ["/sessions/a/cosign", "{}", 409, "has no key"],
      [
        "/hooks/claude",
        `{"session_id":"a","hook_event_name":"PostToolUse","tool_response":${"[".repeat(1e5)}${"]".repeat(1e5)}}`,
        400,
        "",
      ],
      ["/nothing", undefined, 404, "no such route"],
    ]) {
      const reply = await send(gateway, path, { body });
      expect([reply.status, JSON.parse(reply.text).error.includes(words)], reply.text).to.deep.equal([status, true]);
    }
  });

  it("describes its requests and replies truly in OpenAPI", async () => {
    const gateway = await startGateway(later);
    const { openapi, paths } = JSON.parse((await send(gateway, "/openapi.json")).text);
    expect(openapi).to.equal("3.1.0");
    const ajv = new Ajv2020({ strict: false });
    const fits = ({ content }, value) => ajv.validate(content["application/json"].schema, value);
    await play(gateway.client, "done", PAID);
    for (const [path, body] of [
      ["/health"],
      ["/step", JSON.parse(TICK)],
      ["/step", { session: "a", seq: 9, inputs: { judge: 2 } }],
      ["/sessions", { session: "b", shadow: true }],
      ["/sessions"],
      ["/sessions/{id}"],
      ["/sessions/{id}/events", { kind: "remark", note: "hello" }],
      ["/agent-events", { client: "pi", conversation: "c", type: "prompt", human: true }],
    ]) {
      const { requestBody, responses } = paths[path][body ? "post" : "get"];
      const reply = await send(gateway, path.replace("{id}", "done"), { body: body && JSON.stringify(body) });
      expect(!body || fits(requestBody, body), `${path}: ${ajv.errorsText()}`).to.equal(true);
      expect(fits(responses[reply.status], JSON.parse(reply.text)), `${path}: ${ajv.errorsText()}`).to.equal(true);
    }
    expect(fits(paths["/step"].post.requestBody, { session: "a" })).to.equal(false);
  });

  describe("tablet serve", () => {
    it("generates a private token, never prints it, and leaves no address when it stops", async () => {
      const directory = join(scratch(), "data");
      const gateway = await startServe(later, [], { directory });
      await play(gateway.client, "a", PAID);
      for (const name of ["", "token", "journal.db"])
        expect(statSync(join(directory, name)).mode & 0o77, name).to.equal(0);
      expect(readFileSync(join(directory, ".gitignore"), "utf8")).to.equal("*\n");
      const { status, stdout, stderr } = await gateway.stop();
      expect(status).to.equal(0);
      expect(stdout + stderr).not.to.contain(gateway.token);
      expect(existsSync(join(directory, "gateway.url"))).to.equal(false);
    });

    it("takes TABLET_TOKEN and does not store it", async () => {
      const gateway = await startServe(later, ["--tablet", "agents-v2"], { env: { TABLET_TOKEN: "mine" } });
      expect((await play(gateway.client, "a", ["model_done,judge_ok"])).actions).to.include("pay");
      expect(existsSync(join(gateway.directory, "token"))).to.equal(false);
    });

    it("says what is wrong with a taken port, a bad policy or a damaged journal", async () => {
      const { port } = new URL((await startGateway(later)).url);
      const policy = save('{"format":"agent-tablet/policy","version":1,"budget":{"cals":1}}', "policy.json");
      const damaged = join(save("not a database, but long enough to be read as one", "journal.db"), "..");
      for (const [args, words] of [
        [["--port", port], "cannot listen on port"],
        [["--port", 0, "--policy", policy], "cals"],
        [["--port", 0, "--data", damaged], "cannot open the journal"],
      ]) {
        const { status, stderr } = await tablet(["serve", ...args]);
        expect([status, stderr.includes(words), stderr.includes("    at ")], stderr).to.deep.equal([2, true, false]);
      }
    });
  });
});
