/** Reads one source of a `map` as a header and rows. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { inputName } from "../../input/bytes.js";
import { say } from "../output/print.js";
import { BETWEEN_COLUMNS, splitColumns, type Separator } from "./columns.js";
import { readValues } from "./values.js";

/** A `paired` source advances together with the one before it. */
export type Source = { paired: boolean } & ({ values: string[] } | { file: string });

export interface Format {
  nullSeparated: boolean;
  separator: Separator | null;
  /** The first value of each source names its columns. */
  hasHeader: boolean;
}

export interface Table {
  names: string[];
  /** The columns of each have `BETWEEN_COLUMNS` between them. */
  rows: string[];
}

/** With `keepBlanks`, the blank lines of a file are rows too, except those at its end. */
export async function readTable(
  source: Source,
  format: Format,
  keepBlanks: boolean,
): Promise<Table> {
  const { nullSeparated, separator, hasHeader } = format;
  const values = "file" in source ? await readValues(source.file, nullSeparated) : source.values;
  let rows = separator === null ? values : splitColumns(values, separator);
  if ("file" in source && !nullSeparated) {
    const first = hasHeader ? rows.findIndex(isFilled) : 0;
    rows = keepBlanks ? rows.slice(first, rows.findLastIndex(isFilled) + 1) : rows.filter(isFilled);
    const slip = slipIn(rows, format);
    if (slip !== null) say(separator === null ? slip : `${inputName(source.file)}: ${slip}`);
  }
  if (!hasHeader) return { names: [], rows };
  const names = rows[0]?.split(BETWEEN_COLUMNS).map((name) => name.trim()) ?? [];
  return { names, rows: rows.slice(1) };
}

/** Columns are counted across the sources, so an uneven row would give later names the wrong values. */
export function refuseUneven({ names, rows }: Table): void {
  const uneven = rows.find((row) => widthOf(row) !== names.length);
  if (uneven === undefined) return;
  throw new InputError(
    `--header: ${rowText(uneven)} has ${count(widthOf(uneven), "column")} where its header ` +
      `has ${names.length}, which would shift the sources after it`,
  );
}

function widthOf(row: string): number {
  return row.split(BETWEEN_COLUMNS).length;
}

function rowText(row: string): string {
  return `"${excerpt(row).replaceAll(BETWEEN_COLUMNS, " ")}"`;
}

/** A spreadsheet saves an empty row as its separators alone. */
function isFilled(row: string): boolean {
  return /[^\s\0]/.test(row);
}

/** What is read just as it stands, though its writer most likely meant something else. */
function slipIn(rows: string[], { separator, hasHeader }: Format): string | null {
  if (separator?.trims && rows.length > 0 && !rows[0]?.includes(BETWEEN_COLUMNS)) {
    return `${separator.flag} does not split its first row, ${rowText(rows[0] ?? "")}`;
  }
  const quoted = separator && firstCell(rows, /(^|\0)"/);
  if (quoted) return `the quotes of ${excerpt(quoted)} are kept, and protect no separator`;
  const named = widthOf(rows[0] ?? "");
  const wide = hasHeader
    ? rows.find((row) => widthOf(row.replace(/(?<!\0)\0+$/, "")) > named)
    : undefined;
  if (wide !== undefined) return `${rowText(wide)} has more columns than the header has names`;
  // A file's name may end in a space, so it cannot be dropped; but more often it is a slip.
  const padded = firstCell(rows, /\s(\0|$)/);
  return padded === undefined
    ? null
    : `the value "${excerpt(padded)}" ends in a space, which is kept`;
}

function firstCell(rows: string[], pattern: RegExp): string | undefined {
  const row = rows.find((text) => pattern.test(text));
  return row?.split(BETWEEN_COLUMNS).find((cell) => pattern.test(cell));
}
