import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import toolbox from "@nomicfoundation/hardhat-toolbox-mocha-ethers";
import { configVariable, defineConfig } from "hardhat/config";

// One compiler setting for both profiles: the tools recognise deployed contracts by their code.
const compiler = {
  version: "0.8.39",
  path: fileURLToPath(import.meta.resolve("solc/soljson.js")),
  settings: {
    evmVersion: "cancun",
    viaIR: true,
    optimizer: { enabled: true, runs: 10_000 },
    metadata: { bytecodeHash: "none" },
  },
};

// The Solidity suites deploy the contracts from their artifacts, so they can do without the slow optimiser.
const suites = readdirSync(new URL("test/contracts", import.meta.url)).filter((name) => name.endsWith(".t.sol"));
const quick = { ...compiler, settings: { evmVersion: "cancun" } };
const overrides = Object.fromEntries(suites.map((name) => [`test/contracts/${name}`, quick]));
const profile = { compilers: [compiler], overrides };

const accounts = [configVariable("TABLET_PRIVATE_KEY")];

export default defineConfig({
  plugins: [toolbox],
  networks: {
    localhost: { type: "http", url: process.env.TABLET_RPC ?? "http://127.0.0.1:8545" },
    bsc: { type: "http", chainId: 56, url: configVariable("BSC_RPC"), accounts },
    base: { type: "http", chainId: 8453, url: configVariable("BASE_RPC"), accounts },
  },
  solidity: { profiles: { default: profile, production: profile } },
  test: {
    mocha: { timeout: 120_000 },
    solidity: {
      // One test may store the largest tablets, and evaluate them by a slow reference.
      gasLimit: 4_000_000_000n,
      fuzz: { runs: 48, seed: "0x7ab1e7" },
      invariant: { runs: 12, depth: 80, failOnRevert: true },
    },
  },
});
