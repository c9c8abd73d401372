/** Reads one source of a `map`'s values from a file or from standard input. */
import { isUtf8 } from "node:buffer";
import { isatty } from "node:tty";
import { LIMITS } from "../../api/limits.js";
import { InputError } from "../../core/errors.js";
import { inputName, readBounded, STDIN } from "../../input/bytes.js";
import { exactText } from "../../input/exact-text.js";

const VALUES_MAX_BYTES = 256 * 1024 * 1024;

/** Blank lines are among them. */
export async function readValues(path: string, nullSeparated: boolean): Promise<string[]> {
  if (path === STDIN && isatty(0)) {
    throw new InputError("no values; give them after :::, or pipe in one to a line");
  }
  const bytes = await readBounded(path, VALUES_MAX_BYTES);
  const name = inputName(path);
  if (nullSeparated) return splitAtZeros(bytes, name);
  if (bytes.at(-1) === 0 && bytes.indexOf(0) > 0 && isUtf8(bytes)) {
    throw new InputError(`${name}: its values end in a zero byte; give -0`);
  }
  return split(exactText(bytes, name), "\n");
}

function splitAtZeros(bytes: Buffer, name: string): string[] {
  if (isUtf8(bytes)) return split(bytes.toString(), "\0");
  const raw = split(bytes.toString("latin1"), "\0");
  const index = raw.findIndex((value) => !isUtf8(Buffer.from(value, "latin1")));
  throw new InputError(`${name}: value ${index + 1} is not UTF-8; rename it`);
}

/** The last value need not have its terminator. */
function split(text: string, terminator: string): string[] {
  const values = text.split(terminator, LIMITS.runsPerBatch + 2);
  if (values.length > LIMITS.runsPerBatch + 1) {
    throw new InputError(`a batch has at most ${LIMITS.runsPerBatch} runs; split the values`);
  }
  if (values.at(-1) === "") values.pop();
  return values;
}
