/** Node's HTTP client, and the reading of what a server answers it. */
import type * as Http from "node:http";
import type { ErrorBody } from "../api/views.js";
import { ApiError, ConnectionBroken, notSnug } from "./errors.js";

/** What is used of an `IncomingMessage`. Reading it throws if it is cut short. */
export interface Reply extends AsyncIterable<Buffer> {
  statusCode?: number;
  headers: Http.IncomingHttpHeaders;
}

/**
 * `node:http`, as CommonJS has it, and only when it is needed. From Node 22 on, an `import` of it
 * loads `fetch`, whose WebAssembly ends the program under `ulimit -v`.
 */
export function nodeHttp(): typeof Http {
  return process.getBuiltinModule("node:http");
}

export async function readJson<Answer>(response: Reply): Promise<Answer> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of response) chunks.push(chunk);
  } catch {
    throw new ConnectionBroken();
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString()) as Answer;
  } catch {
    throw notSnug(response.statusCode);
  }
}

export async function readRefusal(response: Reply): Promise<ApiError> {
  const error = (await readJson<Partial<ErrorBody> | null>(response))?.error;
  if (typeof error?.message !== "string") throw notSnug(response.statusCode);
  return new ApiError(error.code, error.message);
}
