// JOB=0x... hardhat run scripts/challenge.ts --network localhost
import { challengeJob } from "../src/chain/index.ts";
import { namedJob, runScript } from "./network.ts";

await runScript(async (signer) => {
  const { contracts, job } = await namedJob(signer);
  const { fault, hash } = await challengeJob(contracts, signer, job);
  console.log(`Fraud proved at tick ${fault.tick}, in transaction ${hash}.`);
});
