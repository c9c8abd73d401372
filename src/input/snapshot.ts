/** Checks a snapshot and a request for capacity as they come in, and the snapshot's age. */
import {
  CAPACITY_LIMITS,
  capacityReport,
  isLiteralFeature,
  type CapacityReport,
  type CapacityRequest,
  type PendingJob,
  type Snapshot,
  type SnapshotNode,
} from "../core/capacity/index.js";
import { InputError } from "../core/errors.js";
import { quoted } from "../core/safe-text.js";
import * as read from "./fields.js";
import { formatTime } from "./time.js";

export interface ReportOptions {
  evaluatedAtMs: number;
  maxAgeSeconds: number;
  /** Of the exact bytes that the snapshot was read from. */
  sha256: string;
}

const names = read.list(read.text, CAPACITY_LIMITS.names);
const amount = read.optional(read.wholeNumber(0));

function state(value: unknown): string {
  return read.text(value).toUpperCase();
}

/** Collectors write an empty text for what Slurm leaves blank. */
function textOrUnknown(value: unknown): string | null {
  return read.text(value ?? "") || null;
}

/** An expression is never simplified, and one odd job or node must not refuse a whole cluster. */
function features(value: unknown): string[] | null {
  const given = read.optional(names)(value);
  return given?.every(isLiteralFeature) ? given : null;
}

const readNode = read.object<SnapshotNode>({
  name: read.name,
  target: read.text,
  partitions: names,
  available_features: features,
  active_features: features,
  state_flags: read.withDefault(read.list(state, CAPACITY_LIMITS.names), []),
  gpu_type: textOrUnknown,
  cpu_load: read.optional(read.fraction),
  cpus_total: amount,
  cpus_allocatable: amount,
  cpus_allocated: amount,
  memory_mib_total: amount,
  memory_mib_allocatable: amount,
  memory_mib_allocated: amount,
  gpus_total: amount,
  gpus_allocatable: amount,
  gpus_allocated: amount,
});

const readJob = read.object<PendingJob>({
  id: (value) => (Number.isSafeInteger(value) ? String(value) : read.name(value)),
  state,
  partitions: names,
  target: textOrUnknown,
  features,
  cpus: amount,
  memory_mib: amount,
  gpus: amount,
  gpu_type: textOrUnknown,
});

const readSnapshot = read.object<Snapshot>({
  schema_version: (value) => (value === 1 ? 1 : read.refuse(value, "1, the only version there is")),
  observed_at: read.time,
  observed_until: read.optional(read.time),
  raw_sha256: read.optional(read.digest),
  cluster: textOrUnknown,
  partition_inventory_complete: read.withDefault(read.yesOrNo, false),
  selected_partitions: read.withDefault(names, []),
  nodes: read.list(readNode, CAPACITY_LIMITS.nodes),
  pending_jobs: read.optional(read.list(readJob, CAPACITY_LIMITS.pendingJobs)),
  pending_complete: read.withDefault(read.yesOrNo, false),
});

/** Checks a parsed JSON document. Its age is judged later, against the time of a report. */
export function parseSnapshot(value: unknown): Snapshot {
  const snapshot = readSnapshot(value);
  const node = firstRepeat(snapshot.nodes, ({ name, target }) => JSON.stringify([name, target]));
  if (node !== null) {
    const pair = `${quoted(node.name)} with target ${quoted(node.target)}`;
    throw new InputError(`nodes: ${pair} is listed twice; keep one`);
  }
  const job = firstRepeat(snapshot.pending_jobs ?? [], ({ id }) => id);
  if (job !== null) {
    throw new InputError(`pending_jobs: id ${quoted(job.id)} is listed twice; keep one`);
  }
  if (snapshot.pending_complete && snapshot.pending_jobs === null) {
    throw new InputError("pending_complete is true without pending_jobs; give [] if none wait");
  }
  return snapshot;
}

function firstRepeat<Item>(items: Item[], keyOf: (item: Item) => string): Item | null {
  const seen = new Set<string>();
  for (const item of items) {
    const key = keyOf(item);
    if (seen.has(key)) return item;
    seen.add(key);
  }
  return null;
}

export const parseCapacityRequest: (value: unknown) => CapacityRequest =
  read.object<CapacityRequest>({
    partition: read.name,
    host_target: read.name,
    features: read.withDefault(read.list(read.feature, CAPACITY_LIMITS.names), []),
    cpus: read.wholeNumber(1),
    memory_mib: read.wholeNumber(1),
    gpus: read.withDefault(read.wholeNumber(0), 0),
    gpu_type: read.optional(read.name),
    exclusive_node: read.optional(read.yesOrNo),
    max_slots_per_node: read.optional(read.wholeNumber(1)),
  });

/** Throws an `InputError` for a snapshot that is stale or lies in the future. */
export function freshReport(
  snapshot: Snapshot,
  request: CapacityRequest,
  { evaluatedAtMs, maxAgeSeconds, sha256 }: ReportOptions,
): CapacityReport {
  return capacityReport(snapshot, request, {
    observed_at: snapshot.observed_at,
    observed_until: snapshot.observed_until,
    evaluated_at: formatTime(evaluatedAtMs),
    age_seconds: checkedAgeSeconds(snapshot, evaluatedAtMs, maxAgeSeconds),
    max_age_seconds: maxAgeSeconds,
    sha256,
    raw_sha256: snapshot.raw_sha256,
  });
}

function checkedAgeSeconds(
  snapshot: Snapshot,
  evaluatedAtMs: number,
  maxAgeSeconds: number,
): number {
  const { observed_at: start, observed_until: end } = snapshot;
  const inFuture = (key: string, time: string): InputError =>
    new InputError(
      `${key} ${time} is in the future, as it is now ${formatTime(evaluatedAtMs)}; check the clocks`,
    );
  if (Date.parse(start) > evaluatedAtMs) throw inFuture("observed_at", start);
  if (end !== null && Date.parse(end) > evaluatedAtMs) throw inFuture("observed_until", end);
  if (end !== null && Date.parse(end) < Date.parse(start)) {
    throw new InputError(`observed_until ${end} is before observed_at ${start}`);
  }
  const ageSeconds = (evaluatedAtMs - Date.parse(start)) / 1000;
  if (ageSeconds > maxAgeSeconds) {
    throw new InputError(
      `the snapshot is stale: observed at ${start}, it is ${ageSeconds} s old, ` +
        `over the maximum age of ${maxAgeSeconds} s; take a new one, or allow a greater age`,
    );
  }
  return ageSeconds;
}
