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
    const fresh = afterCarriageReturn && piece.startsWith("\n") ? piece.slice(1) : piece;
    afterCarriageReturn = piece.endsWith("\r");
    const texts = splitLines(fresh);
    texts[0] = rest + texts[0];
    if (texts[0].length > maxLength) throw tooLong(name, number, maxLength);
    rest = texts.pop() ?? "";
    for (const text of texts) take({ text, number: number++, open: false });
  }
  if (rest !== "") take({ text: rest, number, open: true });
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
