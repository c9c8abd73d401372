import type { DeclaredRequest, Suggestion } from "./percentile.js";
import type { Range, ResourceRequest } from "./request.js";

export const DECLARED = "declared";
export const LEARNED = "learned";
export const DEFAULT = "default";
export type RequestSource = typeof DECLARED | typeof LEARNED | typeof DEFAULT;

/** The two causes of a default. */
export const LEARNING_OFF = "learning is off";
export const NOTHING_LEARNED = "nothing learned yet";

/** A request with no `auto` left in it. A null resource has no request. */
export interface ResolvedRequest {
  cpus: Range | null;
  memoryMib: Range | null;
  /** Null when nothing was asked for at all. */
  source: RequestSource | null;
  /** How many runs a learned request rests on; else 0. */
  runs: number;
}

/** The largest grant that any eligible worker could make. Asking for more would wait forever. */
export interface LargestGrant {
  cpus: number;
  memoryMib: number;
}

/**
 * Replaces each `auto` with its learned figure, kept within the declared maximum and `most`.
 * Declared ranges pass through untouched.
 */
export function resolveRequest(
  declared: DeclaredRequest,
  learned: Suggestion,
  learn = true,
  most: Partial<LargestGrant> = {},
): ResolvedRequest {
  const cpus = resolve(declared.cpus, learn ? learned.cpus : null, most.cpus);
  const memoryMib = resolve(declared.memory, learn ? learned.memoryMib : null, most.memoryMib);
  const autoCpus = declared.cpus?.kind === "auto";
  const autoMemory = declared.memory?.kind === "auto";
  if ((autoCpus && cpus !== null) || (autoMemory && memoryMib !== null)) {
    return { cpus, memoryMib, source: LEARNED, runs: learned.runs };
  }
  if (autoCpus || autoMemory) return { cpus, memoryMib, source: DEFAULT, runs: 0 };
  const source = cpus === null && memoryMib === null ? null : DECLARED;
  return { cpus, memoryMib, source, runs: 0 };
}

function resolve(
  request: ResourceRequest | undefined,
  learned: number | null,
  most = Infinity,
): Range | null {
  if (request === undefined) return null;
  if (request.kind === "range") return { min: request.min, max: request.max };
  if (learned === null) return null;
  const max = Math.min(request.max ?? learned, most);
  return { min: Math.min(learned, max), max };
}
