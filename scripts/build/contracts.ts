// Writes the ABIs and creation code that the library uses, from Hardhat's artifacts.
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
