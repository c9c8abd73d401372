/** snug's rules as pure functions: no server, file or clock is involved. */
export { InputError } from "./core/errors.js";

// Functions come from `library/`, which checks their input. Constants and types come from the core.
export * from "./library/capacity.js";
export * from "./library/history.js";
export * from "./library/phases.js";
export * from "./library/queues.js";
export * from "./library/requests.js";
export * from "./library/storage.js";

export type { CapacityReport, CapacityRequest } from "./core/capacity/index.js";
export type { PendingReport } from "./core/capacity/pending.js";
export type { Provenance } from "./core/capacity/report.js";
export type { Arithmetic, Observation, Verdict } from "./core/inodes/admission.js";
export { DEFAULT_MARGIN_INODES, DEFAULT_STEP_INODES } from "./core/plans/limits.js";
export type { PhaseKind } from "./core/plans/phases.js";
export type { Budget, Decision, RouteAdvice } from "./core/plans/placement.js";
export { LABEL_LIMITS, QUEUE_ADVANCE_MS, type Labels, type Queue } from "./core/queues/index.js";
export type {
  ExplainedRecommendation,
  ExplainedRequest,
  RecommendationJson,
} from "./core/sizing/explain.js";
export type { GivenFacts } from "./core/sizing/facts.js";
export {
  ADAPTIVE_RUNS,
  ADAPTIVE_TUNING,
  AUTO,
  CPU_PARTS,
  CPU_PERCENTILE,
  CPU_SLACK,
  DECLARED,
  DEFAULT,
  EMPTY_HISTORY,
  LEARN_RUNS,
  LEARNED,
  MAX_CPUS,
  MAX_MEMORY_MIB,
  MEMORY_MARGIN,
  MEMORY_PERCENTILE,
  MEMORY_STEP_MB,
  MIN_RUNS,
  RAISE_EFFECTS,
  RAISE_FACTOR,
  REPLAY_CAP_MIB,
  REPLAY_DEFAULT_MIB,
} from "./core/sizing/index.js";
export type {
  AdaptiveTuning,
  ClampedEnd,
  DeclaredRequest,
  Doubt,
  JobHistory,
  Kill,
  LargestGrant,
  LearnedDescription,
  Raise,
  Range,
  Recommendation,
  ReplayOptions,
  ReplayPolicy,
  ReplayResult,
  ReplayRow,
  ReplaySummary,
  ReplayTotals,
  RequestSource,
  ResolvedRequest,
  ResourceRequest,
  RunFacts,
  RunPeaks,
  Sample,
  Shape,
  SizedRun,
  SizingPolicy,
  SizingRules,
  Success,
  Suggestion,
  Timing,
} from "./core/sizing/index.js";
