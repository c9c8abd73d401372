/**
 * A text within its limit of bytes can still take minutes and gigabytes to parse, if it is all
 * brackets or all keys. Counting first is quick.
 */
import { InputError } from "../core/errors.js";

/** docs/input-limits.md lists them for users. */
export const JSON_LIMITS = {
  containers: 10_000_000,
  /** Of one object or array. V8 all but stops on an object of more than 2^23 keys. */
  entries: 2_000_000,
  values: 30_000_000,
};

const COUNTED = {
  containers: "objects and arrays",
  entries: "entries in one object or array",
  values: "values",
  parts: "objects, arrays and keys",
};
const NO_LIMITS = { containers: Infinity, entries: Infinity, values: Infinity, parts: Infinity };

type JsonCount = keyof typeof COUNTED;
type JsonLimits = Partial<Record<JsonCount, number>>;

const codeOf = (character: string): number => character.charCodeAt(0);
const QUOTE = codeOf('"');
const BACKSLASH = codeOf("\\");
const COMMA = codeOf(",");
const COLON = codeOf(":");
const OPEN_OBJECT = codeOf("{");
const CLOSE_OBJECT = codeOf("}");
const OPEN_ARRAY = codeOf("[");
const CLOSE_ARRAY = codeOf("]");

export function parseBoundedJson(text: string): unknown {
  checkJsonSize(text);
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new InputError(`not valid JSON, or cut off: ${(error as Error).message}`);
  }
}

export function checkJsonSize(text: string, limits: JsonLimits = JSON_LIMITS): void {
  const excess = excessOfJson(text, limits);
  if (excess === null) return;
  throw new InputError(`has more ${COUNTED[excess]} than the limit of ${limits[excess]}`);
}

/**
 * The first limit that the text passes. Faults of syntax are left to the parser. An empty object or
 * array counts as having one entry.
 */
export function excessOfJson(text: string, limits: JsonLimits): JsonCount | null {
  const most = { ...NO_LIMITS, ...limits };
  const outerEntries: number[] = [];
  let entries = 0;
  let containers = 0;
  let keys = 0;
  let values = 0;
  for (let at = 0; at < text.length; at += 1) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = endOfString(text, at);
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      outerEntries.push(entries);
      entries = 1;
      containers += 1;
      values += 1;
      if (containers > most.containers) return "containers";
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      entries = outerEntries.pop() ?? 0;
    } else if (code === COMMA) {
      entries += 1;
      values += 1;
      if (entries > most.entries) return "entries";
    } else if (code === COLON) {
      keys += 1;
    } else {
      continue;
    }
    if (values > most.values) return "values";
    if (containers + keys > most.parts) return "parts";
  }
  return null;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text.charCodeAt(at) !== QUOTE) {
    at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
  }
  return at;
}
