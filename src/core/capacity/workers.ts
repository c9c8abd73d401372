/** snug's own workers as a snapshot: a pool is a partition, and a label is a feature `key:value`. */
import { isMachine } from "../scheduler/partition.js";
import { DEFAULT_TARGET, isLiteralFeature, type Snapshot, type SnapshotNode } from "./snapshot.js";

/** The part of the API's view of a worker that a snapshot needs. */
export interface WorkerFacts {
  name: string;
  labels: Record<string, readonly string[]>;
  state: "ready" | "draining" | "quarantined" | "away";
  running: number;
  cpus: number;
  free_cpus: number;
  memory_mib: number;
  free_memory_mib: number;
  gpus: number;
  free_gpus: number;
}

const STATE_FLAGS: Record<WorkerFacts["state"], string[]> = {
  ready: [],
  draining: ["DRAIN"],
  quarantined: ["QUARANTINED"],
  away: ["NOT_RESPONDING"],
};

/** What work outside snug takes counts as allocated. Waiting runs are left unknown. */
export function snapshotOfWorkers(workers: readonly WorkerFacts[], observedAt: string): Snapshot {
  return {
    schema_version: 1,
    observed_at: observedAt,
    observed_until: null,
    raw_sha256: null,
    cluster: null,
    partition_inventory_complete: true,
    selected_partitions: [],
    // What a Slurm partition has free only Slurm knows.
    nodes: workers.filter(isMachine).map(nodeOf),
    pending_jobs: null,
    pending_complete: false,
  };
}

function nodeOf(worker: WorkerFacts): SnapshotNode {
  const features = Object.entries(worker.labels)
    .flatMap(([key, values]) => values.map((value) => `${key}:${value}`))
    .filter(isLiteralFeature);
  const [gpuType = null, ...otherGpuTypes] = worker.labels.gpu ?? [];
  return {
    name: worker.name,
    target: DEFAULT_TARGET,
    partitions: [...(worker.labels.pool ?? [])],
    available_features: features,
    active_features: features,
    state_flags: [worker.running === 0 ? "IDLE" : "MIXED", ...STATE_FLAGS[worker.state]],
    gpu_type: worker.gpus > 0 && otherGpuTypes.length === 0 ? gpuType : null,
    cpu_load: null,
    cpus_total: worker.cpus,
    cpus_allocatable: worker.cpus,
    cpus_allocated: taken(worker.cpus, worker.free_cpus),
    memory_mib_total: worker.memory_mib,
    memory_mib_allocatable: worker.memory_mib,
    memory_mib_allocated: taken(worker.memory_mib, worker.free_memory_mib),
    gpus_total: worker.gpus,
    gpus_allocatable: worker.gpus,
    gpus_allocated: taken(worker.gpus, worker.free_gpus),
  };
}

/** A worker may be overcommitted for a moment, which makes it full and not inconsistent. */
function taken(total: number, free: number): number {
  return total - Math.max(0, Math.floor(free));
}
