/** Calls a test's server without the cost of a process, for the calls that are not under test. */
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { VERSION } from "../../src/core/version.js";
import { readOwner } from "../../src/system/owner.js";

const PATIENCE_MS = 2000;

/**
 * A GET, or with a body a POST. It works for any user's home. Null unless the server is plainly
 * there and soon agrees; all else is for snug's own client to deal with.
 */
export function shortcut(home: string, path: string, body?: object): Promise<unknown> {
  const owner = readOwner(home);
  if (owner?.home !== home || owner.door) return Promise.resolve(null);
  const options = {
    socketPath: owner.socket,
    method: body === undefined ? "GET" : "POST",
    path,
    headers: { "snug-version": VERSION },
    agent: false,
    signal: AbortSignal.timeout(PATIENCE_MS),
  };
  return new Promise((resolve, reject) => {
    request(options, (answer) =>
      json(answer).then((value) => resolve(answer.statusCode === 200 ? value : null), reject),
    )
      .on("error", reject)
      .end(JSON.stringify(body));
  }).catch(() => null);
}
