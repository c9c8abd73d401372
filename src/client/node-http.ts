/** Node's HTTP client, and the reading of what a server answers it. */
import type { IncomingMessage } from "node:http";
import type { ErrorBody } from "../api/views.js";
import { ApiError, ConnectionBroken, notSnug } from "./errors.js";

/**
 * `node:http`, as CommonJS has it. From Node 22 on, an `import` of it loads `fetch`, whose
 * WebAssembly ends the program under `ulimit -v`.
 */
export const { Agent, request } = process.getBuiltinModule("node:http");

export async function readJson<Answer>(response: IncomingMessage): Promise<Answer> {
  const bytes = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on("data", (chunk: Buffer) => chunks.push(chunk));
    response.on("end", () => resolve(Buffer.concat(chunks)));
    response.on("error", () => reject(new ConnectionBroken()));
  });
  try {
    return JSON.parse(bytes.toString()) as Answer;
  } catch {
    throw notSnug(response.statusCode);
  }
}

export async function readRefusal(response: IncomingMessage): Promise<ApiError> {
  const error = (await readJson<Partial<ErrorBody> | null>(response))?.error;
  if (typeof error?.message !== "string") throw notSnug(response.statusCode);
  return new ApiError(error.code, error.message);
}
