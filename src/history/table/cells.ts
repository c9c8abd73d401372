import { endianness } from "node:os";
import type { Splitter } from "../../input/cells.js";
import type { Line } from "../../input/lines.js";

/** A row's cells. */
export type Cells = readonly string[] | LazyCells;

const QUOTE = 0x22;
const SPACE = 0x20;
const LAST_ASCII = 0x7f;
const IS_BIG_ENDIAN = endianness() === "BE";

/**
 * The cells of a simple line, as places in the piece of text that holds it. Readers use few of a
 * table's columns, and most of those as numbers, so hardly any cell has to become a string.
 */
export class LazyCells {
  length = 0;
  /** The piece's UTF-16 code units, which are quicker to read here than in a string. */
  codes = new Uint16Array(0);
  /** Where the cell that `select` chose is in `codes`. */
  start = 0;
  end = 0;
  private piece = "";
  private isAscii = true;
  private readonly starts: Int32Array;
  private readonly ends: Int32Array;

  /** A line has a cell for each of its `columns`, or else `width` cells, with the last ones empty. */
  constructor(
    private readonly splitter: Splitter,
    private readonly columns: number,
    private readonly width: number,
  ) {
    this.starts = new Int32Array(Math.max(columns, width));
    this.ends = new Int32Array(this.starts.length);
  }

  /**
   * Takes a line, and says whether it is simple: it has just the right number of cells, and quotes
   * only around whole cells.
   */
  load({ piece, at, text }: Pick<Line, "piece" | "at" | "text">): boolean {
    if (piece !== this.piece) this.copyCodes(piece);
    this.piece = piece;
    const { separator, spans } = this.splitter;
    if (separator !== null) return this.cutAt(separator, text, at) && this.fits();
    if (spans === undefined || !(this.isAscii || isAscii(text))) return false;
    let index = 0;
    for (const span of spans) {
      this.starts[index] = at + Math.min(span.start, text.length);
      this.ends[index++] = at + Math.min(span.end, text.length);
    }
    this.length = index;
    return true;
  }

  at(index: number): string {
    return this.piece.slice(this.starts[index], this.ends[index]);
  }

  /** Points `start` and `end` at a cell without its padding. False if it may need more trimming. */
  select(index: number): boolean {
    const { codes } = this;
    let start = this.starts[index] ?? 0;
    let end = this.ends[index] ?? 0;
    while (start < end && codes[start] === SPACE) start++;
    while (start < end && codes[end - 1] === SPACE) end--;
    this.start = start;
    this.end = end;
    return start === end || (isVisible(codes[start] ?? 0) && isVisible(codes[end - 1] ?? 0));
  }

  trimmed(index: number): string {
    if (!this.select(index)) return this.at(index).trim();
    return this.start === this.end ? "" : this.piece.slice(this.start, this.end);
  }

  private copyCodes(piece: string): void {
    if (piece.length > this.codes.length) this.codes = new Uint16Array(piece.length);
    const bytes = Buffer.from(this.codes.buffer);
    bytes.write(piece, "utf16le");
    if (IS_BIG_ENDIAN) bytes.swap16();
    if (this.splitter.spans !== undefined) this.isAscii = isAscii(piece);
  }

  private cutAt(separator: string, text: string, lineStart: number): boolean {
    const { codes, piece, starts, ends } = this;
    const lineEnd = lineStart + text.length;
    const hasQuotes = text.includes('"');
    let at = lineStart;
    for (let index = 0; index < starts.length; index++) {
      if (hasQuotes && at < lineEnd && codes[at] === QUOTE) {
        starts[index] = at + 1;
        at = quoteOrEnd(codes, at + 1, lineEnd);
        if (at === lineEnd) return false;
        ends[index] = at++;
        if (at < lineEnd && !this.isAt(separator, at)) return false;
      } else {
        const found = piece.indexOf(separator, at);
        const end = found < 0 || found > lineEnd ? lineEnd : found;
        if (hasQuotes && quoteOrEnd(codes, at, end) < end) return false;
        starts[index] = at;
        ends[index] = at = end;
      }
      if (at === lineEnd) {
        this.length = index + 1;
        return true;
      }
      at += separator.length;
    }
    return false;
  }

  private isAt(separator: string, at: number): boolean {
    if (separator.length === 1) return this.codes[at] === separator.charCodeAt(0);
    return this.piece.startsWith(separator, at);
  }

  private fits(): boolean {
    for (let index = this.columns; index < this.length; index++) {
      if (this.starts[index] !== this.ends[index]) return false;
    }
    return this.length === this.columns || this.length === this.width;
  }
}

function quoteOrEnd(codes: Uint16Array, start: number, end: number): number {
  let at = start;
  while (at < end && codes[at] !== QUOTE) at++;
  return at;
}

function isVisible(code: number): boolean {
  return code > SPACE && code <= LAST_ASCII;
}

function isAscii(text: string): boolean {
  return Buffer.byteLength(text) === text.length;
}
