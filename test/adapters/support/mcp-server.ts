import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

// The test runner imports every file here; only as a program does this one serve.
if (import.meta.main) {
  const server = new McpServer({ name: "files", version: "1" });
  server.registerTool("touch", { inputSchema: { path: z.string() } }, ({ path }) => {
    writeFileSync(path, "");
    return { content: [{ type: "text", text: "made" }] };
  });
  await server.connect(new StdioServerTransport());
}
