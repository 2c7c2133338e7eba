import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A JSON-RPC error, as a rule's answer. */
export const rpcError = (code, message) => ({ error: { code, message } });

/**
 * A proxy on loopback in front of a node. `proxy.rule(call, forward)` may answer in the node's place: with `{result}`,
 * `{error}`, `{error, status}`, an HTTP status, or "drop" to cut the connection. `proxy.calls` lists the requests.
 */
export async function startProxy(target, rule = () => {}) {
  const server = createServer(async (request, response) => {
    try {
      const call = await json(request);
      proxy.calls.push(call);
      const headers = { "content-type": "application/json" };
      const forward = async () => (await fetch(target, { method: "POST", headers, body: JSON.stringify(call) })).json();
      const answer = (await proxy.rule(call, forward)) ?? (await forward());
      if (answer === "drop") response.destroy();
      else if (typeof answer === "number") response.writeHead(answer).end("try later");
      else
        response
          .writeHead(answer.status ?? 200, headers)
          .end(JSON.stringify({ jsonrpc: "2.0", id: call.id, ...answer }));
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  const proxy = { url: `http://127.0.0.1:${server.address().port}`, rule, calls: [], stop };
  return proxy;
}

/** A rule for a node that has lost the logs which `test` picks, from its receipts too. */
export const withoutLogs =
  (test = () => true) =>
  async ({ method }, forward) => {
    if (!/^eth_get(Logs|BlockReceipts|TransactionReceipt)$/.test(method)) return undefined;
    const { result } = await forward();
    if (method === "eth_getLogs") return { result: result.filter((log) => !test(log)) };
    for (const receipt of [result ?? []].flat()) receipt.logs = receipt.logs.filter((log) => !test(log));
    return { result };
  };

/** A rule that acts like a poor public node. `struck` counts each kind of trouble that it has caused. */
export function poorNode({ perSecond = 150, maxRange = 10 } = {}) {
  const struck = { rate: 0, range: 0, http: 0, internal: 0, other: 0, drop: 0, lostAnswer: 0 };
  const strike = (kind, answer) => (struck[kind]++, answer);
  let [count, sends, recent] = [0, 0, []];
  const rule = async ({ method, params }, forward) => {
    recent = recent.filter((time) => time > Date.now() - 100);
    if (recent.length >= perSecond / 10) return strike("rate", 429);
    recent.push(Date.now());
    if (method === "eth_getLogs" && !(Number(params[0].toBlock) - Number(params[0].fromBlock) < maxRange)) {
      return strike("range", rpcError(-32602, "the block range is too wide"));
    }
    if (method === "eth_sendRawTransaction" && ++sends % 5 === 1) return strike("lostAnswer", (await forward(), 504));
    count++;
    if (count % 41 === 0) return strike("http", 502);
    if (count % 43 === 0) return strike("internal", rpcError(-32603, "internal error"));
    if (count % 47 === 0) return strike("other", rpcError(-32000, "header not found"));
    if (count % 53 === 0) return strike("drop", "drop");
  };
  return { rule, struck };
}
