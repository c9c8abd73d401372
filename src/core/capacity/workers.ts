/** snug's own workers as a snapshot: a pool is a partition, and a label is a feature `key:value`. */
import {
  DEFAULT_POOL,
  labelTexts,
  parseLabels,
  requiredLabels,
  valuesOf,
  type Labels,
} from "../queues/labels.js";
import { lacking } from "../queues/match.js";
import { isMachine } from "../scheduler/partition.js";
import type { CapacityRequest, Question } from "./request.js";
import { DEFAULT_TARGET, type SnapshotNode } from "./snapshot.js";

/** The part of the API's view of a worker that a snapshot needs. */
export interface WorkerFacts {
  name: string;
  labels: Record<string, readonly string[]>;
  state: "ready" | "draining" | "quarantined" | "away";
  pause: string | null;
  running: number;
  cpus: number;
  free_cpus: number;
  memory_mib: number;
  free_memory_mib: number;
  gpus: number;
  free_gpus: number;
}

export interface WorkersAsk extends Omit<
  CapacityRequest,
  "partition" | "host_target" | "features"
> {
  pool: string | undefined;
  /** As for `--on`. One that names a pool takes the place of `pool`. */
  labels: string[];
}

/** The flag for each state but `ready`, and for a worker that has a `pause`. */
export const WORKER_FLAGS = {
  draining: "DRAIN",
  quarantined: "QUARANTINED",
  away: "NOT_RESPONDING",
  strained: "STRAINED",
} as const;

/** What work outside snug takes counts as allocated. Waiting runs are left unknown. */
export function questionOfWorkers(
  { workers, paused }: { workers: readonly WorkerFacts[]; paused: boolean },
  { pool, labels, ...amounts }: WorkersAsk,
  observedAt: string,
): Question {
  const required = requiredLabels(labels).filter(([key]) => key !== "pool");
  const [named = pool ?? usualPool(workers)] = valuesOf(parseLabels(labels), "pool");
  const features = labelTexts(required).map(featureOf);
  return {
    snapshot: {
      schema_version: 1,
      observed_at: observedAt,
      observed_until: null,
      raw_sha256: null,
      cluster: null,
      partition_inventory_complete: true,
      selected_partitions: [],
      // What a Slurm partition has free only Slurm knows.
      nodes: workers.filter(isMachine).map((worker) => nodeOf(worker, required, amounts.gpu_type)),
      pending_jobs: null,
      pending_complete: false,
    },
    request: { partition: named, host_target: DEFAULT_TARGET, features, ...amounts },
    server: { paused },
  };
}

/** The pools that can be asked about, in order of name. */
export function poolsOf(workers: readonly WorkerFacts[]): string[] {
  return [...new Set(workers.filter(isMachine).flatMap(({ labels }) => labels.pool ?? []))].sort();
}

/** The pool of a question that names none: the only one, or else the one where such a run goes. */
export function usualPool(workers: readonly WorkerFacts[]): string {
  const [first = DEFAULT_POOL, ...others] = poolsOf(workers);
  return others.length === 0 ? first : DEFAULT_POOL;
}

/** Takes `key:value` or `key=value`. No key holds either sign, so the first one ends it. */
export function labelOf(feature: string): string {
  return feature.replace(/[:=]/, "=");
}

function featureOf(label: string): string {
  return label.replace("=", ":");
}

/** A node has those of the required labels that the scheduler finds it to have, `a|b` included. */
function nodeOf(worker: WorkerFacts, required: Labels, gpuType: string | null): SnapshotNode {
  const { labels, state, pause } = worker;
  const lacked = new Set(lacking(Object.entries(labels), required));
  const features = labelTexts(required)
    .filter((label) => !lacked.has(label))
    .map(featureOf);
  const flags = [worker.running === 0 ? "IDLE" : "MIXED"];
  if (state !== "ready") flags.push(WORKER_FLAGS[state]);
  else if (pause !== null) flags.push(WORKER_FLAGS.strained);
  return {
    name: worker.name,
    target: DEFAULT_TARGET,
    partitions: [...(labels.pool ?? [])],
    available_features: features,
    active_features: features,
    state_flags: flags,
    // Null would stand for a type that is unknown, and might be the one that is asked for.
    gpu_type: labels.gpu?.find((type) => type === gpuType) ?? "none",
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
