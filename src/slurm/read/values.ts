/** Single values as Slurm prints them. Whatever is absent, unset or unreadable is null. */
import { InputError } from "../../core/errors.js";
import { parseSizeBytes } from "../../core/sizing/request.js";
import { MIB } from "../../core/units.js";
import { numberAt } from "../../input/json-values.js";
import { clockSeconds } from "../../input/time.js";

/** Slurm marks an unknown number with the two largest values of its width. */
const UNKNOWN_FROM_16_BITS = 65_534;
const UNKNOWN_FROM_32_BITS = 4_294_967_294;
const NOTHING = new Set(["", "(null)", "N/A"]);

/** A whole number, from text, from JSON or from JSON's `{set, infinite, number}`. */
export function amountOf(value: unknown): number | null {
  const number = numberAt(value);
  const isSound = number !== null && Number.isInteger(number) && number < UNKNOWN_FROM_32_BITS;
  return isSound ? number : null;
}

/** A node's CPUs have 16 bits. Memory has more, and a node may well have 65534 MiB. */
export function nodeCpusOf(value: unknown): number | null {
  const cpus = amountOf(value);
  return cpus !== null && cpus < UNKNOWN_FROM_16_BITS ? cpus : null;
}

/** `1280.50G`, or a bare number of MiB. */
export function mibOf(text: string | undefined): number | null {
  if (text === undefined || /^\d+$/.test(text)) return amountOf(text);
  try {
    return amountOf(Math.ceil(parseSizeBytes(text) / MIB));
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}

/** A text, which is empty where Slurm says there is none. */
export function textOf(value: unknown): string | null {
  if (typeof value !== "string") return null;
  return NOTHING.has(value.trim()) ? "" : value.trim();
}

/** A list, from an array or from text with commas. */
export function wordsOf(value: unknown): string[] | null {
  const texts = (Array.isArray(value) ? value : [value]).map(textOf);
  if (texts.includes(null)) return null;
  return texts.flatMap((text) => text?.split(",") ?? []).filter((word) => word !== "");
}

/** `cpu=4,mem=8G,gres/gpu=2`, by name. */
export function tresOf(value: unknown): Map<string, string> {
  const pairs = (wordsOf(value) ?? []).map((pair) => pair.split("="));
  return new Map(pairs.map(([name = "", amount = ""]) => [name, amount]));
}

export function times(amount: number | null, factor: number | null): number | null {
  if (amount === 0) return 0;
  return amount === null || factor === null ? null : amountOf(amount * factor);
}

/** `1-02:03:04`, `2:03:04` or `3:04`, in milliseconds. `UNLIMITED` is null too. */
export function timeLimitOf(text: string | undefined): number | null {
  const seconds = clockSeconds(text ?? "");
  return Number.isNaN(seconds) ? null : seconds * 1000;
}
