import { isUtf8 } from "node:buffer";
import { InputError } from "../core/errors.js";

/**
 * The text of a file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, and
 * with any line ending. Bytes that would have to be altered are refused, naming their line.
 */
export function decodeText(bytes: Buffer, name: string): string {
  const text = decodeUtf16(bytes, name) ?? decodeUtf8(bytes, name);
  const unmarked = text.replace(/^\uFEFF+/, "");
  return unmarked.includes("\n") ? unmarked.replace(/\r+\n/g, "\n") : unmarked.replace(/\r/g, "\n");
}

function decodeUtf16(bytes: Buffer, name: string): string | null {
  const mark = bytes.length < 2 ? 0 : bytes.readUInt16BE(0);
  if (mark !== 0xfffe && mark !== 0xfeff) return null;
  try {
    return new TextDecoder(mark === 0xfffe ? "utf-16le" : "utf-16be", { fatal: true }).decode(
      bytes,
    );
  } catch {
    throw new InputError(`${name}: starts like UTF-16 but is not; save it as UTF-8`);
  }
}

function decodeUtf8(bytes: Buffer, name: string): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString("utf8");
  let start = 0;
  for (let number = 1; ; number += 1) {
    const end = bytes.indexOf("\n", start);
    const line = bytes.subarray(start, end === -1 ? undefined : end);
    if (line.includes(0)) {
      throw new InputError(`${name}:${number}: holds a zero byte; give lines of UTF-8 text`);
    }
    if (!isUtf8(line)) {
      throw new InputError(`${name}:${number}: is not UTF-8 text; convert it, as with iconv`);
    }
    start = end + 1;
  }
}
