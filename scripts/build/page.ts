import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { writeFileWhole } from "../../src/files/io.ts";
import { PAGE_FILE } from "../../src/ui/page.ts";
import { licences, ROOT } from "./licences.ts";

const cspHash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** Bundles the page, with the bundled tablets, into the one file that `tablet ui` serves. */
export async function buildPage(): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ["web/main.tsx", "web/styles/main.css"],
    outdir: "dist",
    bundle: true,
    minify: true,
    target: "es2023",
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const [script, style] = [".js", ".css"].map((ext) => outputFiles.find(({ path }) => path.endsWith(ext))?.text ?? "");
  const policy = [
    "default-src 'none'",
    // The library compiles a netlist with `new Function`, from numbers alone.
    `script-src ${cspHash(script)} 'unsafe-eval'`,
    `style-src ${cspHash(style)}`,
    // The RPC is whichever one the user types.
    "connect-src http: https:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  const icon = encodeURIComponent(readFileSync(join(ROOT, "web/icon.svg"), "utf8"));
  await writeFileWhole(
    PAGE_FILE,
    `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>agent-tablet</title>
<link rel="icon" href="data:image/svg+xml,${icon}">
<style>${style}</style>
<body>
<noscript>This page runs tablets in your browser, so it needs JavaScript.</noscript>
<script>${script}</script>
<!--
${licences(metafile).replaceAll("-->", "")}
-->
</body>
</html>
`,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildPage();
