// TABLET=agents-v3 hardhat run scripts/deploy.ts --network localhost
import { deployTablet } from "../src/files/deployments.ts";
import { loadTablet } from "../src/files/tablets.ts";
import { DEFAULT_TABLET } from "../src/netlist/known.ts";
import { runScript } from "./network.ts";

await runScript(async (signer) => {
  const tablet = await loadTablet(process.env.TABLET ?? DEFAULT_TABLET);
  const { contracts, id } = await deployTablet(signer, tablet, { escrow: process.env.TABLET_ESCROW });
  console.log(`${tablet.name} is stored as ${contracts.registry}:${id}. The escrow is ${contracts.escrow}.`);
});
