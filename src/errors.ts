/** An expected failure: bad input, a missing file, no connection. The command exits with `exitCode`. */
export class TabletError extends Error {
  override name = "TabletError";
  readonly exitCode: number = 2;
}

/** The question was understood and the answer is no: an invalid trace, a call that a contract refuses. */
export class RefusedError extends TabletError {
  override name = "RefusedError";
  override readonly exitCode: number = 1;
}

/** The session has not finished or aborted, so there is nothing to judge or pay. */
export class IncompleteError extends TabletError {
  override name = "IncompleteError";
  override readonly exitCode: number = 3;
}

/** A request that is turned down, with the HTTP status that says why. */
export class RequestError extends TabletError {
  override name = "RequestError";
  override readonly exitCode: number;
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
    this.exitCode = status === 409 ? 1 : 2;
  }
}

/** The request is well formed, but the present state does not allow it. */
export function conflict(message: string): RequestError {
  return new RequestError(409, message);
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Says where an expected error happened, such as a file or a line, and keeps its exit status. */
export function locate(error: unknown, place: string): unknown {
  if (error instanceof TabletError) error.message = `${place}: ${error.message}`;
  return error;
}

/** Runs `work`, naming `place` in any expected error. */
export function within<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw locate(error, place);
  }
}

/** What moves a cursor or reorders text. Names and messages from files and nodes reach terminals and pages. */
export const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}]+/gu;

/** Quotes a user's text for a message: short, on one line, with control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}
