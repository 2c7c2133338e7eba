// Writes the ABIs and creation code that the library uses, and the compiler's input, from Hardhat's artifacts.
import { readFileSync } from "node:fs";
import { artifacts } from "hardhat";
import { writeFileWhole } from "../../src/files/io.ts";

const contracts = await Promise.all(
  ["Registry", "Escrow", "Anchors"].map(async (name) => ({
    ...(await artifacts.readArtifact(name)),
    name: name.toLowerCase(),
  })),
);

await writeFileWhole(
  "src/chain/generated/abi.ts",
  contracts.map(({ name, abi }) => `export const ${name}Abi = ${JSON.stringify(abi)} as const;\n`).join(""),
);
await writeFileWhole(
  "src/chain/generated/code.ts",
  contracts.map(({ name, bytecode }) => `export const ${name}Code: \`0x\${string}\` = "${bytecode}";\n`).join(""),
);

// An explorer verifies a contract from the very input that it was compiled with.
for (const { contractName, buildInfoId = "" } of contracts) {
  const path = await artifacts.getBuildInfoPath(buildInfoId);
  if (!path) throw new Error(`Hardhat has no record of how it built ${contractName}`);
  const { input } = JSON.parse(readFileSync(path, "utf8")) as { input: object };
  await writeFileWhole(`src/chain/generated/solc-input/${contractName}.json`, JSON.stringify(input));
}
