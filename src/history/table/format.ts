import type { LostRun, Source } from "../record.js";
import type { Row } from "./row.js";

/** What one tool's tables look like. Column names match whatever their case and punctuation. */
export interface TableFormat {
  /** With its article, as in "looks like a Nextflow trace". */
  title: string;
  /** Columns that tell its header from another format's. */
  columns: readonly string[];
  /** One column of each group must be there. */
  needs: readonly (readonly string[])[];
  /** How to record a file that has them. */
  remedy: string;
  /** Columns that a run's peak is taken from. */
  peaks: readonly string[];
  /** Columns of numbers, which show the file's decimal mark. */
  numeric: readonly string[];
  /** Columns in which the tool writes a separator unquoted, with what their whole text is like. */
  freeText?: Readonly<Record<string, RegExp>>;
  /** Columns in which it writes line breaks unquoted. */
  multiline?: readonly string[];
  /** `row` is the same object throughout, and holds the current row whenever `take` is called. */
  open(row: Row, source: Source): RowReader;
}

export interface RowReader {
  take(): void;
  /** What can be told of a row whose cells do not fit the columns. */
  identify(cells: string[]): Pick<LostRun, "job" | "mentions">;
  end?(): void;
}
