/** Cuts text into lines, whether they end in LF, CRLF or CR. */
import { InputError } from "../core/errors.js";

/** What a decoder puts for bytes that it cannot read. */
export const REPLACEMENT = "\uFFFD";

export interface Line {
  text: string;
  /** From 1. */
  number: number;
  /** No line break follows it, so its writer may not have finished it. */
  open: boolean;
  /** A text that holds it, from the offset `at`. Neighbouring lines mostly share theirs. */
  piece: string;
  at: number;
}

export function lineOf(text: string, number: number, open = false): Line {
  return { text, number, open, piece: text, at: 0 };
}

/** The file holds something other than records. In a folder, such a file is passed over. */
export class UnknownFormatError extends InputError {}

/** The last item is what follows the last line break. Too many are refused before all are cut. */
export function splitLines(text: string, most = text.length): string[] {
  const lines = text.split(text.includes("\r") ? /\r*\n|\r+/ : "\n", most + 2);
  if (lines.length > most + 1) throw new InputError(`has more lines than the limit of ${most}`);
  return lines;
}

/** Calls `take` with every line of a text that comes in pieces. */
export async function forEachLine(
  pieces: AsyncIterable<string>,
  name: string,
  maxLength: number,
  take: (line: Line) => void,
): Promise<void> {
  let rest = "";
  let number = 1;
  let afterCarriageReturn = false;
  for await (const piece of pieces) {
    let at = afterCarriageReturn && piece.startsWith("\n") ? 1 : 0;
    afterCarriageReturn = piece.endsWith("\r");
    let feedAt = -1;
    let returnAt = -1;
    for (;;) {
      if (feedAt < at) feedAt = indexOrEnd(piece, "\n", at);
      if (returnAt < at) returnAt = indexOrEnd(piece, "\r", at);
      const end = Math.min(feedAt, returnAt);
      const text = piece.slice(at, end);
      if (rest.length + text.length > maxLength) throw tooLong(name, number, maxLength);
      if (end === piece.length) break;
      take(rest === "" ? { text, number, open: false, piece, at } : lineOf(rest + text, number));
      rest = "";
      number += 1;
      at = end;
      while (at < feedAt && piece[at] === "\r") at++;
      if (at === feedAt && at < piece.length) at++;
    }
    rest += piece.slice(at);
  }
  if (rest !== "") take(lineOf(rest, number, true));
}

function indexOrEnd(text: string, wanted: string, from: number): number {
  const at = text.indexOf(wanted, from);
  return at < 0 ? text.length : at;
}

/** The number of the line that holds an offset. */
export function lineAt(text: string, offset: number): number {
  const end = text.includes("\n") ? "\n" : "\r";
  let number = 1;
  for (let at = text.indexOf(end); at >= 0 && at < offset; at = text.indexOf(end, at + 1)) number++;
  return number;
}

function tooLong(name: string, number: number, maxLength: number): InputError {
  const Refusal = number === 1 ? UnknownFormatError : InputError;
  return new Refusal(
    `${name}:${number}: a line of more than ${maxLength.toLocaleString("en-US")} characters; ` +
      "give a file with one record on each line",
  );
}
