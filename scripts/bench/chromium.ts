import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** The browser that the page's tests and benchmark drive: `CHROMIUM` if set, otherwise the first on PATH. */
export const CHROMIUM: string | undefined =
  process.env.CHROMIUM ||
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

/** Starts headless Chromium with a new profile and none of its own network traffic. */
export async function launchChromium(): Promise<Browser> {
  if (!CHROMIUM) throw new Error("Chromium is not on PATH; install it, or set CHROMIUM to its full path");
  const { chromium } = await import("playwright-core");
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath: CHROMIUM, args });
}
