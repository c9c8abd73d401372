import { safeText } from "../../core/safe-text.js";
import { shortenAll } from "../../wording/shorten.js";
import { outputColumns, paint, type Style } from "./terminal.js";
import { widthOf } from "./width.js";

export interface Column {
  title: string;
  align?: "right";
  /** Its cells may be cut short so that the table fits a terminal. */
  shrinks?: boolean;
  /** It is left out if the table would not otherwise fit a terminal. The lowest number goes first. */
  spare?: number;
}

/** Null is unknown, and shows as `-`. */
export type Cell = string | number | null | { text: string; style: Style | undefined };

/** A column that takes its cell from the thing that a row stands for. */
export interface ColumnOf<Item> extends Column {
  cell(item: Item): Cell;
}

const GAP = "  ";
const MIN_SHRUNK_WIDTH = 12;

/** The lines of a table, aligned by display width. Every cell is made safe for a terminal. */
export function tableLines(
  columns: Column[],
  rows: Cell[][],
  available = outputColumns(),
): string[] {
  const titles = columns.map(({ title }): Cell => ({ text: title, style: "bold" }));
  const hasTitles = columns.some(({ title }) => title !== "");
  const cells = (hasTitles ? [titles, ...rows] : rows).map((row) => row.map(styledText));
  const natural = columns.map((_, index) =>
    cells.reduce((widest, row) => Math.max(widest, widthOf(row[index]?.text ?? "")), 0),
  );
  const widths = fitWidths(columns, natural, available);
  const spare = firstSpare(columns);
  if (spare >= 0 && totalWidth(widths) > available) {
    return tableLines(
      columns.toSpliced(spare, 1),
      rows.map((row) => row.toSpliced(spare, 1)),
      available,
    );
  }
  const shortened = widths.map((width, index) => {
    if (width === natural[index]) return null;
    return shortenAll(
      cells.map((row) => row[index]?.text ?? ""),
      width,
      widthOf,
    );
  });
  return cells.map((row, line) =>
    row
      .map(({ text, style }, index) => {
        const width = widths[index] ?? 0;
        const shown = shortened[index]?.[line] ?? text;
        const padding = " ".repeat(width - widthOf(shown));
        const painted = paint(style, shown);
        return columns[index]?.align === "right" ? padding + painted : painted + padding;
      })
      .join(GAP)
      .trimEnd(),
  );
}

/** The index of the column that is the next to be left out, or -1. */
export function firstSpare(columns: Column[]): number {
  const first = Math.min(...columns.map(({ spare = Infinity }) => spare));
  return columns.findIndex((column) => column.spare === first);
}

/** A table with a row for each item. */
export function listLines<Item>(
  columns: ColumnOf<Item>[],
  items: readonly Item[],
  available?: number,
): string[] {
  const rows = items.map((item) => columns.map((column) => column.cell(item)));
  return tableLines(columns, rows, available);
}

/** Columns that have nothing but a title. */
export function titled(...titles: string[]): Column[] {
  return titles.map((title) => ({ title }));
}

/** Labelled facts, one to a line. Those that are null are left out. */
export function factLines(facts: [label: string, value: Cell][]): string[] {
  const known = facts.filter(([, value]) => value !== null);
  const rows = known.map(([text, value]): Cell[] => [{ text, style: "dim" }, value]);
  return tableLines(titled("", ""), rows);
}

function styledText(cell: Cell): { text: string; style?: Style } {
  if (cell === null) return { text: "-", style: "dim" };
  if (typeof cell !== "object") return { text: safeText(String(cell)) };
  return { text: safeText(cell.text), style: cell.style };
}

/** Lowers one cap on all the columns that shrink, so that the widest gives way first. */
function fitWidths(columns: Column[], natural: number[], available: number): number[] {
  if (available === Infinity) return natural;
  for (let cap = available; ; cap -= 1) {
    const widths = natural.map((width, index) =>
      columns[index]?.shrinks ? Math.min(width, Math.max(cap, MIN_SHRUNK_WIDTH)) : width,
    );
    if (totalWidth(widths) <= available || cap <= MIN_SHRUNK_WIDTH) return widths;
  }
}

function totalWidth(widths: number[]): number {
  return widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);
}
