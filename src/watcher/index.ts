/** Watches an escrow's open claims, and challenges the bad ones. */
export type { AlarmReason, WatcherEventName, Outstanding, SkipReason, Summary, WatchEvent } from "./events.ts";
export type { Price, Watched, WatchOptions } from "./options.ts";
export { exitStatus, watch, watchOnce } from "./run.ts";
export { createWatcher, type Watcher } from "./watcher.ts";
