// A scripted stand-in for a model, so that the example runs with no key and no network: node model.mjs [PORT]
// It lists the primes, passes them to `add`, and answers with whatever that returns.
import { createServer } from "node:http";
import { argv, stdout } from "node:process";
import { json } from "node:stream/consumers";

const call = (name, args) => ({
  tool_calls: [{ id: `call_${name}`, type: "function", function: { name, arguments: JSON.stringify(args) } }],
});

function reply({ messages }) {
  const [primes, sum] = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  if (!primes) return call("list_primes", { below: 1000 });
  return sum ? { content: sum } : call("add", { numbers: JSON.parse(primes) });
}

const server = createServer(async (request, response) => {
  try {
    const message = { role: "assistant", ...reply(await json(request)) };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ choices: [{ message }] }));
  } catch {
    response.writeHead(400).end("This stand-in knows only the primes task.\n");
  }
});
server.listen(Number(argv[2] ?? 8080), "127.0.0.1", () => {
  stdout.write(`Listening on http://127.0.0.1:${server.address().port}/v1\n`);
});
