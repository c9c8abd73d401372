/** The `--format`, `--Format` and `--sort` that squeue and sinfo share. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import type { Call } from "./call.js";

const NAMED_WIDTH = 20;
/** As in Slurm, several `%` count as one, and one that begins no field stands for itself. */
const PLACEHOLDER = /%+(?:(\.?)(\d{0,4})([a-z]))?|[^%]+/gi;
const NAMED = /^([^:]*)(?::(\.?)(\d{0,4})(.*))?$/s;
const CLOCK = /^[\d-]+(:\d\d)+$/;

/** By its letter for `--format`, if it has one, and its names for `--Format`, as in `T State`. */
export type Fields<Row> = Record<string, Field<Row>>;
export type Field<Row> = [title: string, valueOf: (row: Row) => string | number];

/** Text as it stands, or a field. A width of 0 is whatever the value needs. */
export type Column<Row> = string | { field: Field<Row>; width: number; isRight: boolean };

/** `usual` is the format where the call has none. `%.8j` is eight wide and aligned to the right. */
export function columnsOf<Row>(fields: Fields<Row>, call: Call, usual: string): Column<Row>[] {
  const named = call.last("Format");
  if (named !== undefined) {
    return named
      .split(",")
      .filter(Boolean)
      .flatMap((item) => {
        const [, name = "", right, width = NAMED_WIDTH, suffix = ""] = NAMED.exec(item) ?? [];
        return [
          { field: namedField(fields, name), width: Number(width), isRight: !!right },
          suffix,
        ];
      });
  }
  const format = call.last("format") ?? usual;
  if (/^%all$/i.test(format)) {
    const letters = Object.keys(fields).flatMap((key) => /^\w\b/.exec(key) ?? []);
    return letters
      .flatMap((letter) => ["|", { field: letterField(fields, letter), width: 0, isRight: false }])
      .slice(1);
  }
  return [...format.matchAll(PLACEHOLDER)].map(([text, right, width, letter]) => {
    if (letter === undefined) return text.startsWith("%") ? "%" : text;
    return { field: letterField(fields, letter), width: Number(width), isRight: !!right };
  });
}

/** A row's line, or with null the header. As in Slurm, a duration is never cut. */
export function lineOf<Row>(columns: Column<Row>[], row: Row | null): string {
  const cells = columns.map((column) => {
    if (typeof column === "string") return column;
    const [title, valueOf] = column.field;
    const text = row === null ? title : safeText(String(valueOf(row)));
    const width = column.width || text.length;
    const shown = CLOCK.test(text) ? text : text.slice(0, width);
    return column.isRight ? shown.padStart(width) : shown.padEnd(width);
  });
  return cells.join("");
}

/** Each of `keys` is a field's letter, after a `-` for the reverse order. */
export function orderBy<Row>(fields: Fields<Row>, keys: string[]): (a: Row, b: Row) => number {
  const orders = keys.map((key) => {
    const [, valueOf] = letterField(fields, key.replace(/^[+#-]+/, ""));
    const sign = key.includes("-") ? -1 : 1;
    return (a: Row, b: Row): number => sign * compare(String(valueOf(a)), String(valueOf(b)));
  });
  return (a, b) => orders.reduce((found, order) => found || order(a, b), 0);
}

function compare(a: string, b: string): number {
  if (CLOCK.test(a) && CLOCK.test(b) && a.length !== b.length) return a.length - b.length;
  const [first = 0, second = 0] = [a, b].map(kibOf);
  return first && second ? first - second : a.localeCompare(b, "en", { numeric: true });
}

function kibOf(size: string): number {
  const [, amount = 0, unit = ""] = /^([\d.]+)([KMGT])$/.exec(size) ?? [];
  return Number(amount) * 1024 ** "KMGT".indexOf(unit);
}

function letterField<Row>(fields: Fields<Row>, letter: string): Field<Row> {
  const [, field] = Object.entries(fields).find(([key]) => key.startsWith(`${letter} `)) ?? [];
  if (field !== undefined && letter.length === 1) return field;
  const known = Object.keys(fields).flatMap((key) => /^\w\b/.exec(key) ?? []);
  throw new InputError(`snug has no field %${excerpt(letter)}; give one of %${known.join(" %")}`);
}

function namedField<Row>(fields: Fields<Row>, name: string): Field<Row> {
  const namesIn = (key: string): string[] => key.replace(/^\w /, "").split(" ");
  const [, field] =
    Object.entries(fields).find(([key]) =>
      namesIn(key.toLowerCase()).includes(name.toLowerCase()),
    ) ?? [];
  if (field !== undefined) return field;
  const known = Object.keys(fields).flatMap(namesIn);
  throw new InputError(`snug has no field "${excerpt(name)}"; give one of ${known.join(" ")}`);
}
