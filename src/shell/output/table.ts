import stringWidth from "string-width";
import { safeText } from "../../core/safe-text.js";
import { outputColumns, paint, type Style } from "./terminal.js";

export interface Column {
  title: string;
  align?: "right";
  /** Its cells may be cut short so that the table fits a terminal. */
  shrinks?: boolean;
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
export function tableLines(columns: Column[], rows: Cell[][]): string[] {
  const titles = columns.map(({ title }): Cell => ({ text: title, style: "bold" }));
  const hasTitles = columns.some(({ title }) => title !== "");
  const cells = (hasTitles ? [titles, ...rows] : rows).map((row) => row.map(styledText));
  const natural = columns.map((_, index) =>
    cells.reduce((widest, row) => Math.max(widest, stringWidth(row[index]?.text ?? "")), 0),
  );
  const widths = fitWidths(columns, natural, outputColumns());
  return cells.map((row) =>
    row
      .map(({ text, style }, index) => {
        const width = widths[index] ?? 0;
        const shown = cut(text, width);
        const padding = " ".repeat(width - stringWidth(shown));
        const painted = paint(style, shown);
        return columns[index]?.align === "right" ? padding + painted : painted + padding;
      })
      .join(GAP)
      .trimEnd(),
  );
}

/** A table with a row for each item. */
export function listLines<Item>(columns: ColumnOf<Item>[], items: readonly Item[]): string[] {
  const rows = items.map((item) => columns.map((column) => column.cell(item)));
  return tableLines(columns, rows);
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
    const total = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);
    if (total <= available || cap <= MIN_SHRUNK_WIDTH) return widths;
  }
}

function cut(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = "";
  for (const character of text) {
    if (stringWidth(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}
