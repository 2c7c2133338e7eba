// TABLET=ADDRESS:ID hardhat run scripts/read.ts --network localhost
import { readTablet } from "../src/chain/index.ts";
import { TabletError } from "../src/errors.ts";
import { parseLocation } from "../src/netlist/circuit.ts";
import { formatTabletFile } from "../src/netlist/file.ts";
import { required, runScript } from "./network.ts";

await runScript(async ({ client }) => {
  const location = parseLocation(required("TABLET", "ADDRESS:ID"));
  if (!location) throw new TabletError("TABLET must be ADDRESS:ID");
  process.stdout.write(formatTabletFile(await readTablet(client, location)));
});
