import { z } from "zod";
import { messageOf, quote, TabletError } from "../../errors.ts";
import { type Output, runCommand } from "../../files/command.ts";
import type { ToolSpec } from "../task-schema.ts";
import type { Vault } from "../vault.ts";
import type { Tool } from "./tool.ts";

/** `EX_TEMPFAIL` of sysexits.h: by it a command says that it did nothing and may be tried again. */
const TRY_AGAIN = 75;

/** The first characters after a cut may be the end of a secret, which redaction would no longer recognise. */
const CUT_MARGIN = 1 << 17;

function shown({ text, cut }: Output): string {
  return cut ? `[earlier output was dropped]\n${text.slice(CUT_MARGIN)}` : text;
}

/** A tool that is a command. It reads its arguments as JSON on standard input, and prints its result. */
export function functionTool(spec: Extract<ToolSpec, { type: "function" }>, vault: Vault): Tool {
  const { name, description, parameters } = spec;
  let schema: z.ZodType;
  try {
    schema = z.fromJSONSchema(parameters);
  } catch (error) {
    throw new TabletError(`the parameters of the tool ${quote(name)} cannot be checked: ${messageOf(error)}`);
  }
  return {
    definition: { name, description, parameters },
    async call(args, place, signal) {
      const { error } = schema.safeParse(args);
      if (error) return { status: "returned", text: `Not run, as the arguments are wrong:\n${z.prettifyError(error)}` };
      const result = await runCommand(
        {
          command: [...place.prefix, ...spec.command],
          cwd: place.workspace,
          env: { ...place.env, ...spec.env, ...vault.reveal(spec.secrets) },
        },
        { input: `${JSON.stringify(args)}\n`, timeoutMs: spec.timeout, signal },
      );
      if (result.kind !== "exited") {
        return { status: result.kind === "unstarted" ? "failed" : "unknown", text: `it ${result.reason}` };
      }
      const { status, stdout, stderr } = result;
      if (status === TRY_AGAIN) return { status: "failed", text: `it exited with status ${TRY_AGAIN} (try again)` };
      const parts = [shown(stdout), stderr.text && `[stderr]\n${shown(stderr)}`, status && `[exit status ${status}]`];
      return { status: "returned", text: parts.filter(Boolean).join("\n"), exitCode: status };
    },
  };
}
