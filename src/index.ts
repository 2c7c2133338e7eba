/** The core of the library for Node: netlists, traces and the chain, with their files and a local node. */
export * from "./chain/index.ts";
export * from "./demo/story.ts";
export * from "./devnet/anvil.ts";
export * from "./files/deployments.ts";
export { initRules } from "./files/init.ts";
export { hashFile } from "./files/io.ts";
export * from "./files/keys.ts";
export { sendRecordsOnDisk } from "./files/sending.ts";
export * from "./files/tablets.ts";
export * from "./files/traces.ts";
export * from "./files/verdicts.ts";
export { workspaceOnDisk } from "./files/workspace.ts";
export * from "./netlist/index.ts";
export * from "./trace/index.ts";
