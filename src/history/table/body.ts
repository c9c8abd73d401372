import { lineOf, type Line } from "../../input/lines.js";
import { inferDecimalMark } from "../../input/numbers.js";
import { HISTORY_LIMITS } from "../limits.js";
import type { Source } from "../record.js";
import { LazyCells, type Cells } from "./cells.js";
import type { RowReader } from "./format.js";
import { indexOfColumn, type Header } from "./header.js";
import { Row } from "./row.js";
import { MAX_VALUE_LENGTH } from "./values.js";

/** How many rows are held back to learn the decimal mark from. */
const SAMPLE_ROWS = 500;
const TOTAL = /^\W*(grand )?totals?\W*$/i;
const BEGINS_NO_TOTAL = Array.from({ length: 128 }, (_, code) =>
  /[^\Wgt]/i.test(String.fromCharCode(code)),
);
const TWO_NUMBERS = /\d\s+\S*\d/;

/** The lines under one header: it makes rows of them, and counts those that are none. */
export class Body {
  private readonly row: Row;
  private readonly reader: RowReader;
  private readonly multiline: number[];
  private readonly freeText: { index: number; pattern: RegExp }[];
  private readonly lazy: LazyCells;
  /** A row headed "Total". It is a spreadsheet's sum if it is the last, and the only such row. */
  private total: { line: Line; cells: Cells } | null = null;
  private totals = 0;
  private sample: { line: Line; cells: string[]; fits: boolean }[] | null = [];
  /** The lines so far of a row that may go on. */
  private begun: Line[] = [];
  private withinQuotes = false;

  constructor(
    readonly header: Header,
    private readonly source: Source,
  ) {
    this.row = new Row(header.names, source);
    this.reader = header.format.open(this.row, source);
    this.lazy = new LazyCells(header.splitter, header.names.length, header.width);
    this.freeText = Object.entries(header.format.freeText ?? {})
      .map(([name, pattern]) => ({ index: indexOfColumn(header, name), pattern }))
      .filter(({ index }) => index >= 0);
    this.multiline = (header.format.multiline ?? []).map((name) => indexOfColumn(header, name));
  }

  get withinRow(): boolean {
    return this.begun.length > 0;
  }

  take(next: Line): void {
    if (this.sample === null && !this.withinRow && this.lazy.load(next)) {
      return this.deliver(next, this.lazy);
    }
    if (this.withinQuotes && !next.text.includes('"')) return this.continueRow(next);
    const line = this.withinRow ? joined([...this.begun, next]) : next;
    const cells = this.header.splitter.split(line.text);
    this.withinQuotes = cells === null;
    if (cells === null || this.stopsInMultilineCell(cells)) return this.continueRow(next);
    if (this.withinRow && this.fitted(cells) === null) {
      this.begun.push(next);
      return this.abandonRow();
    }
    if (this.withinRow) this.begun = [];
    this.takeCells(line, cells);
  }

  end(): void {
    if (this.withinRow) this.abandonRow();
    this.releaseSample();
    if (this.total !== null && this.totals > 1) this.read(this.total.line, this.total.cells);
    else if (this.total !== null) this.source.skip("total");
    this.reader.end?.();
  }

  private continueRow(line: Line): void {
    this.begun.push(line);
    const length = this.begun.reduce((sum, { text }) => sum + text.length, 0);
    const { lineLength, linesPerRow } = HISTORY_LIMITS;
    if (length > lineLength || this.begun.length >= linesPerRow) this.abandonRow();
  }

  private stopsInMultilineCell(cells: readonly string[]): boolean {
    return cells.length < this.header.names.length && this.multiline.includes(cells.length - 1);
  }

  /** A quote that never closes is only a character, so each line is a row of its own after all. */
  private abandonRow(): void {
    const { splitter } = this.header;
    this.withinQuotes = false;
    for (const line of this.begun.splice(0)) {
      this.takeCells(line, splitter.split(line.text) ?? line.text.split(splitter.separator ?? " "));
    }
  }

  private takeCells(line: Line, found: string[]): void {
    const cells = this.fitted(found);
    if (this.sample === null) return cells ? this.deliver(line, cells) : this.drop(line, found);
    // A row that does not fit waits too, since the rows before it may tell whose it is.
    const rows = this.sample.push({ line, cells: cells ?? found, fits: cells !== null });
    if (rows >= SAMPLE_ROWS) this.releaseSample();
  }

  private drop(line: Line, cells: string[]): void {
    const width = this.header.names.length;
    const isShort = cells.length < width;
    const example = `${this.source.path}:${line.number}: ${cells.length} of ${width} cells`;
    const isRemark = cells.length === 1 && !line.open && !TWO_NUMBERS.test(line.text);
    // The last cell of a short row may be the start of a longer name.
    const whole = (isShort ? cells.slice(0, -1) : cells).map((cell) => cell.trim());
    const lost = isRemark ? null : this.reader.identify(whole);
    this.source.skip(line.open && isShort ? "cut_off" : "malformed", example, lost);
  }

  /** The cells, one to a column; or null if there is no telling which is which. */
  private fitted(cells: string[]): string[] | null {
    const { names } = this.header;
    if (cells.length === names.length) return cells;
    if (cells.length < names.length) return null;
    const readings = this.rejoined(cells);
    if (readings.length > 0) return readings.length === 1 ? (readings[0] ?? null) : null;
    return cells.slice(names.length).every((cell) => cell.trim() === "") ? cells : null;
  }

  /** Each way in which the extra cells could be parts of one column's text. */
  private rejoined(cells: string[]): string[][] {
    const { separator } = this.header.splitter;
    const extra = cells.length - this.header.width;
    if (extra < 1 || separator === null) return [];
    return this.freeText.flatMap(({ index, pattern }) => {
      const whole = cells.slice(index, index + extra + 1).join(separator);
      return pattern.test(whole) ? [cells.toSpliced(index, extra + 1, whole)] : [];
    });
  }

  private releaseSample(): void {
    const { sample, header } = this;
    if (sample === null) return;
    this.sample = null;
    const columns = header.format.numeric.map((name) => indexOfColumn(header, name));
    const numbers = sample
      .filter(({ fits }) => fits)
      .flatMap(({ cells }) => columns.map((index) => cells[index] ?? ""))
      .filter((cell) => cell.length <= MAX_VALUE_LENGTH);
    this.row.mark = this.source.options.decimal ?? inferDecimalMark(numbers);
    for (const { line, cells, fits } of sample) {
      if (fits) this.deliver(line, cells);
      else this.drop(line, cells);
    }
  }

  private deliver(line: Line, cells: Cells): void {
    if (this.total !== null) this.read(this.total.line, this.total.cells);
    this.total = null;
    if (!isTotal(cells)) return this.read(line, cells);
    this.totals += 1;
    this.total = {
      line,
      cells: Array.from({ length: cells.length }, (_, at) => cells.at(at) ?? ""),
    };
  }

  private read(line: Line, cells: Cells): void {
    this.row.line = line;
    this.row.cells = cells;
    this.row.mayLackDigits = line.open && this.endsInBarePeak(cells);
    this.reader.take();
    if (!line.open) return;
    const last = this.row.used.find((column) => column.index === cells.length - 1);
    if (last === undefined || this.row.text(last) === "") return;
    const text = `${this.row.describe(last)} and no line break follows, so it may be cut off`;
    this.source.note("last value", text);
  }

  private endsInBarePeak(cells: Cells): boolean {
    const { header } = this;
    const last = cells.length - 1;
    const isPeak = header.format.peaks.some((name) => indexOfColumn(header, name) === last);
    return isPeak && /[\d.,]$/.test(cells.at(last) ?? "");
  }
}

function joined(lines: readonly Line[]): Line {
  const text = lines.map((line) => line.text).join("\n");
  return lineOf(
    text,
    lines[0]?.number ?? 0,
    lines.some((line) => line.open),
  );
}

/** The first character rules out nearly every row, at a fraction of the pattern's cost. */
function isTotal(cells: Cells): boolean {
  if (cells instanceof LazyCells && cells.select(0)) {
    if (BEGINS_NO_TOTAL[cells.codes[cells.start] ?? 0]) return false;
  }
  return TOTAL.test(cells.at(0) ?? "");
}
