/** The queue's demand on the nodes in view. It is reported, and never subtracted from them. */
import { hasFeatures } from "./node-fit.js";
import type { CapacityRequest } from "./request.js";
import type { PendingJob, Snapshot, SnapshotNode } from "./snapshot.js";

export interface PendingReport {
  status: "complete" | "incomplete" | "unknown";
  /** The status is `complete`. */
  complete: boolean;
  /** Their target and their features are both known, and match, and they name no GPU type. */
  confirmed_matching_jobs: number | null;
  /** Nothing known rules them out, but they are not confirmed. */
  possibly_competing_jobs: number | null;
  jobs_with_unknown_resources: number | null;
  /** The sum of the amounts that are known, over the jobs of both kinds. */
  known_demand: { cpus: number; memory_mib: number; gpus: number } | null;
  demand_is_not_a_start_prediction: true;
}

export const UNKNOWN_PENDING: PendingReport = Object.freeze({
  status: "unknown",
  complete: false,
  confirmed_matching_jobs: null,
  possibly_competing_jobs: null,
  jobs_with_unknown_resources: null,
  known_demand: null,
  demand_is_not_a_start_prediction: true,
});

export function pendingReport(
  snapshot: Snapshot,
  request: CapacityRequest,
  eligible: SnapshotNode[],
): PendingReport {
  if (snapshot.pending_jobs === null) return UNKNOWN_PENDING;
  const someNodeHas = featureTest(eligible);
  const competing = snapshot.pending_jobs.filter(
    (job) =>
      job.state === "PENDING" &&
      job.partitions.includes(request.partition) &&
      (job.target === null || job.target === request.host_target) &&
      (job.features === null || someNodeHas(job.features)),
  );
  const confirmed = competing.filter(isConfirmed);
  const demand = (key: "cpus" | "memory_mib" | "gpus"): number =>
    competing.reduce((sum, job) => sum + (job[key] ?? 0), 0);
  return {
    status: snapshot.pending_complete ? "complete" : "incomplete",
    complete: snapshot.pending_complete,
    confirmed_matching_jobs: confirmed.length,
    possibly_competing_jobs: competing.length - confirmed.length,
    jobs_with_unknown_resources: competing.filter(hasUnknownResources).length,
    known_demand: { cpus: demand("cpus"), memory_mib: demand("memory_mib"), gpus: demand("gpus") },
    demand_is_not_a_start_prediction: true,
  };
}

/** A snapshot gives a node at most one GPU type, though it may have several, so a type settles nothing. */
function isConfirmed(job: PendingJob): boolean {
  return job.target !== null && job.features !== null && job.gpu_type === null;
}

function hasUnknownResources(job: PendingJob): boolean {
  return job.cpus === null || job.memory_mib === null || job.gpus === null;
}

/**
 * Whether any node has all of some features. Testing each job against each node would take
 * minutes on a large cluster, so only the nodes with the rarest of the features are tried, and
 * each answer is kept.
 */
function featureTest(nodes: SnapshotNode[]): (required: string[]) => boolean {
  const holders = new Map<string, SnapshotNode[]>();
  for (const node of nodes) {
    for (const feature of node.available_features ?? []) {
      const known = holders.get(feature);
      if (known === undefined) holders.set(feature, [node]);
      else known.push(node);
    }
  }
  const answers = new Map<string, boolean>();
  return (required) => {
    const key = required.join("&");
    let answer = answers.get(key);
    if (answer === undefined) {
      const fewest = required
        .map((feature) => holders.get(feature) ?? [])
        .reduce((least, some) => (some.length < least.length ? some : least), nodes);
      answer = fewest.some((node) => hasFeatures(node.available_features, required));
      answers.set(key, answer);
    }
    return answer;
  };
}
