import { InputError } from "../errors.js";
import { MIB } from "../units.js";

export const MAX_CPUS = 1024;
/** CPUs are counted in thousandths. */
export const CPU_PARTS = 1000;
export const MAX_MEMORY_MIB = 65_536 * 1024;

/** CPUs or whole MiB, both ends included. */
export interface Range {
  min: number;
  max: number;
}

/** `N` or `MIN..MAX`; or `auto` or `auto..MAX`, which ask for what was learned. */
export type ResourceRequest =
  { kind: "range"; min: number; max: number } | { kind: "auto"; max: number | null };

export const AUTO: ResourceRequest = Object.freeze({ kind: "auto", max: null });

const DECIMAL = /^(\d+(\.\d*)?|\.\d+)$/;
const SIZE = /^(\d+(?:\.\d*)?|\.\d+)\s*(?:([kmgtp])(?:i?b|i)?|b)$/i;
const UNIT_PREFIXES = "kmgtp";

// The parsers throw an InputError with cause and remedy only: the caller names the setting.

/** `4`, `1..16`, `auto` or `auto..16`. */
export function parseCpus(text: string): ResourceRequest {
  return parseRequest(text, parseCpuCount, "4, 1..8, auto or auto..8");
}

/** As `parseCpus`, with parts of a CPU too: `0.1`, `0.5..2`. */
export function parseCpuShares(text: string): ResourceRequest {
  return parseRequest(text, parseCpuShare, "4, 0.5, 1..8, auto or auto..8");
}

/** `512M`, `2G..24G`, `auto` or `auto..24G`, in MiB. Units are required, binary and case-blind. */
export function parseMemory(text: string): ResourceRequest {
  const parseMib = (size: string): number => wholeMib(exactBytes(size) / MIB);
  return parseRequest(text, parseMib, "4G, 2G..8G, auto or auto..8G");
}

/** As `parseMemory`, with bare numbers of GB: `0.5`, `2..24`, `auto..24`. */
export function parseMemoryGb(text: string): ResourceRequest {
  return parseRequest(text, parseGbAsMib, "4, 2..8, auto or auto..8");
}

/** One size with its unit, such as `1.5GB` or `100B`, to the nearest byte. It may be zero. */
export function parseSizeBytes(text: string): number {
  const bytes = Math.round(exactBytes(text.trim()));
  if (!Number.isSafeInteger(bytes)) throw new InputError("too large; give a size below 8P");
  return bytes;
}

/** The text that `parseCpuShares` reads back as the same request. */
export function cpusText(request: ResourceRequest): string {
  return requestText(request, String);
}

/** The text that `parseMemory` reads back as the same request. */
export function memoryText(request: ResourceRequest): string {
  return requestText(request, (mib) => (mib % 1024 === 0 ? `${mib / 1024}G` : `${mib}M`));
}

export function sameRequest(a: ResourceRequest, b: ResourceRequest): boolean {
  if (a.kind === "range" && b.kind === "range") return a.min === b.min && a.max === b.max;
  return a.kind === b.kind && a.max === b.max;
}

function requestText(request: ResourceRequest, amountText: (amount: number) => string): string {
  if (request.kind === "auto") {
    return request.max === null ? "auto" : `auto..${amountText(request.max)}`;
  }
  if (request.min === request.max) return amountText(request.min);
  return `${amountText(request.min)}..${amountText(request.max)}`;
}

function parseRequest(
  text: string,
  parseAmount: (text: string) => number,
  examples: string,
): ResourceRequest {
  const ends = text.split("..").map((end) => end.trim());
  const [low = "", high] = ends;
  if (ends.length > 2 || ends.includes("") || text.includes("...")) {
    throw new InputError(`not a request; give one such as ${examples}`);
  }
  if (high?.toLowerCase() === "auto") {
    throw new InputError(`auto cannot be a maximum; give one such as ${examples}`);
  }
  if (low.toLowerCase() === "auto") {
    return { kind: "auto", max: high === undefined ? null : parseAmount(high) };
  }
  const min = parseAmount(low);
  const max = high === undefined ? min : parseAmount(high);
  if (min > max) throw new InputError(`the minimum is above the maximum; write ${high}..${low}`);
  return { kind: "range", min, max };
}

function parseCpuCount(text: string): number {
  const cpus = /^\d+$/.test(text) ? Number(text) : 0;
  if (cpus < 1 || cpus > MAX_CPUS) {
    throw new InputError(`give a whole number of CPUs from 1 to ${MAX_CPUS}`);
  }
  return cpus;
}

function parseCpuShare(text: string): number {
  const cpus = DECIMAL.test(text) ? Math.round(Number(text) * CPU_PARTS) / CPU_PARTS : 0;
  if (cpus === 0 || cpus > MAX_CPUS) {
    throw new InputError(`give a number of CPUs from ${1 / CPU_PARTS} to ${MAX_CPUS}`);
  }
  return cpus;
}

function parseGbAsMib(text: string): number {
  if (!DECIMAL.test(text)) throw new InputError("give a bare number of GB, such as 4 or 0.5");
  return wholeMib(Number(text) * 1024);
}

function exactBytes(text: string): number {
  if (DECIMAL.test(text)) throw new InputError(`give a unit, such as ${text}G or ${text}M`);
  const match = SIZE.exec(text);
  if (match === null) throw new InputError("not a size; give one such as 512M or 1.5G");
  const prefix = match[2]?.toLowerCase();
  const power = prefix === undefined ? 0 : UNIT_PREFIXES.indexOf(prefix) + 1;
  return Number(match[1]) * 1024 ** power;
}

function wholeMib(exactMib: number): number {
  const mib = Math.round(exactMib);
  if (mib < 1) throw new InputError("too little memory; give at least 1 MB");
  if (mib > MAX_MEMORY_MIB) throw new InputError("too much memory; give at most 65536 GB");
  return mib;
}

export const SIZING_POLICIES = ["adaptive", "percentile"] as const;
// `Extract` makes it a type of its own, which keeps its name where the library exports it.
export type SizingPolicy = Extract<(typeof SIZING_POLICIES)[number], string>;
