export type DecimalMark = "point" | "comma";

/** A number such as `1,234` in a file that does not show which decimal mark it uses. */
export class AmbiguousNumber extends Error {}

const ZERO = "0".charCodeAt(0);
const POINT = ".".charCodeAt(0);
/** A double holds any whole number of this many digits. */
const EXACT_DIGITS = 15;
const PLAIN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const EITHER_WAY = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const SPACED_GROUPS = /(?<=\d)[ '’\u00A0\u2009\u202F](?=\d{3}(?!\d))/g;
const COMMA_GROUPS = /^[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$/;
const POINT_GROUPS = /^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$/;

/** A number with either decimal mark and any grouping of digits; NaN for other text. */
export function parseNumber(text: string, mark: DecimalMark | null): number {
  const simple = simpleNumber(text, mark !== "comma");
  if (!Number.isNaN(simple)) return simple;
  const digits = text.replace(SPACED_GROUPS, "").replace("−", "-");
  const used = EITHER_WAY.test(digits) ? resolveMark(digits, mark) : markOf(digits);
  const plain =
    used === "comma" ? digits.replaceAll(".", "").replace(",", ".") : digits.replaceAll(",", "");
  return used !== "neither" && PLAIN.test(plain) ? Number(plain) : NaN;
}

/** As `parseNumber`, for a count. There `1.234` and `1,234` can only be thousands. */
export function parseCount(text: string, mark: DecimalMark | null): number {
  const simple = simpleNumber(text, false);
  if (!Number.isNaN(simple)) return simple;
  const zeroFraction = mark !== null && text.endsWith(mark === "point" ? ".000" : ",000");
  const grouped = EITHER_WAY.test(text) && !zeroFraction;
  return parseNumber(grouped ? text.replace(/[.,]/, "") : text, mark);
}

/** The decimal mark that the numbers in these cells agree on, or null. */
export function inferDecimalMark(cells: readonly string[]): DecimalMark | null {
  const numbers = cells.flatMap((cell) => cell.match(/\d+([.,]\d+)+/g) ?? []);
  const marks = new Set(numbers.filter((text) => !EITHER_WAY.test(text)).map(markOf));
  if (marks.has("point") === marks.has("comma")) return null;
  return marks.has("point") ? "point" : "comma";
}

/**
 * Digits with at most one point, which is nearly every number of a file; else NaN. A pattern and
 * `Number` give the same value to the last bit, but more slowly.
 */
function simpleNumber(text: string, mayHavePoint: boolean): number {
  if (text === "" || text === "." || text.length > EXACT_DIGITS) return NaN;
  let digits = 0;
  let divisor = 1;
  let afterPoint = false;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= ZERO && code <= ZERO + 9) {
      digits = digits * 10 + (code - ZERO);
      if (afterPoint) divisor *= 10;
    } else if (code === POINT && mayHavePoint && !afterPoint) {
      afterPoint = true;
    } else {
      return NaN;
    }
  }
  return digits / divisor;
}

/** Every tool writes a decimal point, so only a comma needs the file to vouch for it. */
function resolveMark(text: string, mark: DecimalMark | null): DecimalMark {
  if (mark === null && text.includes(",")) throw new AmbiguousNumber();
  return mark ?? "point";
}

function markOf(text: string): DecimalMark | "neither" {
  if (PLAIN.test(text) || COMMA_GROUPS.test(text)) return "point";
  if (POINT_GROUPS.test(text)) return "comma";
  return !text.includes(".") && PLAIN.test(text.replace(",", ".")) ? "comma" : "neither";
}
