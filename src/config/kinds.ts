/** The kinds of value that settings take. Each reads a flag, a variable and TOML alike. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { InputError } from "../core/errors.js";
import { STORAGE_LIMITS } from "../core/plans/limits.js";
import { didYouMean } from "../system/suggest.js";
import { durationText, parseDurationMs } from "./duration.js";

export interface Kind<Value> {
  /** `raw` is text or a TOML value. Relative paths start at `folder`. */
  parse(raw: unknown, folder: string): Value;
  /** For people, where the plain value will not do. */
  show?(value: Value): string;
  /** The value may hold a password, so JSON too has only what `show` gives. */
  secret?: boolean;
  /** The unit that the key carries in JSON, such as `ms`. */
  unit?: string;
  /** Its flag may be given several times, and `parse` then gets an array. */
  repeatable?: boolean;
  /** Combines the values of two sources. Without it the stronger replaces the weaker. */
  merge?(stronger: Value, weaker: Value): Value;
}

/** The text of a single value. */
export function scalar(raw: unknown): string {
  if (typeof raw === "number" || typeof raw === "bigint") return String(raw);
  if (typeof raw === "boolean") throw new InputError("give a value, not true or false");
  if (typeof raw !== "string") throw new InputError("give one number or one quoted text");
  if (raw.includes("\0")) throw new InputError("holds a zero byte; remove it");
  return raw;
}

export function isTable(raw: unknown): raw is Record<string, unknown> {
  return typeof raw === "object" && raw !== null && !Array.isArray(raw) && !(raw instanceof Date);
}

export function text(maxLength: number): Kind<string> {
  return {
    parse(raw) {
      const value = scalar(raw);
      if (value === "") throw new InputError("is empty; give some text");
      if (value.length > maxLength) throw new InputError(`give at most ${maxLength} characters`);
      return value;
    },
  };
}

export const yesOrNo: Kind<boolean> = {
  parse(raw) {
    const word = typeof raw === "boolean" ? String(raw) : scalar(raw).trim().toLowerCase();
    if (["true", "yes", "on", "1"].includes(word)) return true;
    if (["false", "no", "off", "0"].includes(word)) return false;
    throw new InputError("give true or false");
  },
};

export function wholeNumber(min: number, max: number): Kind<number> {
  return {
    parse(raw) {
      const digits = scalar(raw).trim();
      const value = Number(digits);
      if (/^[+-]?\d+$/.test(digits) && value >= min && value <= max) return value;
      throw new InputError(`give a whole number from ${min} to ${max}`);
    },
  };
}

/** Digits may be grouped with `_` or `,`, and `k` and `M` are thousands and millions. */
export const inodeCount: Kind<number> = {
  parse(raw) {
    const typed = scalar(raw).trim();
    const [, digits, unit] = /^(\d+|\d{1,3}(?:[,_]\d{3})+)([km]?)$/i.exec(typed) ?? [];
    const factor = { k: 1e3, m: 1e6 }[unit?.toLowerCase() ?? ""] ?? 1;
    const inodes = Number(digits?.replace(/[,_]/g, "")) * factor;
    if (inodes <= STORAGE_LIMITS.inodes) return inodes;
    throw new InputError(`give a count from 0 to ${STORAGE_LIMITS.inodes}, such as 250000 or 250k`);
  },
};

/** `0.25` or `25%`. */
export function fraction(max: number): Kind<number> {
  return {
    parse(raw) {
      const match = /^(\d+(?:\.\d+)?|\.\d+)\s*(%?)$/.exec(scalar(raw).trim());
      const value = Number(match?.[1]) / (match?.[2] ? 100 : 1);
      if (value <= max) return value;
      throw new InputError(`give a fraction from 0 to ${max}, such as 0.25, or a share like 25%`);
    },
  };
}

export function choice<const Word extends string>(...words: Word[]): Kind<Word> {
  return {
    parse(raw) {
      const typed = scalar(raw).trim().toLowerCase();
      const word = words.find((known) => known === typed);
      if (word !== undefined) return word;
      const all = `give one of ${words.join(", ")}`;
      throw new InputError(`unknown choice; ${didYouMean(typed, words, all)}`);
    },
  };
}

export function duration(minMs: number, maxMs: number): Kind<number> {
  return {
    unit: "ms",
    show: durationText,
    parse(raw) {
      const ms = parseDurationMs(scalar(raw));
      if (ms >= minMs && ms <= maxMs) return ms;
      throw new InputError(`give a duration from ${durationText(minMs)} to ${durationText(maxMs)}`);
    },
  };
}

/** An absolute path. Texts for which `isSpecial` holds, such as `-`, stay as they are. */
export function path(maxLength: number, isSpecial?: (typed: string) => boolean): Kind<string> {
  return {
    parse(raw, folder) {
      const typed = text(maxLength).parse(raw, folder);
      if (isSpecial?.(typed)) return typed;
      return /^~(\/|$)/.test(typed) ? join(homedir(), typed.slice(1)) : resolve(folder, typed);
    },
  };
}

/** An array, or one item alone. With `separator`, each text may hold several items. */
export function listOf<Item>(item: Kind<Item>, maxItems: number, separator?: RegExp): Kind<Item[]> {
  return {
    repeatable: true,
    show: (items) => items.join(", "),
    parse(raw, folder) {
      const items = (Array.isArray(raw) ? (raw as unknown[]) : [raw]).flatMap((one) =>
        separator && typeof one === "string" ? one.trim().split(separator) : [one],
      );
      if (items.length > maxItems) throw new InputError(`give at most ${maxItems} of them`);
      return items.map((one) => item.parse(one, folder));
    },
  };
}

/** A TOML table, or `NAME=VALUE` texts. Only the names are shown, as values may be secret. */
export const variables: Kind<Record<string, string>> = {
  repeatable: true,
  show: (value) => Object.keys(value).join(", "),
  merge: (stronger, weaker) => ({ ...weaker, ...stronger }),
  parse(raw) {
    const pairs = isTable(raw) ? Object.entries(raw) : [raw].flat().map(splitAssignment);
    return Object.fromEntries(
      pairs.map(([name, value]) => {
        if (!/^[^=\0]+$/.test(name)) throw new InputError(`"${name}" cannot name a variable`);
        return [name, typeof value === "boolean" ? String(value) : scalar(value)];
      }),
    );
  },
};

function splitAssignment(raw: unknown): [string, unknown] {
  const assignment = scalar(raw);
  const equals = assignment.indexOf("=");
  if (equals < 1) throw new InputError("give NAME=VALUE");
  return [assignment.slice(0, equals), assignment.slice(equals + 1)];
}
