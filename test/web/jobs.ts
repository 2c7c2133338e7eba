import { getJob } from "../../src/chain/jobs.ts";
import { servePage } from "../../src/ui/page.ts";
import { session, startWorld } from "../support/chain.ts";
import { card, pageBuilt, press, sees } from "./browser.ts";
import { walletScript } from "./wallet.ts";

/** A chain and a served page for a suite, and ways to put jobs on the one and open them in the other. */
export function withJobs(open, options) {
  const site = {
    work: (judge) => session(site.world.tablet, "", "model_tool,tool_known", "tool_ok", `model_done,judge=${judge}`),
    badClaim(offer) {
      const trace = site.work(2);
      trace.outputs[1] ^= 1;
      return site.world.claim(trace, offer);
    },
    statusOf: async (job) => (await getJob(site.world.contracts, job.id)).status,
    linkTo: (job) => `${site.url}jobs/${site.world.node.chain.id}/${job.id}`,

    /** Opens the page. With `account` it has a wallet, which is connected unless `connects` is false. */
    async visit(url, { account, rpc, connects = true, wallet, prepare, ...rest } = {}) {
      const chain = site.world.node.chain.id;
      const page = await open({
        url,
        allow: [site.world.url],
        async prepare(it) {
          const nodes = { [chain]: site.world.url };
          if (account) await it.addInitScript(walletScript({ account: account.address, chain, nodes, ...wallet }));
          await prepare?.(it);
        },
        ...rest,
      });
      if (rpc) await enter(page, "RPC", site.world.url);
      if (account && connects) {
        await press(page, /^Connect /);
        await sees(page.getByRole("group", { name: "Wallet" }), account.address);
      }
      return page;
    },
  };
  let server;
  before(async () => {
    await pageBuilt();
    [site.world, server] = await Promise.all([startWorld(options), servePage(0)]);
    site.url = server.url;
  });
  after(() => Promise.all([site.world?.stop(), server?.close()]));
  return site;
}

export async function enter(page, label, text) {
  const field = page.getByRole("textbox", { name: label });
  await field.fill(text);
  await field.press("Enter");
}

export const search = (page, text) => enter(page, "Job link, job id or address", text);
export const tray = (page) => card(page, "Transactions");
