/** Every input is read once, so that its digest is of the very bytes that were used. */
import type { z } from "zod";
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { readBoundedSync } from "../../input/bytes.js";
import { exactText } from "../../input/exact-text.js";
import { checkJsonSize } from "../../input/json.js";
import { lineAt, splitLines } from "../../input/lines.js";
import { sha256 } from "../../system/sha256.js";
import { errorMessage } from "../../system/system-error.js";

export interface InputFile {
  path: string;
  bytes: Buffer;
  sha256: string;
}

export interface Line {
  number: number;
  text: string;
}

/** The path may be a pipe, whose size is only known at its end. */
export function readInput(path: string, flags: string | number = "r"): InputFile {
  const bytes = readBoundedSync(path, STORAGE_LIMITS.inputBytes, flags);
  return { path, bytes, sha256: sha256(bytes) };
}

export function textOf(file: InputFile): string {
  return exactText(file.bytes, file.path);
}

/** The lines that are neither blank nor comments, trimmed. A DOS end-of-file mark is dropped. */
export function contentLines(file: InputFile): Line[] {
  // eslint-disable-next-line no-control-regex
  const whole = textOf(file).replace(/\x1a\s*$/, "");
  const all = blaming(file.path, () => splitLines(whole, STORAGE_LIMITS.lines));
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
    const line = offset === undefined ? "" : `:${lineAt(text, Number(offset))}`;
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
