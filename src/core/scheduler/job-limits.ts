/**
 * What a QOS or an association lets one job have. snug keeps what it adds or learns within that. What
 * was declared is left for Slurm to judge, since a site's rules may give the job another QOS.
 */
import type { Partition, Resources } from "./attempt.js";
import { declaredNeed } from "./resources.js";
import type { Settings } from "./settings.js";

/** Slurm's limit is this much later than snug's own, which stops the command with more care. */
const TIME_SLACK_MS = 30_000;

/** As much of a node as one job may have, in each partition that it names. */
export function withinLimits(
  node: Resources,
  partition: Partition,
  settings: Settings,
): Resources[] {
  const need = declaredNeed(settings);
  const capped = (kind: keyof Resources, limit: number | null): number =>
    Math.min(node[kind] ?? 0, limit === null || limit < (need[kind] ?? 0) ? Infinity : limit);
  const shares = settings.slurm?.limits?.map((limits) => {
    const cpus = capped("cpus", limits.cpus);
    // Slurm adds CPUs to a job until they carry its memory.
    const carriedMib = cpus * (partition.maxMibPerCpu ?? Infinity);
    const memoryMib = Math.min(
      capped("memoryMib", limits.memoryMib),
      capped("memoryMib", carriedMib),
    );
    return { cpus, memoryMib, gpus: capped("gpus", limits.gpus) };
  });
  return shares ?? [node];
}

/** The longest that a job may last. Null if there is no limit. */
export function maxTimeFor(partition: Partition, settings: Settings): number | null {
  const longestMs = Math.max(...timeLimitsMs(partition, settings));
  return longestMs === Infinity ? null : longestMs;
}

/** What to ask Slurm for. The slack passes no limit that the timeout itself keeps. */
export function jobTimeMs(timeoutMs: number, partition: Partition, settings: Settings): number {
  const keptMs = timeLimitsMs(partition, settings).filter((limitMs) => limitMs >= timeoutMs);
  if (keptMs.length === 0) return timeoutMs;
  return Math.min(timeoutMs + settings.graceMs + TIME_SLACK_MS, ...keptMs);
}

function timeLimitsMs({ maxTimeMs }: Partition, { slurm }: Settings): number[] {
  return (slurm?.limits ?? [{ timeMs: maxTimeMs }]).map(({ timeMs }) => timeMs ?? Infinity);
}
