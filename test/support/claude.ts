import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** Where `npm run install:clients` puts Claude Code and Codex. */
export const CLIENTS = fileURLToPath(new URL("../../scripts/clients/node_modules", import.meta.url));

export function claudeBinary(): string | undefined {
  const scope = join(CLIENTS, "@anthropic-ai");
  const paths = existsSync(scope) ? readdirSync(scope).map((name) => join(scope, name, "claude")) : [];
  return paths.find((path) => existsSync(path));
}

/** Points Claude Code at a mock model, which is also its proxy, so that nothing it sends leaves the machine. */
export function claudeEnvironment(origin: string, home: string): Record<string, string> {
  return {
    HTTP_PROXY: origin,
    HTTPS_PROXY: origin,
    NO_PROXY: "127.0.0.1",
    HOME: home,
    CLAUDE_CONFIG_DIR: join(home, ".claude"),
    ANTHROPIC_BASE_URL: origin,
    ANTHROPIC_API_KEY: "mock",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
  };
}
