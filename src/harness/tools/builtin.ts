import { mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { z } from "zod";
import { messageOf } from "../../errors.ts";
import { readFileWith } from "../../files/io.ts";
import { decodeExactly } from "../../netlist/text.ts";
import { regularFile, workspacePath } from "../../files/paths.ts";
import type { BUILTIN_NAMES } from "../../task/schema.ts";
import type { Tool } from "./tool.ts";

function builtin<Args extends { path: string }>(
  description: string,
  schema: z.ZodType<Args>,
  work: (path: string, args: Args) => Promise<string>,
): (name: string) => Tool {
  return (name) => ({
    definition: { name, description, parameters: z.toJSONSchema(schema, { io: "input", target: "openapi-3.0" }) },
    async call(given, { workspace }) {
      try {
        const args = schema.parse(given);
        return { status: "returned", text: await work(await workspacePath(workspace, args.path), args) };
      } catch (error) {
        const reason = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
        return { status: "returned", text: `Error: ${reason}`, isError: true };
      }
    },
  });
}

const BUILTINS: Record<(typeof BUILTIN_NAMES)[number], (name: string) => Tool> = {
  read_file: builtin(
    "Read a text file in the workspace. Give `line` (from 1) and `lines` to read part of a long one.",
    z.object({ path: z.string(), line: z.int().min(1).max(1e9).default(1), lines: z.int().min(1).max(1e9).optional() }),
    async (path, { line, lines = Infinity }) => {
      const text = await readFileWith(await regularFile(path), decodeExactly);
      return text
        .split("\n")
        .slice(line - 1, line - 1 + lines)
        .join("\n");
    },
  ),
  write_file: builtin(
    "Create or replace a text file in the workspace.",
    z.object({ path: z.string(), content: z.string() }),
    async (path, { content }) => {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(await regularFile(path), content);
      return "Written.";
    },
  ),
  list_files: builtin("List a folder of the workspace.", z.object({ path: z.string().default(".") }), async (path) => {
    const entries = await readdir(path, { withFileTypes: true });
    return entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).join("\n");
  }),
};

/** One of the file tools that the harness carries out itself. */
export function builtinTool(name: keyof typeof BUILTINS): Tool {
  return BUILTINS[name](name);
}
