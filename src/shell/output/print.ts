/**
 * Results go to stdout, and snug's own words to stderr. Both are written straight to their
 * descriptors: `process.stdout` would make a pipe non-blocking for all who share it.
 */
import { write, writeSync } from "node:fs";
import { safeText } from "../../core/safe-text.js";
import { isClosedTerminal } from "../../system/hang-up.js";
import { errorCode, systemCause } from "../../system/system-error.js";

export const STDOUT = 1;
export const STDERR = 2;
export type Descriptor = typeof STDOUT | typeof STDERR;

/** How long to wait on a full pipe that another process made non-blocking. */
const FULL_PIPE_PAUSE_MS = 2;

/** snug's own stdout or stderr, or another file that it writes as it goes, cannot be written. */
export class OutputError extends Error {
  override name = "OutputError";
  readonly code: string | undefined;

  constructor(cause: unknown, what = "the output") {
    super(`cannot write ${what}: ${systemCause(cause)}`);
    this.code = errorCode(cause);
  }
}

/** Writes text to stdout as it is. Users' text must have passed through `safeText`. */
export function print(text: string): void {
  writeNow(STDOUT, Buffer.from(text));
}

export function printLines(lines: string[]): void {
  print(lines.map((line) => `${line}\n`).join(""));
}

export function printJson(value: unknown, indent?: number): void {
  print(`${safeJson(value, indent)}\n`);
}

/** Prints one JSON array, of any size. No page may be empty. */
export async function printJsonArray(pages: AsyncIterable<object[]>): Promise<void> {
  let opening = "[";
  for await (const page of pages) {
    print(opening + safeJson(page).slice(1, -1));
    opening = ",";
  }
  print(opening === "[" ? "[]\n" : "]\n");
}

/** One line of snug's own on stderr. It is made safe here, and losing it is no failure. */
export function say(message: string): void {
  try {
    writeNow(STDERR, ownLine(message));
  } catch {
    // There is nowhere left to say so.
  }
}

export function ownLine(message: string): Buffer {
  return Buffer.from(`snug: ${safeText(message)}\n`);
}

const pendingWrites = new Set<{ since: number }>();

/** Writes a command's output. Signals are still handled while a slow reader holds it up. */
export async function writeBytes(descriptor: Descriptor, bytes: Buffer): Promise<void> {
  const pending = { since: Date.now() };
  pendingWrites.add(pending);
  try {
    for (let offset = 0; offset < bytes.length;) {
      offset += await writeSome(descriptor, bytes.subarray(offset));
    }
  } finally {
    pendingWrites.delete(pending);
  }
}

/** How long the oldest unfinished write has waited for its reader; null if there is none. */
export function stalledMs(): number | null {
  const [oldest] = pendingWrites;
  return oldest === undefined ? null : Date.now() - oldest.since;
}

function writeSome(descriptor: Descriptor, bytes: Buffer): Promise<number> {
  return new Promise((resolve, reject) => {
    write(descriptor, bytes, (error, written) => {
      if (error === null) resolve(written);
      else if (isClosedTerminal(descriptor, error.code)) resolve(bytes.length);
      else if (error.code === "EAGAIN") setTimeout(resolve, FULL_PIPE_PAUSE_MS, 0);
      else reject(new OutputError(error));
    });
  });
}

export function writeNow(descriptor: Descriptor, bytes: Buffer): void {
  for (let offset = 0; offset < bytes.length;) {
    try {
      offset += writeSync(descriptor, bytes, offset);
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") throw new OutputError(error);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_PAUSE_MS);
    }
  }
}

/** JSON in which no character can act on a terminal. */
export function safeJson(value: unknown, indent = 2): string {
  return JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
