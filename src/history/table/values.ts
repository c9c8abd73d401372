import { MIB } from "../../core/units.js";
import { parseCount, parseNumber, type DecimalMark } from "../../input/numbers.js";
import { clockSeconds } from "../../input/time.js";
import { HISTORY_LIMITS } from "../limits.js";

/** Reads a cell's text as one kind of value. It returns NaN for text that is not of that kind. */
export type ValueParser = (text: string, mark: DecimalMark | null) => number;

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
  return (text, mark) => {
    let unitAt = text.length;
    while (isLetterAt(text, unitAt - 1)) unitAt -= 1;
    if (unitAt === text.length) {
      const bytes = bareBytes === 1 ? wholeBytes(text, mark) : parseNumber(text, mark) * bareBytes;
      return within(Math.round(bytes), mostBytes);
    }
    const amount = parseNumber(text.slice(0, unitAt).trimEnd(), mark);
    return within(Math.round(amount * unitOf(BYTES_PER, text.slice(unitAt))), mostBytes);
  };
}

export const memoryInBytes = sizeIn(1, HISTORY_LIMITS.memoryBytes);
export const memoryInMib = sizeIn(MIB, HISTORY_LIMITS.memoryBytes);
/** A size that need not fit one machine: an input, or the memory of all of a job's nodes. */
export const totalInBytes = sizeIn(1, Number.MAX_SAFE_INTEGER);
export const totalInMib = sizeIn(MIB, Number.MAX_SAFE_INTEGER);

/** Seconds from `1h 2m 3.5s` or `1-02:03:04`, or else from a number that `bare` reads. */
function durationIn(bare: ValueParser, mostSeconds: number): ValueParser {
  return (text, mark) => {
    if (isLetterAt(text, text.length - 1)) return within(spelledSeconds(text, mark), mostSeconds);
    return within(text.includes(":") ? clockSeconds(text) : bare(text, mark), mostSeconds);
  };
}

export const durationInSeconds = durationIn(parseNumber, HISTORY_LIMITS.runtimeSeconds);
export const durationInWholeSeconds = durationIn(parseCount, HISTORY_LIMITS.runtimeSeconds);
export const durationInMs = durationIn(
  (text, mark) => parseCount(text, mark) / 1000,
  HISTORY_LIMITS.runtimeSeconds,
);
/** Summed over many CPUs, it can be far longer than any run. */
export const cpuSeconds = durationIn(parseNumber, Number.MAX_SAFE_INTEGER);

/** Seconds since 1970 from a date, or else from a number. A date without a zone counts as UTC. */
function timeIn(bareSeconds: number): ValueParser {
  return (text, mark) => {
    const match = text.includes(":") ? DATE.exec(text) : null;
    if (match === null) return parseNumber(text, mark) * bareSeconds;
    const [, year, month, day, clock = "", zone = "Z"] = match;
    return Date.parse(`${year}-${month}-${day}T${clock.replace(",", ".")}${zone}`) / 1000;
  };
}

export const timeInSeconds = timeIn(1);
export const timeInMs = timeIn(0.001);

export const cpuCount: ValueParser = (text, mark) =>
  within(parseNumber(text, mark), HISTORY_LIMITS.cpus);

/** `250%` or `250`, as 2.5. */
export const percentAsCpus: ValueParser = (text, mark) =>
  within(
    parseNumber(text.endsWith("%") ? text.slice(0, -1).trimEnd() : text, mark) / 100,
    HISTORY_LIMITS.cpus,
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
  if (index < 0 || index >= text.length) return false;
  const lowerCase = text.charCodeAt(index) | 0x20;
  return lowerCase >= 0x61 && lowerCase <= 0x7a;
}

function within(value: number, most: number): number {
  return value >= 0 && value <= most ? value : NaN;
}
