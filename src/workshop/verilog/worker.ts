import { parentPort } from "node:worker_threads";
import { Exit, runYosys } from "@yowasp/yosys";
import { decodeText } from "../../netlist/text.ts";

/** A script for yosys, the only files that it can see, and the file to hand back. */
export interface YosysRequest {
  script: string;
  files: Record<string, string>;
  result: string;
}

/** What yosys printed, with the file if it succeeded. A crash is an error of the thread. */
export interface YosysReply {
  log: string;
  result?: string;
}

async function answer({ script, files, result }: YosysRequest): Promise<YosysReply> {
  const chunks: Uint8Array[] = [];
  const collect = (bytes: Uint8Array | null): void => void (bytes && chunks.push(bytes.slice()));
  let text: string | undefined;
  try {
    const written = await runYosys(["-q", "-p", script], files, {
      stdout: collect,
      stderr: collect,
      decodeASCII: false,
    });
    text = decodeText(written?.[result] as Uint8Array);
  } catch (error) {
    if (!(error instanceof Exit)) throw error;
  }
  return { log: decodeText(Buffer.concat(chunks)), result: text };
}

parentPort?.on(
  "message",
  (request: YosysRequest) => void answer(request).then((reply) => parentPort?.postMessage(reply)),
);
