/** The text of settings, scripts and values, in which nothing may be guessed or replaced. */
import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../core/errors.js";
import { lineAt, REPLACEMENT } from "./lines.js";

/**
 * Takes UTF-8, or UTF-16 with a byte-order mark, and ends every line in LF. Bytes that would have
 * to be altered are refused, naming their line.
 */
export function exactText(bytes: Buffer, name: string): string {
  const text = withLineFeeds(legacyHookDecode(bytes).replace(/^\uFEFF+/, ""));
  const refuse = (character: string, cause: string): void => {
    const offset = text.indexOf(character);
    if (offset >= 0) throw new InputError(`${name}:${lineAt(text, offset)}: ${cause}`);
  };
  refuse("\0", "holds a zero byte; give lines of UTF-8 text");
  // In sound UTF-8 the character was really given.
  if (!isUtf8(bytes)) refuse(REPLACEMENT, "is not UTF-8 text; convert it, as with iconv");
  return text;
}

/** In a file that has LFs, a lone CR is part of its line. */
function withLineFeeds(text: string): string {
  return text.replace(text.includes("\n") ? /(?<!\r)\r+\n/g : /\r/g, "\n");
}
