/** GNU parallel's replacement strings, such as `{}`, `{/.}`, `{2}`, `{name}` and `{#}`. */
import { posix } from "node:path";
import { InputError } from "../../core/errors.js";

/** What one run of a `map` is made from. */
export interface Row {
  /** One value of each source, or with `--colsep` its columns. */
  values: string[];
  /** Counted from 1. */
  number: number;
}

/** What the rows of a `map` have for placeholders to pick. */
export interface Columns {
  /** Infinity where rows are split, as each may then have any number. */
  count: number;
  /** From `--header`, in order. */
  names: string[];
}

export interface Placeholder {
  /** Its place in the text. */
  start: number;
  end: number;
  kind: "value" | "number" | "slot";
  /** One word for each column that it stands for, and none for a column that the row lacks. */
  wordsOf: (row: Row) => string[];
}

export type FindPlaceholders = (text: string) => Placeholder[];
type Meaning = Pick<Placeholder, "kind" | "wordsOf">;

/** Only the scheduler knows a slot, so its place is marked with a byte that no value can hold. */
export const SLOT_MARK = "\0";

const BRACED = /\{([^{}]*)\}/g;
const POSITION = /^(-?[1-9]\d*)?$/;
const PERL = /(?<!\$)\{\d*=.*=\}/;

const withoutExtension = (path: string): string => path.replace(/\.[^/.]*$/, "");
const withoutFolder = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** By the ending that asks for each. The longer endings are tried first. */
const PARTS: [string, (value: string) => string][] = [
  ["", (value) => value],
  ["//", (path) => posix.dirname(path.replace(/(?<=[^/])\/+(?=[^/]+\/*$)/, "/"))],
  ["/.", (path) => withoutExtension(withoutFolder(path))],
  [".", withoutExtension],
  ["/", withoutFolder],
];

/** Anything else in braces, such as the `{3}` of the pattern `a{3}` beyond the sources, stays text. */
export function placeholdersFor(columns: Columns): FindPlaceholders {
  return (text) => {
    if (PERL.test(text)) {
      throw new InputError("{= =}: snug runs no Perl; change the value in shell text, with -c");
    }
    return [...text.matchAll(BRACED)].flatMap(({ 0: whole, 1: inner = "", index }) => {
      const meaning = meaningOf(inner, columns, text[index - 1] === "$");
      return meaning === null ? [] : [{ start: index, end: index + whole.length, ...meaning }];
    });
  };
}

/** For a template in which only `{}` has a meaning. */
export function barePlaceholdersIn(text: string): Placeholder[] {
  const starts = [...text.matchAll(/\{\}/g)].map((match) => match.index);
  return starts.map((start) => ({ start, end: start + "{}".length, ...picking(0) }));
}

/** The words in braces that are no column's name, and so may be slips. */
export function unknownNames(text: string, columns: Columns): string[] {
  const named = [...text.matchAll(/(?<!\$)\{(\p{L}[\p{L}\d_-]*[/.]*)\}/gu)];
  return named.flatMap(([whole, inner = ""]) => (meaningOf(inner, columns, false) ? [] : whole));
}

/** After a `$`, a name is the shell's variable, even if a column has it too. */
function meaningOf(inner: string, { count, names }: Columns, afterDollar: boolean): Meaning | null {
  for (const [ending, part] of PARTS) {
    if (!inner.endsWith(ending)) continue;
    const column = inner.slice(0, inner.length - ending.length);
    const named = column === "" || afterDollar ? -1 : names.indexOf(column);
    if (named >= 0) return picking(named + 1, part);
    if (POSITION.test(column) && Math.abs(Number(column)) <= count)
      return picking(Number(column), part);
  }
  if (inner === "#") return { kind: "number", wordsOf: ({ number }) => [String(number)] };
  return inner === "%" && !afterDollar ? { kind: "slot", wordsOf: () => [SLOT_MARK] } : null;
}

/** Position 0 is every column, and a negative one counts from the last. */
function picking(position: number, part = (value: string): string => value): Meaning {
  const index = position > 0 ? position - 1 : position;
  const wordsOf = ({ values }: Row): string[] => {
    if (position === 0) return values.map(part);
    const value = values.at(index);
    return value === undefined ? [] : [part(value)];
  };
  return { kind: "value", wordsOf };
}
