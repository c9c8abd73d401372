/** Every input is read once, so that its digest is of the very bytes that were used. */
import { closeSync, openSync, readSync } from "node:fs";
import type { z } from "zod";
import { blaming, excerpt } from "../../config/blame.js";
import { decodeText } from "../../input/exact-text.js";
import { InputError } from "../../core/errors.js";
import { checkJsonSize } from "../../input/json.js";
import { splitLines } from "../../core/lines.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { formatBytes } from "../../core/units.js";
import { sha256 } from "../../system/sha256.js";
import { errorMessage, systemCause } from "../../system/system-error.js";

export interface InputFile {
  path: string;
  bytes: Buffer;
  sha256: string;
}

export interface Line {
  number: number;
  text: string;
}

const CHUNK_BYTES = 256 * 1024;

/** The path may be a pipe, whose size is only known at its end. */
export function readInput(path: string, flags: string | number = "r"): InputFile {
  try {
    const descriptor = openSync(path, flags);
    try {
      const bytes = readBounded(descriptor);
      return { path, bytes, sha256: sha256(bytes) };
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw new InputError(`${path}: ${systemCause(error)}`);
  }
}

function readBounded(descriptor: number): Buffer {
  const chunks: Buffer[] = [];
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let totalBytes = 0; totalBytes <= STORAGE_LIMITS.inputBytes;) {
    const length = readSync(descriptor, buffer);
    if (length === 0) return Buffer.concat(chunks);
    chunks.push(Buffer.from(buffer.subarray(0, length)));
    totalBytes += length;
  }
  throw new InputError(`is larger than the limit of ${formatBytes(STORAGE_LIMITS.inputBytes)}`);
}

export function textOf(file: InputFile): string {
  return decodeText(file.bytes, file.path);
}

/** The lines that are neither blank nor comments, trimmed. A DOS end-of-file mark is dropped. */
export function contentLines(file: InputFile): Line[] {
  // eslint-disable-next-line no-control-regex
  const whole = textOf(file).replace(/\x1a\s*$/, "");
  const all = blaming(file.path, () => splitLines(whole, /\n|\r/, STORAGE_LIMITS.lines));
  return all.flatMap((raw, index) => {
    if (raw.length > STORAGE_LIMITS.lineLength) {
      const limit = `the limit of ${STORAGE_LIMITS.lineLength} characters`;
      throw new InputError(`${file.path}:${index + 1}: is longer than ${limit}`);
    }
    const text = raw.trim();
    return text === "" || text.startsWith("#") ? [] : [{ number: index + 1, text }];
  });
}

export function jsonOf(file: InputFile, text = textOf(file)): unknown {
  blaming(file.path, () => checkJsonSize(text));
  try {
    return JSON.parse(text);
  } catch (error) {
    const message = errorMessage(error);
    const offset = /at position (\d+)/.exec(message)?.[1];
    const line = offset === undefined ? "" : `:${text.slice(0, Number(offset)).split("\n").length}`;
    const cause = message.replace(/( in JSON)? at position.*| is not valid JSON/s, "");
    throw new InputError(`${file.path}${line}: not valid JSON: ${cause.replace(/\s+/g, " ")}`);
  }
}

/** A JSON file of a known shape. */
export function documentOf<Value>(file: InputFile, schema: z.ZodType<Value>): Value {
  const json = jsonOf(file);
  return blaming(file.path, () => checked(schema, json));
}

/** Complains of the first field that is wrong, by its path. */
export function checked<Value>(schema: z.ZodType<Value>, json: unknown): Value {
  const result = schema.safeParse(json, { reportInput: true });
  if (result.success) return result.data;
  const { issues } = result.error;
  // A mistyped key also makes the right one missing, and says more.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  const field = issue?.path.map(String).join(".");
  const cause =
    issue?.input === undefined
      ? "is missing"
      : issue.message.replace(/^Invalid input: /, "").replace(/^./, (first) => first.toLowerCase());
  throw new InputError(excerpt(field ? `${field}: ${cause}` : cause, 300));
}
