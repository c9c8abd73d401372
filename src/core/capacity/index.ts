export { CAPACITY_LIMITS, DEFAULT_MAX_AGE_SECONDS } from "./limits.js";
export { capacityReport, type CapacityReport } from "./report.js";
export type { CapacityRequest } from "./request.js";
export {
  DEFAULT_TARGET,
  isLiteralFeature,
  partitionsOf,
  targetsOf,
  type PendingJob,
  type Snapshot,
  type SnapshotNode,
} from "./snapshot.js";
