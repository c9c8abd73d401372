/** Reads the bytes of a file or a pipe, within a limit. */
import { closeSync, createReadStream, openSync, readSync } from "node:fs";
import { InputError } from "../core/errors.js";
import { formatBytes } from "../core/units.js";
import { errorCode, systemCause } from "../system/system-error.js";

/** The path that stands for standard input. */
export const STDIN = "-";
const CHUNK_BYTES = 256 * 1024;

/** What messages call a path. */
export function inputName(path: string): string {
  return path === STDIN ? "stdin" : path;
}

export async function* readChunks(path: string): AsyncGenerator<Buffer> {
  if (path === STDIN && process.stdin.isTTY) {
    throw new InputError("-: standard input is a terminal; pipe the input in, or name a file");
  }
  try {
    yield* path === STDIN ? process.stdin : createReadStream(path);
  } catch (error) {
    throw asInputError(error, inputName(path));
  }
}

export async function readBounded(path: string, maxBytes: number): Promise<Buffer> {
  return Buffer.concat(await gather(readChunks(path), inputName(path), maxBytes));
}

/** For callers that cannot wait. Here `-` is a file like any other. */
export function readBoundedSync(path: string, maxBytes: number, flags: string | number): Buffer {
  const chunks: Buffer[] = [];
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, flags);
    for (let totalBytes = 0; totalBytes <= maxBytes;) {
      const length = readSync(descriptor, buffer);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(buffer.subarray(0, length)));
      totalBytes += length;
    }
  } catch (error) {
    throw asInputError(error, path);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  throw tooLarge(path, maxBytes);
}

/** All of a stream of bytes or text. It stops at the limit, since a pipe may never end. */
export async function gather<Piece extends Buffer | string>(
  pieces: AsyncIterable<Piece>,
  name: string,
  maxLength: number,
): Promise<Piece[]> {
  const all: Piece[] = [];
  let length = 0;
  for await (const piece of pieces) {
    length += piece.length;
    if (length > maxLength) throw tooLarge(name, maxLength);
    all.push(piece);
  }
  return all;
}

/** Names a system call's failure on a path that the user gave. Other errors stay as they are. */
export function asInputError(error: unknown, name: string): unknown {
  const { syscall, path = name } = error as NodeJS.ErrnoException;
  if (syscall === undefined) return error;
  const cause = errorCode(error) === "EISDIR" ? "is a folder; name a file" : systemCause(error);
  return new InputError(`${path}: ${cause}`);
}

function tooLarge(name: string, maxBytes: number): InputError {
  return new InputError(`${name}: is larger than the limit of ${formatBytes(maxBytes)}`);
}
