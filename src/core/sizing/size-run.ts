import type { AdaptiveTuning } from "./adaptive/tuning.js";
import { asFacts, type GivenFacts } from "./facts.js";
import { guessInForce, type MemoryGuess } from "./guess.js";
import type { JobHistory } from "./history.js";
import type { Range, ResourceRequest, SizingPolicy } from "./request.js";
import {
  DECLARED,
  DEFAULT,
  resolveRequest,
  type LargestGrant,
  type RequestSource,
} from "./resolve.js";
import { historyFor, suggest } from "./suggest.js";

export { expectedRuntimeMs } from "./runtime.js";
export interface SizingRules {
  cpus: ResourceRequest;
  memory: ResourceRequest;
  /** Where `auto` memory starts from, such as a batch script's `--mem`. */
  guess?: MemoryGuess;
  policy: SizingPolicy;
  learn: boolean;
  /** Whether the request must cover mapped files too, because a limit counts them, as on Slurm. */
  coversMapped?: boolean;
  /** Other constants for the adaptive policy than those it ships with. */
  tuning?: AdaptiveTuning;
}

export interface SizedRun {
  /** Null for `auto` with nothing learned: the scheduler gives its default. */
  cpus: Range | null;
  memoryMib: Range | null;
  source: RequestSource;
  /** How many runs the request was learned from; 0 if it comes only from an out-of-memory kill. */
  runs: number;
}

/**
 * The request that a run would start with now, `beside` so many runs of its job that are under way.
 * It is least beside none. Repeated calls with one history fit it only once.
 */
export function sizeRun(
  history: JobHistory,
  rules: SizingRules,
  facts: GivenFacts,
  most: LargestGrant,
  beside = 0,
): SizedRun {
  const learned = suggest(historyFor(history, rules), rules, asFacts(facts), beside);
  const { cpus, memoryMib, source, runs } = resolveRequest(rules, learned, rules.learn, most);
  const guessMib = guessInForce(rules)?.mib ?? null;
  if (guessMib === null || (memoryMib !== null && memoryMib.min >= leastMemoryMib(rules))) {
    return { cpus, memoryMib, source: source ?? DEFAULT, runs };
  }
  const mib = Math.max(leastMemoryMib(rules), Math.min(guessMib, most.memoryMib));
  return { cpus, memoryMib: { min: mib, max: mib }, source: DECLARED, runs: 0 };
}

/** The memory that a run must have whatever is learned. */
export function leastMemoryMib(rules: SizingRules): number {
  if (rules.memory.kind === "range") return rules.memory.min;
  const guess = guessInForce(rules);
  return guess?.floor ? guess.mib : 1;
}
