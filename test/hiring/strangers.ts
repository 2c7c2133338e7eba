import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { createTestClient, http, parseEther } from "viem";
import { connect } from "../../src/chain/connect.ts";
import { deployContracts } from "../../src/chain/contracts.ts";
import { devAccount } from "../../src/chain/dev.ts";
import { createSigner } from "../../src/chain/send.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { scratch, startTablet } from "../support/cli.ts";
import { deployToken } from "../support/tokens.ts";
import { EXAMPLE } from "./support.ts";

export const CHAIN_ID = 4242;

/** A client, a worker and a judge, each with a folder, a home and a keystore of its own, on a chain that is not 31337. */
export async function startStrangers() {
  const chain = await startChain({ args: ["--chain-id", String(CHAIN_ID)] });
  const node = await connect(chain.url);
  const founder = createSigner(node, devAccount(0), { confirmations: 1 });
  const { contracts } = await deployContracts(founder);

  async function stranger() {
    const [cwd, home] = [scratch(), scratch()];
    const env = { HOME: home, TABLET_RPC: chain.url, TABLET_KEYSTORE_PASSWORD: `password of ${home}` };
    const made = await startTablet(["key", "new", "--out", "key.json", "--json"], { cwd, env }).done;
    expect(made.status, made.stderr).to.equal(0);
    const { address } = made.json;
    await createTestClient({ mode: "anvil", transport: http(chain.url) }).setBalance({
      address,
      value: parseEther("1"),
    });
    const start = (args, where = cwd, more = {}) =>
      startTablet([...args, "--keystore", join(cwd, "key.json"), "--confirmations", 1, "--json"], {
        cwd: where,
        env: { ...env, ...more },
      });
    const run = async (args, status = 0, where = cwd) => {
      const result = await start(args, where).done;
      expect(result.status, result.stdout + result.stderr).to.equal(status);
      return result.json;
    };
    return { cwd, home, env, address, start, run };
  }

  const [client, worker, judge] = await Promise.all([stranger(), stranger(), stranger()]);
  const token = await deployToken(founder, { holders: [client.address], amount: 10_000_000_000n });
  cpSync(join(EXAMPLE, "task"), join(client.cwd, "task"), { recursive: true });

  const all = {
    ...{ chain, node, contracts, client, worker, judge, token },
    async serve(port = 0) {
      all.service = judge.start(["judge", "serve", "--port", port, "--data", "data"]);
      [all.url] = await all.service.waitFor(/http:\/\/127\.0\.0\.1:\d+/);
    },
    openArgs: (task = "./task") => [
      ...["job", "open", "--task", task, "--judge", all.url, "--worker", worker.address],
      ...["--amount", 100, "--fee", 3, "--token", token.address],
    ],
    balance: ({ address }) => token.read("balanceOf", address),
    stop: () => all.service.stop().finally(chain.stop),
  };
  await all.serve();
  return all;
}
