import { createReadStream } from "node:fs";
import { InputError } from "../core/errors.js";
import { formatBytes } from "../core/units.js";
import { systemCause } from "../system/system-error.js";

/** All of a file or pipe; or with null, of standard input. */
export async function readBounded(path: string | null, maxBytes: number): Promise<Buffer> {
  const name = path ?? "stdin";
  const chunks: Buffer[] = [];
  let totalBytes = 0;
  try {
    const stream = path === null ? process.stdin : createReadStream(path);
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      totalBytes += chunk.length;
      if (totalBytes > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InputError(`${name}: ${systemCause(error)}`);
  }
  if (totalBytes <= maxBytes) return Buffer.concat(chunks);
  throw new InputError(`${name}: is over the limit of ${formatBytes(maxBytes)}; split it`);
}
