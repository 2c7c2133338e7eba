import { z } from "zod";
import { messageOf, quote, TabletError } from "../../errors.ts";
import { type Output, runCommand } from "../../files/command.ts";
import { formatCount } from "../../format.ts";
import type { ToolSpec } from "../../task/schema.ts";
import type { Vault } from "../vault.ts";
import { commandIn, type Tool } from "./tool.ts";

/** `EX_TEMPFAIL` of sysexits.h: by it a command says that it did nothing and may be tried again. */
const TRY_AGAIN = 75;

/** Of each end of output that was too long to keep whole. */
const SHOWN_CHARS = 30_000;
/** The text beside a cut may be a piece of a secret, which redaction cannot recognise, so it is never shown. */
const CUT_MARGIN = 1 << 17;

function shown({ start, text, bytes }: Output, { redact }: Vault): string {
  if (start === undefined) return text;
  const first = redact(start).slice(0, -CUT_MARGIN).slice(0, SHOWN_CHARS);
  const last = redact(text).slice(CUT_MARGIN).slice(-SHOWN_CHARS);
  return `${first}\n[the middle of ${formatCount(bytes)} bytes is left out]\n${last}`;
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
    async call(args, environment, signal) {
      const { error } = schema.safeParse(args);
      if (error)
        return {
          status: "returned",
          isError: true,
          text: `Not run, as the arguments are wrong:\n${z.prettifyError(error)}`,
        };
      const result = await runCommand(
        await commandIn(environment, spec.command, { ...spec.env, ...vault.reveal(spec.secrets) }),
        { input: `${JSON.stringify(args)}\n`, timeoutMs: spec.timeout, signal },
      );
      if (result.kind !== "exited") {
        return { status: result.kind === "unstarted" ? "failed" : "unknown", text: `it ${result.reason}` };
      }
      const { status, stdout, stderr } = result;
      if (status === TRY_AGAIN) return { status: "failed", text: `it exited with status ${TRY_AGAIN} (try again)` };
      const parts = [
        shown(stdout, vault),
        stderr.text && `[stderr]\n${shown(stderr, vault)}`,
        status && `[exit status ${status}]`,
      ];
      return { status: "returned", text: parts.filter(Boolean).join("\n"), exitCode: status };
    },
  };
}
