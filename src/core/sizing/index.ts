export { ADAPTIVE_TUNING, type AdaptiveTuning } from "./adaptive/tuning.js";
export { describeLearned, recommendationText, type LearnedDescription } from "./describe.js";
export type { RunFacts } from "./facts.js";
export * from "./history.js";
export * from "./percentile.js";
export * from "./raise.js";
export * from "./replay.js";
export {
  AUTO,
  CPU_PARTS,
  cpusText,
  MAX_CPUS,
  MAX_MEMORY_MIB,
  memoryText,
  parseCpus,
  parseCpuShares,
  parseMemory,
  parseMemoryGb,
  parseSizeBytes,
  sameRequest,
  type Range,
  type ResourceRequest,
  type SizingPolicy,
} from "./request.js";
export {
  DECLARED,
  DEFAULT,
  LEARNED,
  resolveRequest,
  type LargestGrant,
  type RequestSource,
  type ResolvedRequest,
} from "./resolve.js";
export { ADAPTIVE_RUNS, type Sample } from "./sample.js";
export * from "./size-run.js";
