import { parentPort } from "node:worker_threads";
import { Exit, runYosys } from "@yowasp/yosys";
import { decodeText } from "../../netlist/text.ts";

/** A script for yosys, the only files that it can see, and the files to hand back. */
export interface YosysRequest {
  script: string;
  files: Record<string, string | Uint8Array>;
  results: string[];
}

/** What yosys said; and if it succeeded, its standard output and the files. A crash is an error of the thread. */
export interface YosysReply {
  log: string;
  output?: string;
  results?: (Uint8Array | undefined)[];
}

async function answer({ script, files, results }: YosysRequest): Promise<YosysReply> {
  const [output, log]: Uint8Array[][] = [[], []];
  const into = (chunks: Uint8Array[]) => (bytes: Uint8Array | null) => void (bytes && chunks.push(bytes.slice()));
  const text = (chunks: Uint8Array[]): string => decodeText(Buffer.concat(chunks));
  try {
    const streams = { stdout: into(output), stderr: into(log), decodeASCII: false };
    const written = await runYosys(["-q", "-p", script], files, streams);
    const found = results.map((name) => written?.[name] as Uint8Array | undefined);
    return { log: text(log), output: text(output), results: found };
  } catch (error) {
    if (!(error instanceof Exit)) throw error;
    return { log: text(log) };
  }
}

parentPort?.on(
  "message",
  (request: YosysRequest) => void answer(request).then((reply) => parentPort?.postMessage(reply)),
);
