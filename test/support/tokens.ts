import { artifacts } from "hardhat";
import { getAddress, encodeDeployData } from "viem";
import { send, sendCreation } from "../../src/chain/send.ts";

/** Deploys a contract of test/contracts/mocks, which `hardhat test` builds before it runs any test. */
export async function deployMock(signer, name, args) {
  const { abi, bytecode } = await artifacts.readArtifact(name);
  const { receipt } = await sendCreation(signer, encodeDeployData({ abi, bytecode, args }));
  const address = getAddress(receipt.contractAddress);
  return {
    address,
    abi,
    read: (functionName, ...args) => signer.client.readContract({ address, abi, functionName, args }),
    write: (functionName, ...args) => send(signer, { address, abi, functionName, args }),
  };
}

/** Deploys a `MockToken` or a `NoReturnToken`, and gives each of `holders` (addresses) `amount` base units. */
export async function deployToken(
  signer,
  { name = "MockToken", decimals = 6, holders = [], amount = 10n ** 24n } = {},
) {
  const token = await deployMock(signer, name, [decimals]);
  for (const holder of holders) await token.write("mint", holder, amount);
  return token;
}

/** Deploys an ERC-1271 wallet that takes `owner`'s signatures. The owner pays each call's value and gas. */
export async function deployWallet(owner) {
  const wallet = await deployMock(owner, "MockWallet", [owner.address]);
  const { address, abi } = wallet;
  const execute = ({ to, data, value = 0n }) =>
    send(owner, { address, abi, functionName: "execute", args: [to, value, data], value });
  return { ...wallet, execute };
}
