/** Another tool's figure for a job's memory, such as a batch script's `--mem`. */
import { formatMib } from "../units.js";
import type { ResourceRequest } from "./request.js";

export interface MemoryGuess {
  mib: number;
  /** A floor is never lowered. Otherwise the figure holds until something is learned. */
  floor: boolean;
}

/** Null if the run has no guess, or declares a size, which takes precedence. */
export function guessInForce(rules: {
  memory: ResourceRequest;
  guess?: MemoryGuess;
}): MemoryGuess | null {
  const { memory, guess } = rules;
  if (guess === undefined || memory.kind === "range") return null;
  return { mib: Math.min(guess.mib, memory.max ?? Infinity), floor: guess.floor };
}

/** Listings show `at least 1 GB` in place of `auto` where the guess is a floor. */
export function askedMemoryText(asker: {
  memory: string;
  memory_guess: MemoryGuess | null;
}): string {
  const { memory, memory_guess: guess } = asker;
  return guess?.floor ? `at least ${formatMib(guess.mib)}` : memory;
}
