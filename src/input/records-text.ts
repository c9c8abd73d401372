import { pipeline } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { createGunzip } from "node:zlib";
import { InputError } from "../core/errors.js";
import type { Source } from "../history/record.js";

/** Enough of a file's start to tell its encoding and its format. */
const HEAD_BYTES = 16 * 1024;
const REPLACEMENT = "\uFFFD";
const GZIP_MAGIC = "1f8b";

/** Containers that snug does not open, by their first bytes in hex. */
const PACKED: [magic: RegExp, remedy: string][] = [
  [/^(504b0304|d0cf11e0)/, "a spreadsheet or a zip archive; save it as CSV, or unpack it"],
  [/^425a683.3141/, "packed with bzip2; pipe it in through bzcat, and name the file -"],
  [/^fd377a585a/, "packed with xz; pipe it in through xzcat, and name the file -"],
  [/^28b52ffd/, "packed with zstd; pipe it in through zstdcat, and name the file -"],
];

type TextSource = Pick<Source, "path" | "note">;

/** The file holds something other than records. In a folder, such a file is passed over. */
export class UnknownFormatError extends InputError {}

/** A file's text in pieces, unpacked and decoded. The first piece is long enough to judge it by. */
export async function* readText(
  bytes: AsyncIterable<Buffer>,
  source: TextSource,
): AsyncGenerator<string> {
  let decode: ((chunk: Buffer) => string) | null = null;
  for await (const chunk of unpacked(bytes, source.path)) {
    if (decode === null) {
      decode = decoderFor(chunk, source);
      yield decode(chunk).replace(/^\uFEFF+/, "");
    } else {
      yield decode(chunk);
    }
  }
}

async function* unpacked(bytes: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const chunks = withWholeHead(bytes);
  const { value: head, done } = await chunks.next();
  if (done === true) return;
  const all = startingWith(head, chunks);
  if (head.toString("hex", 0, 2) !== GZIP_MAGIC) {
    yield* all;
    return;
  }
  try {
    // A failure of either stream reaches the reader below, so the callback has nothing to do.
    yield* withWholeHead(pipeline(all, createGunzip({ chunkSize: 64 * 1024 }), () => {}));
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) throw error;
    throw new InputError(
      `${path}: the gzip data is cut off or damaged; ` +
        "to read what is left, pipe it in through zcat, and name the file -",
    );
  }
}

export async function* startingWith<T>(first: T, rest: AsyncGenerator<T>): AsyncGenerator<T> {
  try {
    yield first;
    yield* rest;
  } finally {
    await rest.return(undefined);
  }
}

/** A pipe may hand over a few bytes at a time. */
async function* withWholeHead(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let head: Buffer | null = Buffer.alloc(0);
  for await (const chunk of bytes) {
    if (head === null) {
      yield chunk;
      continue;
    }
    head = Buffer.concat([head, chunk]);
    if (head.length < HEAD_BYTES) continue;
    yield head;
    head = null;
  }
  if (head !== null && head.length > 0) yield head;
}

function decoderFor(head: Buffer, source: TextSource): (chunk: Buffer) => string {
  const magic = head.toString("hex", 0, 8);
  const packed = PACKED.find(([pattern]) => pattern.test(magic));
  if (packed) throw new UnknownFormatError(`${source.path}: ${packed[1]}`);
  const utf16 = utf16Encoding(magic);
  if (utf16 !== null) {
    const decoder = new TextDecoder(utf16);
    return (chunk) => decoder.decode(chunk, { stream: true });
  }
  if (/^[^\n]*\0/.test(head.toString("latin1", 0, 512))) {
    throw new UnknownFormatError(`${source.path}: not text in UTF-8 or UTF-16; save it as UTF-8`);
  }
  return utf8OrLatin1(source);
}

/** Without a byte-order mark, ASCII text still shows a zero in every other byte. */
function utf16Encoding(magic: string): string | null {
  if (/^fffe(?!0000)|^((?!00)..00){4}/.test(magic)) return "utf-16le";
  if (/^feff|^(00(?!00)..){4}/.test(magic)) return "utf-16be";
  return null;
}

function utf8OrLatin1(source: TextSource): (chunk: Buffer) => string {
  const utf8 = new StringDecoder("utf8");
  let isUtf8 = true;
  return (chunk) => {
    if (isUtf8) {
      const text = utf8.write(chunk);
      if (!text.includes(REPLACEMENT) || chunk.includes(REPLACEMENT)) return text;
      isUtf8 = false;
      source.note("encoding", `${source.path} is not UTF-8, so it was read as Latin-1`);
    }
    return chunk.toString("latin1");
  };
}
