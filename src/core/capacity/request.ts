import type { Snapshot } from "./snapshot.js";

/** What one job needs on one node. Defaults and whole-node memory are already resolved. */
export interface CapacityRequest {
  partition: string;
  host_target: string;
  /** All of them are required. */
  features: string[];
  cpus: number;
  memory_mib: number;
  gpus: number;
  gpu_type: string | null;
  /** Null where it is not known whether jobs share a node. */
  exclusive_node: boolean | null;
  max_slots_per_node: number | null;
}

/** A request, and the nodes that it is asked of. */
export interface Question {
  snapshot: Snapshot;
  request: CapacityRequest;
  /** Set where the nodes are a snug server's own workers. */
  server: { paused: boolean } | null;
}
