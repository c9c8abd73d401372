import { MIB } from "../../core/units.js";
import { parseCount, parseNumber, type DecimalMark } from "../../input/numbers.js";
import { clockSeconds } from "../../input/time.js";
import { HISTORY_LIMITS } from "../limits.js";
import {
  isLetter,
  plainClock,
  plainDate,
  plainNumber,
  plainSize,
  plainSpelled,
} from "./plain-values.js";

type TextParser = (text: string, mark: DecimalMark | null) => number;
type PlainParser = (
  codes: Uint16Array,
  start: number,
  end: number,
  mayHavePoint: boolean,
) => number;

/** Reads a cell's text as one kind of value. It returns NaN for text that is not of that kind. */
export interface ValueParser extends TextParser {
  /** A quicker way to the same value. It knows only the usual forms, and gives NaN for others. */
  plain: PlainParser;
}

export function valueParser(parse: TextParser, plain: PlainParser): ValueParser {
  return Object.assign(parse, { plain });
}

const PERCENT = "%".charCodeAt(0);
const BYTES_PER = new Map([
  ...["b", "bytes"].map((unit) => [unit, 1] as const),
  ...["k", "m", "g", "t", "p"].flatMap((prefix, index) =>
    ["", "b", "i", "ib"].map((rest) => [prefix + rest, 1024 ** (index + 1)] as const),
  ),
]);
const SECONDS_PER = new Map(
  Object.entries({ ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600, d: 86_400 }),
);
const DATE = /^(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|[+-][\d:]+)?$/i;
/** No cell of a number is longer, and the patterns above stay fast on text this short. */
export const MAX_VALUE_LENGTH = 100;

/** A size with a binary unit, or else a number of `bareBytes`. */
function sizeIn(bareBytes: number, mostBytes: number): ValueParser {
  const plain: PlainParser = (codes, start, end, mayHavePoint) => {
    const bytes = isLetter(codes[end - 1] ?? 0)
      ? plainSize(codes, start, end, mayHavePoint)
      : plainNumber(codes, start, end, mayHavePoint && bareBytes !== 1) * bareBytes;
    return within(Math.round(bytes), mostBytes);
  };
  return valueParser((text, mark) => {
    let unitAt = text.length;
    while (isLetterAt(text, unitAt - 1)) unitAt -= 1;
    if (unitAt === text.length) {
      const bytes = bareBytes === 1 ? wholeBytes(text, mark) : parseNumber(text, mark) * bareBytes;
      return within(Math.round(bytes), mostBytes);
    }
    const amount = parseNumber(text.slice(0, unitAt).trimEnd(), mark);
    return within(Math.round(amount * unitOf(BYTES_PER, text.slice(unitAt))), mostBytes);
  }, plain);
}

export const memoryInBytes = sizeIn(1, HISTORY_LIMITS.memoryBytes);
export const memoryInMib = sizeIn(MIB, HISTORY_LIMITS.memoryBytes);
/** A size that need not fit one machine: an input, or the memory of all of a job's nodes. */
export const totalInBytes = sizeIn(1, Number.MAX_SAFE_INTEGER);
export const totalInMib = sizeIn(MIB, Number.MAX_SAFE_INTEGER);

/** Seconds from `1h 2m 3.5s` or `1-02:03:04`, or else from a bare number, of which `perSecond` make one. */
function durationIn(bare: "number" | "count", perSecond: number, mostSeconds: number): ValueParser {
  const parseBare = bare === "number" ? parseNumber : parseCount;
  const plain: PlainParser = (codes, start, end, mayHavePoint) => {
    if (isLetter(codes[end - 1] ?? 0))
      return within(plainSpelled(codes, start, end, mayHavePoint), mostSeconds);
    const clock = plainClock(codes, start, end);
    if (!Number.isNaN(clock)) return within(clock, mostSeconds);
    return within(
      plainNumber(codes, start, end, mayHavePoint && bare === "number") / perSecond,
      mostSeconds,
    );
  };
  return valueParser((text, mark) => {
    if (isLetterAt(text, text.length - 1)) return within(spelledSeconds(text, mark), mostSeconds);
    return within(
      text.includes(":") ? clockSeconds(text) : parseBare(text, mark) / perSecond,
      mostSeconds,
    );
  }, plain);
}

export const durationInSeconds = durationIn("number", 1, HISTORY_LIMITS.runtimeSeconds);
export const durationInWholeSeconds = durationIn("count", 1, HISTORY_LIMITS.runtimeSeconds);
export const durationInMs = durationIn("count", 1000, HISTORY_LIMITS.runtimeSeconds);
/** Summed over many CPUs, it can be far longer than any run. */
export const cpuSeconds = durationIn("number", 1, Number.MAX_SAFE_INTEGER);

/** Seconds since 1970 from a date, or else from a number. A date without a zone counts as UTC. */
function timeIn(bareSeconds: number): ValueParser {
  const plain: PlainParser = (codes, start, end, mayHavePoint) => {
    const date = plainDate(codes, start, end);
    return Number.isNaN(date) ? plainNumber(codes, start, end, mayHavePoint) * bareSeconds : date;
  };
  return valueParser((text, mark) => {
    const match = text.includes(":") ? DATE.exec(text) : null;
    if (match === null) return parseNumber(text, mark) * bareSeconds;
    const [, year, month, day, clock = "", zone = "Z"] = match;
    return Date.parse(`${year}-${month}-${day}T${clock.replace(",", ".")}${zone}`) / 1000;
  }, plain);
}

export const timeInSeconds = timeIn(1);
export const timeInMs = timeIn(0.001);

export const cpuCount = valueParser(
  (text, mark) => within(parseNumber(text, mark), HISTORY_LIMITS.cpus),
  (codes, start, end, mayHavePoint) =>
    within(plainNumber(codes, start, end, mayHavePoint), HISTORY_LIMITS.cpus),
);

/** `250%` or `250`, as 2.5. */
export const percentAsCpus = valueParser(
  (text, mark) => {
    const amount = text.endsWith("%") ? text.slice(0, -1).trimEnd() : text;
    return within(parseNumber(amount, mark) / 100, HISTORY_LIMITS.cpus);
  },
  (codes, start, end, mayHavePoint) => {
    const amountEnd = codes[end - 1] === PERCENT ? end - 1 : end;
    return within(plainNumber(codes, start, amountEnd, mayHavePoint) / 100, HISTORY_LIMITS.cpus);
  },
);

/** Null for zero too: these tools write it where they have measured nothing. */
export function positive(value: number | null): number | null {
  return value !== null && value > 0 ? value : null;
}

/** The larger of those that are known. */
export function larger(a: number | null, b: number | null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}

/** A small fraction of bytes is a size that has lost its unit. */
function wholeBytes(text: string, mark: DecimalMark | null): number {
  const value = parseCount(text, mark);
  return Number.isInteger(value) || value > MIB ? value : NaN;
}

function spelledSeconds(text: string, mark: DecimalMark | null): number {
  let seconds = 0;
  for (let start = 0; start < text.length;) {
    let unitAt = start;
    while (unitAt < text.length && !isLetterAt(text, unitAt)) unitAt += 1;
    let end = unitAt;
    while (isLetterAt(text, end)) end += 1;
    const amount = parseNumber(text.slice(start, unitAt).trim(), mark);
    seconds += amount * unitOf(SECONDS_PER, text.slice(unitAt, end));
    start = end;
  }
  return seconds;
}

function unitOf(units: ReadonlyMap<string, number>, name: string): number {
  return units.get(name.toLowerCase()) ?? NaN;
}

function isLetterAt(text: string, index: number): boolean {
  return index >= 0 && index < text.length && isLetter(text.charCodeAt(index));
}

function within(value: number, most: number): number {
  return value >= 0 && value <= most ? value : NaN;
}
