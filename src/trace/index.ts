/** Sessions: recording, replay, files and pages. No I/O, so it also runs in a browser. */
export * from "./file.ts";
export * from "./observations.ts";
export * from "./pages.ts";
export * from "./trace.ts";
export * from "./verify.ts";
