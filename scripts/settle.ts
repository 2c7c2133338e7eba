// JOB=0x... hardhat run scripts/settle.ts --network localhost
import { settleJob } from "../src/chain/index.ts";
import { namedJob, runScript } from "./network.ts";

await runScript(async (signer) => {
  const { contracts, job } = await namedJob(signer);
  const { hash } = await settleJob(contracts, signer, job);
  console.log(`Settled with pay ${job.pay}, in transaction ${hash}.`);
});
