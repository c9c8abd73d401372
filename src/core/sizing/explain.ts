/** Results with the words that go with them. The scheduler needs none, so they are added apart. */
import {
  clampedText,
  figuresText,
  learnedFromText,
  missingText,
  neededRuns,
  recommendationText,
  sourceText,
} from "./describe.js";
import { asFacts, type GivenFacts } from "./facts.js";
import type { JobHistory } from "./history.js";
import {
  memoryGbText,
  recommend,
  type DeclaredRequest,
  type Recommendation,
  type RunPeaks,
  type Suggestion,
} from "./percentile.js";
import type { Range, SizingPolicy } from "./request.js";
import {
  DEFAULT,
  LEARNED,
  LEARNING_OFF,
  resolveRequest,
  type LargestGrant,
  type ResolvedRequest,
} from "./resolve.js";
import { sizeRun, type SizedRun, type SizingRules } from "./size-run.js";
import { historyFor, suggest, withPercentileBasis } from "./suggest.js";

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

/** Each is empty where there is nothing to say. */
export interface RequestWords {
  /** For a default, why the request is not learned. */
  why: string;
  /** `learned from 20 runs`, or `default: ` and the `why`. */
  text: string;
  /** Like `2` or `2..8`. */
  cpusText: string;
  /** Like `3.25` or `3.25..8`. */
  memoryGbText: string;
}

export interface ExplainedRequest extends ResolvedRequest, RequestWords {}
export interface ExplainedRun extends SizedRun, RequestWords {}

/** The percentile rule: the request that `peaks`, latest first, suggest within `declared`. */
export function explainedRecommendation(
  peaks: readonly RunPeaks[],
  raisedMib: number | null = null,
  declared: DeclaredRequest = {},
  learn = true,
): ExplainedRecommendation {
  const recommendation = recommend(peaks, raisedMib, declared);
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
  return withWords(request, learn ? lackText(learned, "percentile") : LEARNING_OFF);
}

/** The request that a run would start with now, `beside` so many runs of its job that are under way. */
export function explainedRun(
  history: JobHistory,
  rules: SizingRules,
  facts: GivenFacts,
  most: LargestGrant,
  beside = 0,
): ExplainedRun {
  const learned = suggest(historyFor(history, rules), rules, asFacts(facts), beside);
  const request = sizeRun(history, rules, facts, most, beside);
  return withWords(request, rules.learn ? lackText(learned, rules.policy) : LEARNING_OFF);
}

/** Once there is a figure for memory, only `auto` CPUs can be left without one. */
function lackText({ runs, cpuRuns, memoryMib }: Suggestion, policy: SizingPolicy): string {
  if (memoryMib === null) return missingText(runs, neededRuns(policy));
  return missingText(cpuRuns, neededRuns(policy), "measured CPU use");
}

function withWords<Request extends ResolvedRequest>(
  request: Request,
  causeOfDefault: string,
): Request & RequestWords {
  const why = request.source === DEFAULT ? causeOfDefault : "";
  return {
    ...request,
    why,
    text: request.source === LEARNED ? learnedFromText(request.runs) : why && `default: ${why}`,
    cpusText: rangeText(request.cpus, String),
    memoryGbText: rangeText(request.memoryMib, memoryGbText),
  };
}

function rangeText(range: Range | null, amountText: (amount: number) => string): string {
  return range === null ? "" : [...new Set([range.min, range.max].map(amountText))].join("..");
}
