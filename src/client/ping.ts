import type { IncomingMessage, RequestOptions } from "node:http";
import { pathOf } from "./calls.js";
import { nodeHttp, readRefusal } from "./node-http.js";

const PING_MS = 3000;

/**
 * Resolves to null if a server answers there as the leader, and else to the reason. A `patient` one
 * has no time limit.
 */
export function ping(
  place: RequestOptions,
  signal?: AbortSignal,
  { patient = false } = {},
): Promise<Error | null> {
  return new Promise((resolve) => {
    const settle = (failure: Error | null): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abandon);
      resolve(failure);
    };
    const abandon = (): void => {
      settle(new Error("no answer"));
      outgoing.destroy();
    };
    const answered = (response: IncomingMessage): void => {
      if (response.statusCode !== 200) return void readRefusal(response).then(settle, settle);
      response.on("error", settle).on("end", () => settle(null));
      response.resume();
    };
    const outgoing = nodeHttp().request({ ...place, path: pathOf("GET /v1/ping") }, answered);
    outgoing.on("error", settle).end();
    const timer = patient ? undefined : setTimeout(abandon, PING_MS);
    signal?.addEventListener("abort", abandon);
  });
}
