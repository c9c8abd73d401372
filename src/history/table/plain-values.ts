/**
 * Reads values in the forms that tools write, straight from a text's code units. Each function
 * gives NaN for any other form, and else just what its counterpart in values.ts gives, to the bit.
 */

const [ZERO, POINT, COLON, DASH, SPACE, COMMA] = [
  codeOf("0"),
  codeOf("."),
  codeOf(":"),
  codeOf("-"),
  codeOf(" "),
  codeOf(","),
];
const LOWER_CASE = 0x20;
/** A double holds any whole number of this many digits. */
const EXACT_DIGITS = 15;

const BYTES_BY_LETTER = byLetter({ k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40, p: 2 ** 50 });
const SECONDS_BY_LETTER = byLetter({ s: 1, m: 60, h: 3600, d: 86_400 });
const [B, M, S, T] = [codeOf("b"), codeOf("m"), codeOf("s"), codeOf("T")];

/** `12` or `12.5`. */
export function plainNumber(
  codes: Uint16Array,
  start: number,
  end: number,
  mayHavePoint: boolean,
): number {
  if (end <= start || end - start > EXACT_DIGITS) return NaN;
  let value = 0;
  let at = start;
  for (; at < end; at++) {
    const digit = (codes[at] ?? 0) - ZERO;
    if (digit < 0 || digit > 9) break;
    value = value * 10 + digit;
  }
  if (at === end) return value;
  if (codes[at] !== POINT || !mayHavePoint || at === start) return NaN;
  let divisor = 1;
  for (at++; at < end; at++) {
    const digit = (codes[at] ?? 0) - ZERO;
    if (digit < 0 || digit > 9) return NaN;
    value = value * 10 + digit;
    divisor *= 10;
  }
  return value / divisor;
}

/** Bytes from `512K` or `1.5 GB`. */
export function plainSize(
  codes: Uint16Array,
  start: number,
  end: number,
  mayHavePoint: boolean,
): number {
  const unitAt = lowerAt(codes, end - 1) === B ? end - 2 : end - 1;
  if (unitAt <= start) return NaN;
  const amountEnd = codes[unitAt - 1] === SPACE ? unitAt - 1 : unitAt;
  const unit = BYTES_BY_LETTER[lowerAt(codes, unitAt)] ?? NaN;
  return plainNumber(codes, start, amountEnd, mayHavePoint) * unit;
}

/** Seconds from `1h 2m 3.5s` or `40ms`. */
export function plainSpelled(
  codes: Uint16Array,
  start: number,
  end: number,
  mayHavePoint: boolean,
): number {
  let seconds = 0;
  for (let at = start; at < end;) {
    let unitAt = at;
    while (unitAt < end && (codes[unitAt] ?? 0) < COLON) unitAt++;
    if (unitAt === end) return NaN;
    const letter = lowerAt(codes, unitAt);
    const isMs = letter === M && unitAt + 1 < end && lowerAt(codes, unitAt + 1) === S;
    const unit = isMs ? 0.001 : (SECONDS_BY_LETTER[letter] ?? NaN);
    seconds += plainNumber(codes, at, unitAt, mayHavePoint) * unit;
    at = unitAt + (isMs ? 2 : 1);
    if (at + 1 < end && codes[at] === SPACE) at++;
  }
  return seconds;
}

/** Seconds from Slurm's `01:02:03`, `1-01:02:03` or `02:03.456`. */
export function plainClock(codes: Uint16Array, start: number, end: number): number {
  if (end - start === 9 && codes[start + 2] === COLON && codes[start + 5] === POINT) {
    const ms = pairAt(codes, start + 3) * 1000 + plainNumber(codes, start + 6, end, false);
    return pairAt(codes, start) * 60 + ms / 1000;
  }
  const at = end - 8;
  if (at < start || codes[at + 2] !== COLON || codes[at + 5] !== COLON) return NaN;
  if (at > start && codes[at - 1] !== DASH) return NaN;
  const days = at === start ? 0 : plainNumber(codes, start, at - 1, false);
  const minutes = (days * 24 + pairAt(codes, at)) * 60 + pairAt(codes, at + 3);
  return minutes * 60 + pairAt(codes, at + 6);
}

/** Seconds since 1970 from `2026-01-31T12:00:10` or `2026-01-31 12:00:10.123`, in UTC. */
export function plainDate(codes: Uint16Array, start: number, end: number): number {
  const hasMs = end - start === 23 && codes[start + 19] === POINT;
  if (end - start !== 19 && !hasMs) return NaN;
  if (codes[start + 4] !== DASH || codes[start + 7] !== DASH) return NaN;
  if (codes[start + 10] !== T && codes[start + 10] !== SPACE) return NaN;
  if (codes[start + 13] !== COLON || codes[start + 16] !== COLON) return NaN;
  const year = plainNumber(codes, start, start + 4, false);
  const month = pairAt(codes, start + 5);
  const day = pairAt(codes, start + 8);
  const hour = pairAt(codes, start + 11);
  const minute = pairAt(codes, start + 14);
  const second = pairAt(codes, start + 17);
  const isDay = year >= 1970 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
  if (!(isDay && hour < 24 && minute < 60 && second < 60)) return NaN;
  const ms = hasMs ? plainNumber(codes, start + 20, end, false) : 0;
  return Date.UTC(year, month - 1, day, hour, minute, second, ms) / 1000;
}

/** Where the value of the first entry that starts with `key` is in `cpu=4,mem=16G`; or -1. */
export function entryStart(codes: Uint16Array, start: number, end: number, key: string): number {
  const first = key.charCodeAt(0);
  for (let at = start, last = end - key.length; at <= last; at++) {
    if (codes[at] !== first || (at > start && codes[at - 1] !== COMMA)) continue;
    let matched = 1;
    while (matched < key.length && codes[at + matched] === key.charCodeAt(matched)) matched++;
    if (matched === key.length) return at + matched;
  }
  return -1;
}

export function entryEnd(codes: Uint16Array, start: number, end: number): number {
  let at = start;
  while (at < end && codes[at] !== COMMA) at++;
  return at;
}

export function isLetter(unit: number): boolean {
  return (unit | LOWER_CASE) >= 0x61 && (unit | LOWER_CASE) <= 0x7a;
}

/** Only a letter's code is of use. */
function lowerAt(codes: Uint16Array, at: number): number {
  return (codes[at] ?? 0) | LOWER_CASE;
}

function pairAt(codes: Uint16Array, at: number): number {
  const tens = (codes[at] ?? 0) - ZERO;
  const ones = (codes[at + 1] ?? 0) - ZERO;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NaN;
}

function codeOf(character: string): number {
  return character.charCodeAt(0);
}

function byLetter(amounts: Record<string, number>): Float64Array {
  return Float64Array.from({ length: 128 }, (_, at) => amounts[String.fromCharCode(at)] ?? NaN);
}
