/** The text of what other tools recorded, which may be packed, huge and in any encoding. */
import { pipeline, type Transform } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError } from "../core/errors.js";
import { errorCode, errorMessage } from "../system/system-error.js";
import { lineAt, REPLACEMENT, UnknownFormatError } from "./lines.js";

/** It comes without types, and has no public way to tell the encoding that it chose. */
interface Library {
  default: new (options: typeof DETECTION) => Transform & { _detectedEncoding: string };
}

/** With the library's own least confidence, one early stray byte turns UTF-8 into Latin-1. */
const DETECTION = { consumeSize: 64 * 1024, minConfidence: 0.9 };
const MAGIC_BYTES = 8;
const GZIP_MAGIC = "1f8b";

/** Containers that snug does not open, by their first bytes in hex. */
const PACKED: [magic: RegExp, remedy: string][] = [
  [/^(504b0304|d0cf11e0)/, "a spreadsheet or a zip archive; save it as CSV, or unpack it"],
  [/^425a683.3141/, "packed with bzip2; pipe it in through bzcat, and name the file -"],
  [/^fd377a585a/, "packed with xz; pipe it in through xzcat, and name the file -"],
  [/^28b52ffd/, "packed with zstd; pipe it in through zstdcat, and name the file -"],
];

/** A file's text in pieces, unpacked and decoded. The first piece is long enough to judge it by. */
export async function* recordsText(
  bytes: AsyncIterableIterator<Buffer>,
  name: string,
  note: (topic: string, text: string) => void,
): AsyncGenerator<string> {
  // Its tables are large, so only a command that reads such a file loads it.
  const { default: Decoder } = (await import("autodetect-decoder-stream")) as Library;
  // A failure of any stream reaches the reader of the last, so the callbacks have nothing to do.
  const decoder = pipeline(await unpacked(bytes, name), new Decoder(DETECTION), () => {});
  let isFirst = true;
  /** Where the next piece starts. Null once a stray byte has been reported. */
  let line: number | null = 1;
  try {
    for await (const piece of decoder as AsyncIterable<string>) {
      const encoding = decoder._detectedEncoding;
      if (isFirst && /^[^\n]*\0/.test(piece.slice(0, 512))) throw notText(name);
      if (isFirst && !/^utf/i.test(encoding)) {
        const remedy = "if names look wrong, convert it with iconv";
        note("encoding", `${name} is not UTF-8, so it was read as ${encoding}; ${remedy}`);
      }
      isFirst = false;
      if (line !== null && piece.includes(REPLACEMENT)) {
        const place = `${name}:${line + lineAt(piece, piece.indexOf(REPLACEMENT)) - 1}`;
        const fault = `a byte is no character, so it and any like it read as ${REPLACEMENT}`;
        note("stray", `${place}: ${fault}; if the file is Latin-1, convert it with iconv`);
        line = null;
      }
      if (line !== null) line += lineAt(piece, piece.length) - 1;
      yield piece;
    }
  } catch (error) {
    if (errorMessage(error).startsWith("Encoding not recognized")) throw notText(name);
    if (!errorCode(error)?.startsWith("Z_")) throw error;
    throw new InputError(
      `${name}: the gzip data is cut off or damaged; ` +
        "to read what is left, pipe it in through zcat, and name the file -",
    );
  }
}

export async function* startingWith<T>(
  first: T,
  rest: AsyncIterableIterator<T>,
): AsyncGenerator<T> {
  try {
    yield first;
    yield* rest;
  } finally {
    await rest.return?.();
  }
}

async function unpacked(
  bytes: AsyncIterableIterator<Buffer>,
  name: string,
): Promise<AsyncIterable<Buffer>> {
  let head = Buffer.alloc(0);
  // A pipe may hand over a few bytes at a time.
  while (head.length < MAGIC_BYTES) {
    const next = await bytes.next();
    if (next.done === true) break;
    head = Buffer.concat([head, next.value]);
  }
  const magic = head.toString("hex", 0, MAGIC_BYTES);
  const packed = PACKED.find(([pattern]) => pattern.test(magic));
  if (packed) {
    await bytes.return?.();
    throw new UnknownFormatError(`${name}: ${packed[1]}`);
  }
  const all = startingWith(head, bytes);
  if (!magic.startsWith(GZIP_MAGIC)) return all;
  return pipeline(all, createGunzip({ chunkSize: 64 * 1024 }), () => {});
}

function notText(name: string): InputError {
  return new UnknownFormatError(
    `${name}: not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8`,
  );
}
