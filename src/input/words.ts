/** A list's line is words as a shell would split them, but nothing in it is ever expanded. */
import { InputError } from "../core/errors.js";

const WORD = /(?:[^\s"'\\]|\\.?|"(?:[^"\\]|\\.)*"|'[^']*')+/y;
const QUOTED = /\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'/g;
const GAP = /\s*/y;

/** The words of a line, up to a comment. */
export function wordsOf(line: string): string[] {
  return rawWords(line).map((word) => word.replace(QUOTED, unquote));
}

/** The line with another first word, and the rest as written. */
export function withFirstWord(line: string, word: string): string {
  const [first = ""] = rawWords(line);
  return asWord(word) + line.trimStart().slice(first.length);
}

/** Text that `wordsOf` reads as exactly this one word. */
export function asWord(text: string): string {
  return /^#|[\s"'\\]/.test(text) ? `'${text.replaceAll("'", `'\\''`)}'` : text;
}

function rawWords(line: string): string[] {
  const words: string[] = [];
  let offset = 0;
  for (;;) {
    offset += matchAt(GAP, line, offset).length;
    if (offset === line.length || line[offset] === "#") return words;
    const word = matchAt(WORD, line, offset);
    if (word === "") throw new InputError("a quote is never closed; close it, or put \\ before it");
    words.push(word);
    offset += word.length;
  }
}

function matchAt(pattern: RegExp, text: string, offset: number): string {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0] ?? "";
}

function unquote(_match: string, escaped?: string, double?: string, single?: string): string {
  return escaped ?? double?.replace(/\\(["\\])/g, "$1") ?? single ?? "";
}
