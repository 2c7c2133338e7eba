// A scripted stand-in for a model, so that the example runs with no key and no network: node model.mjs [PORT]
// The model's name picks the solution that it writes: full, partial or none. It then runs the tests, and is done.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { argv, stdout } from "node:process";
import { json } from "node:stream/consumers";
import { URL } from "node:url";

const read = (name) => [name, readFileSync(new URL(`solutions/${name}.mjs`, import.meta.url), "utf8")];
const SOLUTIONS = new Map(["full", "partial", "none"].map(read));

const call = (name, args) => ({
  tool_calls: [{ id: `call_${name}`, type: "function", function: { name, arguments: JSON.stringify(args) } }],
});

function reply({ model, messages }) {
  if (!SOLUTIONS.has(model)) throw new Error("no such model");
  const steps = [call("write_file", { path: "src/csv.mjs", content: SOLUTIONS.get(model) }), call("run_tests", {})];
  return steps[messages.filter(({ role }) => role === "tool").length] ?? { content: "The parser is in src/csv.mjs." };
}

const server = createServer(async (request, response) => {
  try {
    const message = { role: "assistant", ...reply(await json(request)) };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ choices: [{ message }] }));
  } catch {
    response.writeHead(400).end("This stand-in's models are full, partial and none.\n");
  }
});
server.listen(Number(argv[2] ?? 8080), "127.0.0.1", () => {
  stdout.write(`Listening on http://127.0.0.1:${server.address().port}/v1\n`);
});
