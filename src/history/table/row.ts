import { InputError } from "../../core/errors.js";
import { lineOf, type Line } from "../../input/lines.js";
import { AmbiguousNumber, type DecimalMark } from "../../input/numbers.js";
import type { LostRun, Source } from "../record.js";
import { LazyCells, type Cells } from "./cells.js";
import { entryEnd, entryStart } from "./plain-values.js";
import { MAX_VALUE_LENGTH, type ValueParser } from "./values.js";

export interface Column {
  index: number;
  /** As the file spells it. */
  name: string;
}

/** What tools, spreadsheets and data frames write for a value that they do not have. */
const UNKNOWN = /^(-+|[–—?]|#?n\/?a|<na>|nan|null|none|unknown|invalid|\\N)$/i;
const SHOWN_LENGTH = 40;

export const LACKS_DIGITS =
  "a file ends in this job's peak with no line break, so the peak may be cut short; if it is whole, add the line break";

export function columnKey(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9%]/g, "");
}

/** A table's current row, whose cells are parsed only when they are asked for. */
export class Row {
  cells: Cells = [];
  line: Line = lineOf("", 0);
  mark: DecimalMark | null = null;
  /** It ends the file in a peak with no line break, so digits of that peak may be missing. */
  mayLackDigits = false;
  /** The columns that the format's reader has looked up. */
  readonly used: Column[] = [];

  constructor(
    private readonly names: readonly string[],
    private readonly source: Source,
  ) {}

  /** The first of these columns that the table has. */
  column(...wanted: string[]): Column | null {
    const keys = this.names.map(columnKey);
    const key = wanted.map(columnKey).find((candidate) => keys.includes(candidate));
    if (key === undefined) return null;
    const index = keys.indexOf(key);
    const column = { index, name: this.names[index] ?? key };
    if (keys.lastIndexOf(key) !== index) {
      throw new InputError(`${this.source.path}: two columns are named ${column.name}; remove one`);
    }
    this.used.push(column);
    return column;
  }

  /** Empty where the cell is empty or `-`, or the table has no such column. */
  text(column: Column | null): string {
    if (column === null) return "";
    const { cells } = this;
    const text =
      cells instanceof LazyCells ? cells.trimmed(column.index) : (cells[column.index] ?? "").trim();
    return text === "-" ? "" : text;
  }

  /** Null where the value is unknown, and NaN where it cannot be read. */
  strict(column: Column | null, parse: ValueParser): number | null {
    if (column === null) return null;
    const { cells } = this;
    if (cells instanceof LazyCells && cells.select(column.index)) {
      const { codes, start, end } = cells;
      if (start === end) return null;
      const value =
        end - start > MAX_VALUE_LENGTH
          ? NaN
          : parse.plain(codes, start, end, this.mark !== "comma");
      if (!Number.isNaN(value)) return value;
    }
    return this.parseText(column, parse);
  }

  private parseText(column: Column, parse: ValueParser): number | null {
    const text = this.text(column);
    if (text === "") return null;
    try {
      if (text.length > MAX_VALUE_LENGTH) return NaN;
      const value = parse(text, this.mark);
      if (!Number.isNaN(value)) return value;
      // Normalizing turns the wide digits of East Asian keyboards into plain ones.
      return UNKNOWN.test(text) ? null : parse(text.normalize("NFKC"), this.mark);
    } catch (error) {
      if (!(error instanceof AmbiguousNumber)) throw error;
      throw new InputError(
        `${this.describe(column)}, where the comma may mark decimals or thousands; ` +
          "give --decimal comma or --decimal point",
      );
    }
  }

  /** A value that the run can do without. One that cannot be read is unknown, with a note. */
  value(column: Column | null, parse: ValueParser): number | null {
    const value = this.strict(column, parse);
    return Number.isNaN(value) ? this.noteUnreadable(column) : value;
  }

  private noteUnreadable(column: Column | null): null {
    const remedy = this.isCut(column) ? "; sacct -P prints them whole" : "";
    const text = `${this.describe(column)}, which snug cannot read; such values count as unknown${remedy}`;
    this.source.note(`unreadable ${column?.name}`, text);
    return null;
  }

  /** One amount from a list such as `cpu=4,mem=16G,node=1`. NaN if it is missing or cannot be read. */
  entry(column: Column | null, key: `${string}=`, parse: ValueParser): number {
    if (column === null) return NaN;
    const { cells } = this;
    if (cells instanceof LazyCells && cells.select(column.index)) {
      const { codes, end } = cells;
      const start = entryStart(codes, cells.start, end, key);
      if (start < 0) return NaN;
      const value = parse.plain(codes, start, entryEnd(codes, start, end), true);
      if (!Number.isNaN(value)) return value;
    }
    const entry = this.text(column)
      .split(",")
      .find((text) => text.startsWith(key));
    return entry === undefined ? NaN : parse(entry.slice(key.length), "point");
  }

  /** Leaves the row out, because of a value that the run cannot do without. */
  reject(column: Column | null, job?: string): void {
    const lost: Partial<LostRun> = this.isCut(column) ? { job, reason: "narrow" } : { job };
    this.source.skip(this.line.open ? "cut_off" : "unreadable", this.describe(column), lost);
  }

  /** sacct ends a value that is wider than its column with `+`. */
  isCut(column: Column | null): boolean {
    return this.text(column).endsWith("+");
  }

  describe(column: Column | null): string {
    const text = this.text(column);
    const shown = text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text;
    return `${this.source.path}:${this.line.number}: ${column?.name} is ${JSON.stringify(shown)}`;
  }
}
