/**
 * Runs in the page: a stand-in for a wallet extension, whose accounts are a node's unlocked ones. `nodes` has the URL of
 * each chain that it knows. Like a real one it keeps its account, chain and permission across a reload.
 */
function installWallet({ name = "Test Wallet", announces = true, ...first }) {
  const { localStorage, addEventListener, dispatchEvent, CustomEvent } = globalThis;
  const kept = JSON.parse(localStorage.getItem(name)) ?? { ...first, permitted: false, asked: [] };
  const listeners = { accountsChanged: new Set(), chainChanged: new Set() };
  const hex = (number) => `0x${number.toString(16)}`;
  const refuse = (code, message) => Promise.reject(Object.assign(new Error(message), { code }));
  const keep = (change) => localStorage.setItem(name, JSON.stringify(Object.assign(kept, change)));
  const accounts = () => (kept.permitted && kept.account ? [kept.account.toLowerCase()] : []);
  const held = [];

  /** `rejects` and `hangs` list methods. With `silently`, the page is not told. */
  function set({ silently, ...change }) {
    keep(change);
    if (silently) return;
    if ("account" in change) listeners.accountsChanged.forEach((listener) => listener(accounts()));
    if ("chain" in change) listeners.chainChanged.forEach((listener) => listener(hex(kept.chain)));
  }

  async function request({ method, params }) {
    if (/^wallet_|^eth_(send|request)/.test(method)) keep({ asked: [...kept.asked, { method, params }] });
    if (kept.rejects?.includes(method)) return refuse(4001, "User rejected the request.");
    if (kept.hangs?.includes(method)) await new Promise((resolve) => held.push(resolve));
    if (method === "eth_requestAccounts") keep({ permitted: true });
    if (method === "eth_requestAccounts" || method === "eth_accounts") return accounts();
    if (method === "eth_chainId") return hex(kept.chain);
    if (method === "wallet_addEthereumChain") {
      return keep({ nodes: { ...kept.nodes, [Number(params[0].chainId)]: params[0].rpcUrls[0] } });
    }
    if (method === "wallet_switchEthereumChain") {
      const chain = Number(params[0].chainId);
      return chain in kept.nodes ? set({ chain }) : refuse(4902, "Unrecognized chain ID.");
    }
    if (!kept.nodes[kept.chain]) return refuse(4901, "The chain is not connected.");
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const headers = { "content-type": "application/json" };
    const { result, error } = await (await fetch(kept.nodes[kept.chain], { method: "POST", headers, body })).json();
    return error ? Promise.reject(Object.assign(new Error(error.message), error)) : result;
  }

  const provider = {
    request,
    on: (event, listener) => listeners[event].add(listener),
    removeListener: (event, listener) => listeners[event].delete(listener),
  };
  const release = () => held.splice(0).forEach((resolve) => resolve());
  (globalThis.standIns ??= {})[name] = { set, release, asked: () => kept.asked };
  if (!announces) return void (globalThis.ethereum = provider);
  const icon =
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 2 2'%3E%3Ccircle cx='1' cy='1' r='1' fill='teal'/%3E%3C/svg%3E";
  const info = { uuid: name, name, icon, rdns: `test.${name.replaceAll(" ", "")}` };
  const announce = () => dispatchEvent(new CustomEvent("eip6963:announceProvider", { detail: { info, provider } }));
  addEventListener("eip6963:requestProvider", announce);
  announce();
}

/** The script that installs the stand-in. Hardhat's loader wraps named functions in `__name`, which a page lacks. */
export const walletScript = (options) =>
  `{ const __name = (it) => it; (${installWallet})(${JSON.stringify(options)}); }`;

/** Works a page's stand-in wallet as its owner would. */
export function walletOf(page, name = "Test Wallet") {
  const call = (method, argument) =>
    page.evaluate(([name, method, argument]) => globalThis.standIns[name][method](argument), [name, method, argument]);
  return {
    set: (change) => call("set", change),
    release: () => call("release"),
    asked: async (method) => (await call("asked")).filter((it) => it.method === method).map((it) => it.params?.[0]),
  };
}
