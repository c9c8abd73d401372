import type { ErrorBody } from "../api/views.js";

/** The server answered with a refusal. */
export class ApiError extends Error {
  override name = "ApiError";

  constructor(
    readonly code: ErrorBody["error"]["code"],
    message: string,
  ) {
    super(message);
  }
}

/** No server could be reached or started. */
export class ServerUnavailable extends Error {
  override name = "ServerUnavailable";
}

/** A server is there and does not answer, and the caller would not wait. */
export class ServerSilent extends ServerUnavailable {}

/** A server's certificate did not pass, so nothing was sent to it. */
export class Untrusted extends Error {
  override name = "Untrusted";
}

/** A log that was read lacks some of what its command wrote. */
export class IncompleteOutput extends Error {
  override name = "IncompleteOutput";
}

/** The connection broke after the call was sent, so the server may have acted on it. */
export class ConnectionBroken extends ServerUnavailable {
  constructor() {
    super("the connection to the server broke; see `snug server status`");
  }
}

/** Something else answered, such as a proxy. */
export function notSnug(status: number | undefined): ServerUnavailable {
  return new ServerUnavailable(`the answer (HTTP ${status}) is not a snug server's`);
}
