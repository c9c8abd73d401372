import { InputError } from "../core/errors.js";
import { HISTORY_LIMITS, limitText } from "../history/limits.js";
import { UnknownFormatError } from "./records-text.js";

export interface Line {
  text: string;
  /** From 1. */
  number: number;
  /** No line break follows it, so its writer may not have finished it. */
  open: boolean;
}

/** Calls `take` with every line, whether lines end in LF, CRLF or CR. */
export async function forEachLine(
  pieces: AsyncIterable<string>,
  path: string,
  take: (line: Line) => void,
): Promise<void> {
  let rest = "";
  let number = 1;
  let afterCarriageReturn = false;
  for await (const piece of pieces) {
    const fresh = afterCarriageReturn && piece.startsWith("\n") ? piece.slice(1) : piece;
    afterCarriageReturn = piece.endsWith("\r");
    const texts = fresh.split(fresh.includes("\r") ? /\r*\n|\r+/ : "\n");
    texts[0] = rest + texts[0];
    if (texts[0].length > HISTORY_LIMITS.lineLength) throw tooLong(path, number);
    rest = texts.pop() ?? "";
    for (const text of texts) take({ text, number: number++, open: false });
  }
  if (rest !== "") take({ text: rest, number, open: true });
}

function tooLong(path: string, number: number): InputError {
  const Refusal = number === 1 ? UnknownFormatError : InputError;
  return new Refusal(
    `${path}:${number}: a line of more than ${limitText(HISTORY_LIMITS.lineLength)} characters; ` +
      "give a file with one record on each line",
  );
}
