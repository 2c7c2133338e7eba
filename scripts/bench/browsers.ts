import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";
import type { Browser as FirefoxBrowser } from "puppeteer-core";

function onPath(...names: string[]): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));
}

/** The browser that the page's tests and benchmark drive: `CHROMIUM` if set, otherwise the first on PATH. */
export const CHROMIUM = process.env.CHROMIUM || onPath("chromium", "chromium-browser", "google-chrome");

/** The browser that the page's main paths also run in: `FIREFOX` if set, otherwise the first on PATH. */
export const FIREFOX = process.env.FIREFOX || onPath("firefox-esr", "firefox");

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

/** The same for Firefox, over WebDriver BiDi. Playwright can drive only its own build of it. */
export async function launchFirefox(): Promise<FirefoxBrowser> {
  if (!FIREFOX) throw new Error("Firefox is not on PATH; install it, or set FIREFOX to its full path");
  const { launch } = await import("puppeteer-core");
  const extraPrefsFirefox = {
    // Without names to look up, only loopback addresses can be reached, whatever service Firefox adds next.
    "network.dns.disabled": true,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "dom.push.connection.enabled": false,
    "app.normandy.enabled": false,
  };
  return launch({ browser: "firefox", executablePath: FIREFOX, extraPrefsFirefox, timeout: 120_000 });
}
