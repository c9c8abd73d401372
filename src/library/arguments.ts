/**
 * Checks what a program passes to the library. The rules themselves trust their input, so the
 * server, which calls them for every run, pays for none of this.
 */
import { field, list, refuse, type Reader, type Shape } from "../input/fields.js";
import { isObject } from "../input/json-values.js";

/**
 * `rule`, with each argument read first. `parameters` are in the order of the arguments. Its type is
 * spelt out, as a program's own declarations could not name the rule's.
 */
export function checked<Values extends unknown[], Result>(
  rule: (...values: Values) => Result,
  parameters: Record<string, Reader<unknown>>,
): (...values: Values) => Result {
  const readers = Object.entries(parameters);
  return (...given) =>
    rule(...(readers.map(([name, read], place) => field(name, read, given[place])) as Values));
}

/**
 * An object that may have further keys, as when one function's result is given to another. The
 * fields of `shape` may be getters or inherited, so each is copied by name.
 */
export function having<Value>(shape: Shape<Value>): Reader<Value> {
  const readers = Object.entries<Reader<unknown>>(shape);
  return (value) => {
    if (typeof value !== "object" || value === null) return refuse(value, "an object");
    const result: Record<string, unknown> = { ...value };
    for (const [key, read] of readers) {
      const item = field(key, read, Reflect.get(value, key));
      if (item !== undefined || key in result) result[key] = item;
    }
    return result as Value;
  };
}

/** An object whose keys, its own or inherited, are the caller's names. */
export function table<Item>(read: Reader<Item>): Reader<Map<string, Item>> {
  return (value) => {
    // A Map has no keys of its own, and would pass for an empty table.
    if (!isObject(value) || value instanceof Map) return refuse(value, "a plain object");
    const items = new Map<string, Item>();
    for (const key in value) items.set(key, field(key, read, value[key]));
    return items;
  };
}

/** An array, or any other iterable but a text. */
export function listOf<Item>(read: Reader<Item>, maxItems = Infinity): Reader<Item[]> {
  const readList = list(read, maxItems);
  return (value) =>
    readList(
      isObject(value) && Symbol.iterator in value ? [...(value as Iterable<unknown>)] : value,
    );
}

/** Left out or null, it is undefined, so that the rule's own default holds. */
export function omittable<Value>(read: Reader<Value>): Reader<Value | undefined> {
  return (value) => (value === undefined || value === null ? undefined : read(value));
}

/** For an object that is never changed: it is read once. */
export function remembered<Value>(read: Reader<Value>): Reader<Value> {
  const known = new WeakMap<object, Value>();
  return (value) => {
    if (!known.has(value as object)) known.set(value as object, read(value));
    return known.get(value as object) as Value;
  };
}

/** The value is checked, and goes on as itself: the rules keep what they work out under an object. */
export function itself<Value>(check: Reader<unknown>): Reader<Value> {
  return (value) => {
    check(value);
    return value as Value;
  };
}

export function oneOf<const Word>(words: readonly Word[]): Reader<Word> {
  const wanted = `one of ${words.map((word) => JSON.stringify(word)).join(", ")}`;
  return (value) => (words.includes(value as Word) ? (value as Word) : refuse(value, wanted));
}

export function numberThat(holds: (value: number) => boolean, wanted: string): Reader<number> {
  return (value) => (typeof value === "number" && holds(value) ? value : refuse(value, wanted));
}

/** Infinity passes. */
export const anyNumber = numberThat((value) => !Number.isNaN(value), "a number");

export function text(value: unknown): string {
  return typeof value === "string" ? value : refuse(value, "a text");
}

/** The rules only compare an id, so JavaScript may give one of any type. */
export function id<Id>(value: unknown): Id {
  const isNone = value === undefined || value === null || Number.isNaN(value);
  return isNone ? refuse(value, "a number or a name") : (value as Id);
}
