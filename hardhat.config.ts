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

const accounts = [configVariable("TABLET_PRIVATE_KEY")];

export default defineConfig({
  plugins: [toolbox],
  networks: {
    bsc: { type: "http", chainId: 56, url: configVariable("BSC_RPC"), accounts },
    base: { type: "http", chainId: 8453, url: configVariable("BASE_RPC"), accounts },
  },
  solidity: { profiles: { default: compiler, production: compiler } },
  test: { mocha: { timeout: 120_000 } },
});
