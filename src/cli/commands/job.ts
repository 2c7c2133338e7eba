import type { Command } from "commander";
import { registerClosing } from "../job/close.ts";
import { registerLink } from "../job/link.ts";
import { registerOpen } from "../job/open.ts";
import { registerReject } from "../job/reject.ts";
import { registerShow } from "../job/show.ts";
import { registerSigning } from "../job/sign.ts";
import { registerSubmitting } from "../job/submit.ts";
import { registerTrace } from "../job/trace.ts";

export function register(command: Command): void {
  for (const add of [
    registerOpen,
    registerLink,
    registerSigning,
    registerReject,
    registerSubmitting,
    registerClosing,
    registerShow,
    registerTrace,
  ])
    add(command);
}
