import { parentPort } from "node:worker_threads";
import { Exit, runYosys } from "@yowasp/yosys";
import { decodeText } from "../../netlist/text.ts";

/** A script for yosys, the only files that it can see, and the files to hand back. */
export interface YosysRequest {
  script: string;
  files: Record<string, string | Uint8Array>;
  results: string[];
}

/** What yosys printed, with the files if it succeeded. A crash is an error of the thread. */
export interface YosysReply {
  log: string;
  results?: (Uint8Array | undefined)[];
}

async function answer({ script, files, results }: YosysRequest): Promise<YosysReply> {
  const chunks: Uint8Array[] = [];
  const collect = (bytes: Uint8Array | null): void => void (bytes && chunks.push(bytes.slice()));
  let found: YosysReply["results"];
  try {
    const written = await runYosys(["-q", "-p", script], files, {
      stdout: collect,
      stderr: collect,
      decodeASCII: false,
    });
    found = results.map((name) => written?.[name] as Uint8Array | undefined);
  } catch (error) {
    if (!(error instanceof Exit)) throw error;
  }
  return { log: decodeText(Buffer.concat(chunks)), results: found };
}

parentPort?.on(
  "message",
  (request: YosysRequest) => void answer(request).then((reply) => parentPort?.postMessage(reply)),
);
