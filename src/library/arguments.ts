/**
 * Checks what a program passes to the library. The rules themselves trust their input, so the
 * server, which calls them for every run, pays for none of this.
 */
import { field, list, refuse, type Reader, type Shape } from "../input/fields.js";
import { isObject } from "../input/json-values.js";

/** `rule`, with each argument read first. `parameters` are in the order of the arguments. */
export function checked<Rule extends (...values: never[]) => unknown>(
  rule: Rule,
  parameters: Record<string, Reader<unknown>>,
): Rule {
  const readers = Object.entries(parameters);
  const call = (...given: unknown[]): unknown =>
    rule(...(readers.map(([name, read], place) => field(name, read, given[place])) as never[]));
  return call as unknown as Rule;
}

/** An object that may have further keys, as when one function's result is given to another. */
export function having<Value>(shape: Shape<Value>): Reader<Value> {
  const readers = Object.entries<Reader<unknown>>(shape);
  return (value) => {
    if (!isObject(value)) return refuse(value, "an object");
    const result = { ...value };
    for (const [key, read] of readers) {
      const item = field(key, read, value[key]);
      if (item !== value[key]) result[key] = item;
    }
    return result as Value;
  };
}

/** An object whose keys are the caller's own names. */
export function table<Item>(read: Reader<Item>): Reader<Map<string, Item>> {
  return (value) => {
    // A Map has no keys of its own, and would pass for an empty table.
    if (!isObject(value) || value instanceof Map) return refuse(value, "a plain object");
    return new Map(Object.entries(value).map(([key, item]) => [key, field(key, read, item)]));
  };
}

/** An array, or a typed one. */
export function listOf<Item>(read: Reader<Item>, maxItems = Infinity): Reader<Item[]> {
  const readList = list(read, maxItems);
  return (value) => readList(ArrayBuffer.isView(value) ? Array.from(value as Uint8Array) : value);
}

/** Left out or null, it is undefined, so that the rule's own default holds. */
export function omittable<Value>(read: Reader<Value>): Reader<Value | undefined> {
  return (value) => (value === undefined || value === null ? undefined : read(value));
}

/**
 * For an immutable object under which the rules keep what they have worked out: it is checked once,
 * and goes on as itself and not as a copy.
 */
export function itself<Value extends object>(check: Reader<Value>): Reader<Value> {
  const sound = new WeakSet<object>();
  return (value) => {
    const given = value as Value;
    if (!sound.has(given)) check(given);
    sound.add(given);
    return given;
  };
}

export function oneOf<const Word>(words: readonly Word[]): Reader<Word> {
  const wanted = `one of ${words.map((word) => JSON.stringify(word)).join(", ")}`;
  return (value) => (words.includes(value as Word) ? (value as Word) : refuse(value, wanted));
}

export function numberThat(holds: (value: number) => boolean, wanted: string): Reader<number> {
  return (value) => (typeof value === "number" && holds(value) ? value : refuse(value, wanted));
}

export function whole(min: number, max: number): Reader<number> {
  const holds = (value: number): boolean => Number.isInteger(value) && value >= min && value <= max;
  return numberThat(holds, `a whole number from ${min} to ${max}`);
}

/** Infinity passes. */
export const anyNumber = numberThat((value) => !Number.isNaN(value), "a number");

export function text(value: unknown): string {
  return typeof value === "string" ? value : refuse(value, "a text");
}
