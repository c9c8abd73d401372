export { isLiteralFeature } from "../../input/fields.js";
export { CAPACITY_LIMITS, DEFAULT_MAX_AGE_SECONDS } from "./limits.js";
export { capacityReport, type CapacityReport, type ReportOptions } from "./report.js";
export { parseCapacityRequest, type CapacityRequest } from "./request.js";
export {
  DEFAULT_TARGET,
  parseSnapshot,
  partitionsOf,
  targetsOf,
  type PendingJob,
  type Snapshot,
  type SnapshotNode,
} from "./snapshot.js";
