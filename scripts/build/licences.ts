import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Metafile } from "esbuild";

/** The folder that bundles are built from. */
export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

/** The licences of the packages inside a bundle, which must travel with it. */
export function licences({ outputs }: Metafile): string {
  const used = Object.values(outputs).flatMap(({ inputs }) => Object.entries(inputs));
  const folders = used.flatMap(
    ([path, { bytesInOutput }]) => (bytesInOutput && /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0]) || [],
  );
  return [...new Set(folders)]
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder))
        .filter((name) => /^licen[cs]e/i.test(name))
        .map((name) => `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(ROOT, folder, name), "utf8")}`),
    )
    .join("\n");
}
