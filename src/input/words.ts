/** Cuts a line into words, by its quotes and backslashes. Nothing in it is ever expanded. */
import { InputError } from "../core/errors.js";
import { unquote } from "../core/shell-text.js";

interface Dialect {
  /** One word as it is written. */
  word: RegExp;
  unquote(word: string): string;
}

/** As a shell reads a line that has no operators. */
const SHELL: Dialect = {
  word: /(?:[^\s"'\\]|\\.?|"(?:[^"\\]|\\.)*"|'[^']*')+/y,
  unquote,
};

/** For sbatch, `#` starts a comment even within a word, and `\` escapes within any quotes. */
export const SBATCH: Dialect = {
  word: /(?:[^\s"'\\#]|\\.?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+/y,
  unquote: (word) =>
    word.replace(
      /\\(.?)|(["'])((?:\\.|[^\\])*?)\2/g,
      (_, escaped?: string, _quote?: string, quoted?: string) =>
        escaped ?? quoted?.replace(/\\(.)/g, "$1") ?? "",
    ),
};

/** The words of a line, up to a comment. */
export function wordsOf(line: string, dialect = SHELL): string[] {
  return rawWords(line, dialect).map((word) => dialect.unquote(word));
}

/** The line with `words` in place of its first word, and the rest as written. */
export function withFirstWord(line: string, ...words: string[]): string {
  const [first = ""] = rawWords(line, SHELL);
  return words.map(asWord).join(" ") + line.trimStart().slice(first.length);
}

/** Text that `wordsOf` reads as exactly this one word. */
export function asWord(text: string): string {
  return /^#|[\s"'\\]/.test(text) ? `'${text.replaceAll("'", `'\\''`)}'` : text;
}

function rawWords(line: string, dialect: Dialect): string[] {
  const words: string[] = [];
  let offset = 0;
  for (;;) {
    offset += matchAt(/\s*/y, line, offset).length;
    if (offset === line.length || line[offset] === "#") return words;
    const word = matchAt(dialect.word, line, offset);
    if (word === "") throw new InputError("a quote is never closed; close it, or put \\ before it");
    words.push(word);
    offset += word.length;
  }
}

function matchAt(pattern: RegExp, text: string, offset: number): string {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0] ?? "";
}
