import { TabletError } from "../errors.ts";

/** A request that the gateway turns down, with the HTTP status that says why. */
export class GatewayError extends TabletError {
  override name = "GatewayError";
  override readonly exitCode: number;
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
    this.exitCode = status === 409 ? 1 : 2;
  }
}

/** The request is well formed, but the session's state does not allow it. */
export function conflict(message: string): GatewayError {
  return new GatewayError(409, message);
}
