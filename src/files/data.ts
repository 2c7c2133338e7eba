// The command hook loads this file, so it imports nothing.

/** The data folder, unless `--data` or `TABLET_DATA` names another. */
export const DEFAULT_DATA = ".tablet";
/** In it: the token that the gateway generated and, while one runs, where it listens and its process. */
export const TOKEN_FILE = "token";
export const ADDRESS_FILE = "gateway.url";
export const PID_FILE = "gateway.pid";
/** The script that a client's settings run. */
export const HOOK_FILE = "hook";
/** In the workspace of a job: its id, and its tablet. */
export const JOB_FILE = "job.json";
export const JOB_TABLET_FILE = "tablet.json";
