import { valuesOf, type Labels } from "./labels.js";

/** One required value: a worker must have at least one of these `key=value` texts. */
export type Term = readonly string[];

export function termsOf(required: Labels): Term[] {
  return required.flatMap(([key, values]) =>
    values.map((value) => value.split("|").map((alternative) => `${key}=${alternative}`)),
  );
}

export function meets(has: ReadonlySet<string>, term: Term): boolean {
  return term.some((text) => has.has(text));
}

/** The root of a set that names no one worker or pool, as only a program can build it. */
const ANY_ROOT = "*";

/** Where a queue is filed: under the worker it names, else under its pool. */
export function rootOf(required: Labels): string {
  for (const key of ["id", "pool"]) {
    const [value] = valuesOf(required, key);
    if (value !== undefined && !value.includes("|")) return `${key}:${value}`;
  }
  return ANY_ROOT;
}

/** The roots under which a worker's queues can be. */
export function rootsOf(worker: Labels): string[] {
  const named = ["id", "pool"].flatMap((key) =>
    valuesOf(worker, key).map((value) => `${key}:${value}`),
  );
  return [...named, ANY_ROOT];
}

/** The required labels that a worker lacks, as `key=value` texts. */
export function lacking(worker: Labels, required: Labels): string[] {
  return required.flatMap(([key, values]) => {
    const has = valuesOf(worker, key);
    const unmet = values.filter((value) => !value.split("|").some((one) => has.includes(one)));
    return unmet.map((value) => `${key}=${value}`);
  });
}
