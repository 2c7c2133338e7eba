/** A compiled module. It can be posted to a worker. */
export type WasmModule = object;

/** An instance's functions, with its memory. */
export type WasmExports<Functions> = Functions & { memory: { buffer: ArrayBuffer } };

// Node's types leave WebAssembly to the browser's library, which this project does not load.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => WasmModule;
  Instance: new (module: WasmModule) => { exports: unknown };
};

/** Compiles WebAssembly text. The assembler is loaded on first use. */
export async function compileWat(text: string): Promise<WasmModule> {
  const wabt = await (await import("wabt")).default();
  const parsed = wabt.parseWat("generated.wat", text);
  try {
    return new WebAssembly.Module(parsed.toBinary({}).buffer);
  } finally {
    parsed.destroy();
  }
}

/** Instantiates a module that imports nothing and exports its memory as `memory`. */
export function instantiate<Functions>(module: WasmModule): WasmExports<Functions> {
  return new WebAssembly.Instance(module).exports as WasmExports<Functions>;
}
