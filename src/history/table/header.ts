import { splittersFor, type Splitter } from "../../input/cells.js";
import type { TableFormat } from "./format.js";
import { columnKey } from "./row.js";

/** A line with fewer of a format's columns is taken for a title. */
const LEAST_KNOWN_COLUMNS = 2;

export interface Header {
  format: TableFormat;
  text: string;
  /** Without the empty ones at the end, which a closing separator leaves. */
  names: string[];
  /** How many cells it has, with those. */
  width: number;
  splitter: Splitter;
  /** How many of its format's columns it has. */
  known: number;
  /** The groups of needed columns that it has none of. */
  missing: (readonly string[])[];
}

/** The format and separator under which the line has the most known columns, if any. */
export function parseHeader(text: string, formats: readonly TableFormat[]): Header | null {
  let best: Header | null = null;
  let mostKnown = LEAST_KNOWN_COLUMNS - 1;
  for (const splitter of splittersFor(text)) {
    const cells = (splitter.split(text) ?? []).map((cell) => cell.trim());
    const names = cells.slice(0, cells.findLastIndex((cell) => cell !== "") + 1);
    const keys = new Set(names.map(columnKey));
    const has = (column: string): boolean => keys.has(columnKey(column));
    for (const format of formats) {
      const known = format.columns.filter(has).length;
      if (known <= mostKnown) continue;
      mostKnown = known;
      const missing = format.needs.filter((group) => !group.some(has));
      best = { format, text, names, width: cells.length, splitter, known, missing };
    }
  }
  return best;
}

export function indexOfColumn(header: Header, column: string): number {
  return header.names.map(columnKey).indexOf(columnKey(column));
}

export function missingColumnsText({ format, missing }: Header): string {
  const columns = missing.map((group) => group.join(" or ")).join(" column and no ");
  return `looks like ${format.title}, but has no ${columns} column; ${format.remedy}`;
}
