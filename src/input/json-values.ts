export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value at a path of keys, or undefined. */
export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}

export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const list = at(value, ...keys);
  return Array.isArray(list) ? list : [];
}

/** Slurm 23.11 and later give a state as a list of flags, the main one first. */
export function textAt(value: unknown, ...keys: string[]): string {
  const found = at(value, ...keys);
  const text: unknown = Array.isArray(found) ? found[0] : found;
  return typeof text === "string" || typeof text === "number" ? String(text).trim() : "";
}

/** Slurm 23.02 and later wrap some numbers as `{"set": true, "infinite": false, "number": 4}`. */
export function numberAt(value: unknown, ...keys: string[]): number | null {
  const found = at(value, ...keys);
  if (isObject(found)) {
    return found.set === true && found.infinite !== true ? numberAt(found, "number") : null;
  }
  const number = typeof found === "string" && found.trim() !== "" ? Number(found) : found;
  // Negative and huge numbers are how Slurm says "no value".
  const sound = typeof number === "number" && number >= 0 && number <= Number.MAX_SAFE_INTEGER;
  return sound ? number : null;
}
