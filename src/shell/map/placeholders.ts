/** GNU parallel's replacement strings, such as `{}`, `{/.}`, `{2}` and `{#}`. */
import { posix } from "node:path";
import { InputError } from "../../core/errors.js";

/** What one run of a `map` is made from. */
export interface Row {
  /** One value of each source. */
  values: string[];
  /** Counted from 1. */
  number: number;
}

export interface Placeholder {
  /** Its place in the text. */
  start: number;
  end: number;
  /** One word for each source that it stands for. */
  wordsOf(row: Row): string[];
}

const PLACEHOLDER = /\{(?:#|(-?[1-9]\d*)?(\.|\/|\/\/|\/\.)?)\}/g;
const UNSUPPORTED = /(?<!\$)\{(?:%|\d*=.*=)\}/;

const withoutExtension = (path: string): string => path.replace(/\.[^/.]*$/, "");
const withoutFolder = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

const PARTS: Record<string, (value: string) => string> = {
  ".": withoutExtension,
  "/": withoutFolder,
  "//": (path) => posix.dirname(path.replace(/(?<=[^/])\/+(?=[^/]+\/*$)/, "/")),
  "/.": (path) => withoutExtension(withoutFolder(path)),
};

/** A number beyond the sources, as in the pattern `a{3}`, is no placeholder and stays text. */
export function placeholdersIn(text: string, sources: number): Placeholder[] {
  const [unsupported] = UNSUPPORTED.exec(text) ?? [];
  if (unsupported === "{%}") {
    throw new InputError("{%}: snug has no job slots; use {#}, or --gpus to be given a device");
  }
  if (unsupported !== undefined) {
    throw new InputError("{= =}: snug runs no Perl; change the value in shell text, with -c");
  }
  return [...text.matchAll(PLACEHOLDER)].flatMap((match) => {
    const [whole, position, part = ""] = match;
    if (Math.abs(Number(position ?? 0)) > sources) return [];
    const wordsOf = whole === "{#}" ? numberOf : picking(Number(position ?? 0), PARTS[part]);
    return [{ start: match.index, end: match.index + whole.length, wordsOf }];
  });
}

/** For a template in which only `{}` has a meaning. */
export function barePlaceholdersIn(text: string): Placeholder[] {
  const starts = [...text.matchAll(/\{\}/g)].map((match) => match.index);
  return starts.map((start) => ({ start, end: start + "{}".length, wordsOf: picking(0) }));
}

function numberOf({ number }: Row): string[] {
  return [String(number)];
}

/** Position 0 is every source, and a negative one counts from the last. */
function picking(position: number, part?: (value: string) => string): Placeholder["wordsOf"] {
  const index = position > 0 ? position - 1 : position;
  return ({ values }) => {
    const picked = position === 0 ? values : [values.at(index) ?? ""];
    return part === undefined ? picked : picked.map(part);
  };
}
