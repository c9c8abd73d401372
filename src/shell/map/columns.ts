/** Splits a `map`'s values into columns, as GNU parallel's `--colsep` does. */
import { runInNewContext } from "node:vm";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { errorCode, errorMessage } from "../../system/system-error.js";

/** No value can hold this, so a split row is kept as one string, which takes far less memory. */
export const BETWEEN_COLUMNS = "\0";

const MAX_COLUMNS = 10_000;
const LEAST_PATIENCE_MS = 5000;
const CHARACTERS_PER_MS = 1000;

/** Perl has these classes, and JavaScript would silently take them for their letters. */
const POSIX_CLASSES: Record<string, string> = {
  "[:space:]": "\\s",
  "[:blank:]": " \\t",
  "[:digit:]": "\\d",
  "[:alpha:]": "A-Za-z",
  "[:alnum:]": "A-Za-z\\d",
  "[:lower:]": "a-z",
  "[:upper:]": "A-Z",
  "[:punct:]": "!-/:-@[-`{-~",
};
const PERL_ONLY = /^(\[:|\\(?![bBcdDfknrsStwWx])[A-Za-z]|\\x\{)/;

export interface Separator {
  pattern: RegExp;
  /** As it was typed, for messages. */
  flag: string;
  trims: boolean;
}

/** What `--header` splits at without a `--colsep`. */
export const TABS: Separator = { pattern: /\t/, flag: "--header", trims: false };

export function parseColsep(text: string): Separator {
  const flag = `--colsep ${excerpt(text)}`.trimEnd();
  const source = text.replace(/\\x\{|\\[^]|\[:\^?[a-z]+:\]/g, (piece) => {
    const known = POSIX_CLASSES[piece] ?? (PERL_ONLY.test(piece) ? undefined : piece);
    if (known !== undefined) return known;
    throw new InputError(`${flag}: only Perl has ${piece}; give a JavaScript regular expression`);
  });
  const remedy = "it is a regular expression, so write | as '\\|'";
  let pattern: RegExp;
  try {
    pattern = new RegExp(source);
  } catch (error) {
    throw new InputError(
      `${flag}: ${errorMessage(error).split(": ").at(-1)?.toLowerCase()}; ${remedy}`,
    );
  }
  if (inTime(flag, LEAST_PATIENCE_MS, () => pattern.test(""))) {
    throw new InputError(`${flag} would split between all characters; ${remedy}`);
  }
  return { pattern, flag, trims: true };
}

/** Each line as its columns, with `BETWEEN_COLUMNS` between them. */
export function splitColumns(lines: string[], { pattern, flag, trims }: Separator): string[] {
  const split = (line: string): string => {
    // A group of the pattern gives a column too, which is undefined if it took no part.
    const cells: (string | undefined)[] = line.split(pattern, MAX_COLUMNS + 1);
    if (cells.length > MAX_COLUMNS) {
      throw new InputError(
        `${flag}: "${excerpt(line, 24)}" has over ${count(MAX_COLUMNS, "column")}`,
      );
    }
    return (trims ? cells.map((cell) => cell?.trim()) : cells).join(BETWEEN_COLUMNS);
  };
  const length = lines.reduce((sum, line) => sum + line.length, 0);
  const patienceMs = LEAST_PATIENCE_MS + Math.floor(length / CHARACTERS_PER_MS);
  return inTime(flag, patienceMs, () => lines.map(split));
}

/** A pattern such as `(a+)+b` can take years, and only a script's timeout can interrupt it. */
function inTime<Result>(flag: string, timeout: number, work: () => Result): Result {
  try {
    return runInNewContext("work()", { work }, { timeout }) as Result;
  } catch (error) {
    if (errorCode(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    const seconds = Math.round(timeout / 1000);
    throw new InputError(`${flag} was still matching after ${seconds}s; give a simpler pattern`);
  }
}
