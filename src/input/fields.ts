/** Strict readers of JSON values. A complaint names the path to the value at fault. */
import { CAPACITY_LIMITS, isLiteralFeature } from "../core/capacity/index.js";
import { InputError } from "../core/errors.js";
import { quoted } from "../core/safe-text.js";
import { isObject } from "./json-values.js";
import { formatTime, parseTime } from "./time.js";

export type Reader<Value> = (value: unknown) => Value;
export type Shape<Value> = { [Key in keyof Value]-?: Reader<Value[Key]> };

/** The path grows as the error travels outward, so that a sound value never pays for one. */
class FieldError extends InputError {
  constructor(
    private readonly problem: string,
    private readonly path = "",
  ) {
    super(path === "" ? problem : `${path.replace(/^\./, "")}: ${problem}`);
  }

  static within(step: string, error: unknown): unknown {
    return error instanceof FieldError ? new FieldError(error.problem, step + error.path) : error;
  }
}

export function refuse(value: unknown, wanted: string): never {
  const found = value === undefined ? "is missing" : `is ${quoted(value)}`;
  throw new FieldError(`${found}; give ${wanted}`);
}

export function object<Value>(shape: Shape<Value>): Reader<Value> {
  const readers = Object.entries<Reader<unknown>>(shape);
  const known = new Set(Object.keys(shape));
  return (value) => {
    if (!isObject(value)) return refuse(value, "an object");
    for (const key in value) {
      if (known.has(key)) continue;
      throw new FieldError(`unknown key ${quoted(key)}; the keys are ${[...known].join(", ")}`);
    }
    const result: Record<string, unknown> = {};
    for (const [key, read] of readers) result[key] = field(key, read, value[key]);
    return result as Value;
  };
}

/** Reads the value that stands under `key`. */
export function field<Value>(key: string, read: Reader<Value>, value: unknown): Value {
  try {
    return read(value);
  } catch (error) {
    throw FieldError.within(`.${key}`, error);
  }
}

export function list<Item>(read: Reader<Item>, maxItems: number): Reader<Item[]> {
  return (value) => {
    if (!Array.isArray(value)) return refuse(value, "a list");
    if (value.length > maxItems) {
      throw new FieldError(`has ${value.length} entries, over the limit of ${maxItems}`);
    }
    return value.map((item, index) => {
      try {
        return read(item);
      } catch (error) {
        throw FieldError.within(`[${index}]`, error);
      }
    });
  };
}

/** Absent and null both mean unknown. */
export function optional<Value>(read: Reader<Value>): Reader<Value | null> {
  return (value) => (value === undefined || value === null ? null : read(value));
}

export function withDefault<Value>(read: Reader<Value>, absent: Value): Reader<Value> {
  return (value) => read(value ?? absent);
}

export function wholeNumber(min: number, max: number = CAPACITY_LIMITS.amount): Reader<number> {
  return (value) => {
    const isWhole = typeof value === "number" && Number.isInteger(value);
    if (isWhole && value >= min && value <= max) return value;
    return refuse(value, `a whole number from ${min} to ${max}`);
  };
}

export function fraction(value: unknown): number {
  const isSound = typeof value === "number" && value >= 0 && value < Infinity;
  return isSound ? value : refuse(value, "a number of 0 or more");
}

export function yesOrNo(value: unknown): boolean {
  return typeof value === "boolean" ? value : refuse(value, "true or false");
}

/** Unlike a name, it may be blank. */
export function text(value: unknown): string {
  const { nameLength } = CAPACITY_LIMITS;
  if (typeof value === "string" && value.length <= nameLength) return value;
  return refuse(value, `a text of at most ${nameLength} characters`);
}

export function name(value: unknown): string {
  const { nameLength } = CAPACITY_LIMITS;
  if (typeof value === "string" && value.length <= nameLength && value.trim() !== "") return value;
  return refuse(value, `a text of 1 to ${nameLength} characters`);
}

export function feature(value: unknown): string {
  if (typeof value === "string" && isLiteralFeature(value)) return value;
  return refuse(value, "one literal name of letters, digits and _.:- (no expression)");
}

/** In UTC, however it was written. */
export function time(value: unknown): string {
  const ms = typeof value === "string" ? parseTime(value) : null;
  const inUtc = ms === null ? "" : formatTime(ms);
  // An offset can carry a time out of the years that have four digits.
  if (parseTime(inUtc) !== null) return inUtc;
  return refuse(value, "an RFC 3339 time with its zone, such as 2026-01-01T12:00:00Z");
}

export function digest(value: unknown): string {
  if (typeof value === "string" && /^[0-9a-f]{64}$/i.test(value)) return value;
  return refuse(value, "a SHA-256 digest of 64 hex digits");
}
