/** Results with the words that go with them. The scheduler needs none, so they are added apart. */
import {
  clampedText,
  figuresText,
  learnedFromText,
  missingText,
  recommendationText,
  sourceText,
} from "./describe.js";
import {
  clampToDeclared,
  memoryGbText,
  MIN_RUNS,
  suggestByPercentile,
  type DeclaredRequest,
  type Recommendation,
  type RunPeaks,
  type Suggestion,
} from "./percentile.js";
import type { Range } from "./request.js";
import {
  DEFAULT,
  LEARNED,
  LEARNING_OFF,
  resolveRequest,
  type LargestGrant,
  type ResolvedRequest,
} from "./resolve.js";
import { withPercentileBasis } from "./suggest.js";

export interface ExplainedRecommendation extends Recommendation {
  /** The rule that gave the memory, or why there is no recommendation. */
  source: string;
  /** Whether runs start with it: learning is on, and a resource that it has is set to `auto`. */
  applied: boolean;
  /** Like `3.25 GB, 2 CPUs`; empty if there is no recommendation. */
  requestText: string;
  /** Like `learned from 20 runs: 3.25 GB, 2 CPUs`, with what clamped it; or why there is none. */
  text: string;
}

/** The keys that `snug config show --json` has for the same facts. */
export interface RecommendationJson {
  runs: number;
  cpu_runs: number;
  memory_mb: number | null;
  cpus: number | null;
  text: string;
  source: string;
  clamped: string;
  applied: boolean;
}

/** Each text is empty where there is nothing to say. */
export interface ExplainedRequest extends ResolvedRequest {
  /** For a default, why the request is not learned. */
  why: string;
  /** `learned from 20 runs`, or `default: ` and the `why`. */
  text: string;
  /** Like `2` or `2..8`. */
  cpusText: string;
  /** Like `3.25` or `3.25..8`. */
  memoryGbText: string;
}

/** The percentile rule: the request that `peaks`, latest first, suggest within `declared`. */
export function explainedRecommendation(
  peaks: readonly RunPeaks[],
  raisedMib: number | null = null,
  declared: DeclaredRequest = {},
  learn = true,
): ExplainedRecommendation {
  return explainedClamp(suggestByPercentile(peaks, raisedMib), declared, learn);
}

/** What the percentile rule suggests, kept within `declared`. */
export function explainedClamp(
  suggestion: Suggestion,
  declared: DeclaredRequest,
  learn = true,
): ExplainedRecommendation {
  const recommendation = clampToDeclared(suggestion, declared);
  return {
    ...recommendation,
    source: sourceText(withPercentileBasis(recommendation), "percentile"),
    applied: resolveRequest(declared, recommendation, learn).source === LEARNED,
    requestText: figuresText(recommendation),
    text: recommendationText(recommendation),
  };
}

export function recommendationJson(recommendation: ExplainedRecommendation): RecommendationJson {
  const { runs, cpuRuns, memoryMib, cpus, text, source, applied } = recommendation;
  const clamped = clampedText(recommendation);
  return { runs, cpu_runs: cpuRuns, memory_mb: memoryMib, cpus, text, source, clamped, applied };
}

/**
 * Replaces each `auto` with its learned figure, kept within the declared maximum and `most`.
 * Declared ranges pass through untouched. A number for `most` is the most CPUs.
 */
export function explainedRequest(
  declared: DeclaredRequest,
  learned: Suggestion,
  learn = true,
  most: Partial<LargestGrant> | number = {},
): ExplainedRequest {
  const largest = typeof most === "number" ? { cpus: most } : most;
  const request = resolveRequest(declared, learned, learn, largest);
  const cause = learn ? lackText(learned) : LEARNING_OFF;
  const why = request.source === DEFAULT ? cause : "";
  return {
    ...request,
    why,
    text: request.source === LEARNED ? learnedFromText(request.runs) : why && `default: ${why}`,
    cpusText: rangeText(request.cpus, String),
    memoryGbText: rangeText(request.memoryMib, memoryGbText),
  };
}

/** Once there is a figure for memory, only `auto` CPUs can be left without one. */
function lackText({ runs, cpuRuns, memoryMib }: Suggestion): string {
  if (memoryMib === null) return missingText(runs, MIN_RUNS);
  return missingText(cpuRuns, MIN_RUNS, "measured CPU use");
}

function rangeText(range: Range | null, amountText: (amount: number) => string): string {
  return range === null ? "" : [...new Set([range.min, range.max].map(amountText))].join("..");
}
