import { InputError } from "../errors.js";

/**
 * Labels in their one normal form: keys and values sorted by UTF-8 bytes, with no repeats. A list
 * of pairs rather than an object, since `__proto__` is a legal key. A required value may hold
 * alternatives, as in `a|b`.
 */
export type Labels = readonly (readonly [key: string, values: readonly string[]])[];

export const LABEL_LIMITS = {
  keys: 32,
  valuesPerKey: 16,
  valueBytes: 256,
  combinations: 8,
} as const;
export const DEFAULT_POOL = "default";

const KEY = /^[A-Za-z_.-][A-Za-z0-9_.-]{0,63}$/;
const encoder = new TextEncoder();

/** Reads `key=value` texts as what a run requires. It is in the default pool unless it names one. */
export function requiredLabels(texts: readonly string[]): Labels {
  const labels = withPool(parseLabels(texts));
  for (const key of ["pool", "id"]) {
    const values = valuesOf(labels, key);
    if (values.length > 1 || values[0]?.includes("|")) {
      throw new InputError(`a run can name only one ${key}, with no alternatives`);
    }
  }
  const values = labels.flatMap(([, all]) => all);
  const combinations = values.reduce((product, value) => product * value.split("|").length, 1);
  if (combinations > LABEL_LIMITS.combinations) {
    throw new InputError(
      `the alternatives make ${combinations} combinations, and the limit is ${LABEL_LIMITS.combinations}`,
    );
  }
  return labels;
}

/** Reads `key=value` texts as what the worker of this name has. */
export function workerLabels(name: string, texts: readonly string[]): Labels {
  const labels = withPool(parseLabels([`id=${name}`, ...texts]));
  if (valuesOf(labels, "id").length > 1) {
    throw new InputError("a worker has one id, which is its name; set it with --name");
  }
  const withAlternatives = labelTexts(labels).find((text) => text.includes("|"));
  if (withAlternatives !== undefined) {
    throw new InputError(
      `${withAlternatives}: a worker has no alternatives; repeat the key instead`,
    );
  }
  return labels;
}

/** The normal form of `key=value` texts, with nothing added. */
export function parseLabels(texts: readonly string[]): Labels {
  const byKey = new Map<string, Set<string>>();
  for (const text of texts) {
    const [key, value] = parseLabel(text);
    const values = byKey.get(key) ?? new Set();
    byKey.set(key, values.add(value));
    if (values.size > LABEL_LIMITS.valuesPerKey) {
      throw new InputError(`the label ${key} has more than ${LABEL_LIMITS.valuesPerKey} values`);
    }
  }
  return sortLabels([...byKey].map(([key, values]) => [key, [...values]]));
}

/** Puts keys and values in the order of their UTF-8 bytes, which is that of their code points. */
export function sortLabels(labels: Labels): Labels {
  const sorted = labels.map(([key, values]) => [key, values.toSorted(compareBytes)] as const);
  return sorted.sort(([a], [b]) => compareBytes(a, b));
}

/** The normal form of pairs in any order, in which keys, values and alternatives may repeat. */
export function normalLabels(labels: Labels): Labels {
  const byKey = new Map<string, Set<string>>();
  for (const [key, values] of labels) {
    for (const value of values) {
      byKey.set(key, (byKey.get(key) ?? new Set<string>()).add(eitherOf(value.split("|"))));
    }
  }
  return sortLabels([...byKey].map(([key, values]) => [key, [...values]]));
}

/** `labels`, with every key that `texts` name taking its values from there. */
export function replaceLabels(labels: Labels, texts: readonly string[]): Labels {
  const replaced = new Set(parseLabels(texts).map(([key]) => key));
  return requiredLabels([...labelTexts(labels.filter(([key]) => !replaced.has(key))), ...texts]);
}

export function valuesOf(labels: Labels, key: string): readonly string[] {
  return labels.find(([other]) => other === key)?.[1] ?? [];
}

export function labelTexts(labels: Labels): string[] {
  return labels.flatMap(([key, values]) => values.map((value) => `${key}=${value}`));
}

function parseLabel(text: string): [string, string] {
  const shown = JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
  const equals = text.indexOf("=");
  if (equals === -1)
    throw new InputError(`${shown} is not a label; write KEY=VALUE, such as os=linux`);
  const key = text.slice(0, equals).trim();
  if (!KEY.test(key)) {
    throw new InputError(
      `${shown}: a key is 1 to 64 letters, digits, _ . or -, and starts with no digit`,
    );
  }
  const alternatives = text.slice(equals + 1).split("|");
  const values = alternatives.map((value) => value.trim().normalize("NFC"));
  for (const value of values) {
    if (value === "" || encoder.encode(value).length > LABEL_LIMITS.valueBytes) {
      throw new InputError(`${shown}: a value is 1 to ${LABEL_LIMITS.valueBytes} bytes`);
    }
    if (/[\0\p{Surrogate}]/u.test(value)) throw new InputError(`${shown}: a value must be text`);
  }
  return [key, eitherOf(values)];
}

function eitherOf(alternatives: string[]): string {
  return [...new Set(alternatives)].sort(compareBytes).join("|");
}

function withPool(labels: Labels): Labels {
  const named = valuesOf(labels, "pool").length > 0;
  const all = named ? labels : sortLabels([...labels, ["pool", [DEFAULT_POOL]]]);
  if (all.length > LABEL_LIMITS.keys) {
    throw new InputError(
      `there are ${all.length} label keys, and the limit is ${LABEL_LIMITS.keys}`,
    );
  }
  return all;
}

function compareBytes(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index += 1;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}
