/** What a phase asks of Slurm without a policy, where a job's usual one CPU would not do. */
import type { RunOptions } from "../../api/submission.js";
import { clamp } from "../../core/clamp.js";
import type { Resources } from "../../core/scheduler/attempt.js";
import { parseCpuShares, parseMemory } from "../../core/sizing/request.js";

const BUILD_CPUS = 8;
/** For each compiler that runs at once. */
const MIB_PER_CPU = 2048;

type Size = Pick<RunOptions, "cpus" | "memory_guess">;

/**
 * Fills in what `configured` leaves open, within one of the `largest` jobs. Neither figure is learned
 * downward: the shards are one job, and a light one says nothing of the next. So memory is a floor,
 * which learning and kills still raise.
 */
export function buildSize(configured: RunOptions, largest: Resources[]): Size {
  const { cpus, memory, gpus = 0 } = configured;
  const asked = cpus === undefined ? null : parseCpuShares(cpus);
  const leastCpus = asked?.kind === "range" ? asked.min : 0;
  const wantedCpus = Math.ceil(asked?.max ?? BUILD_CPUS);
  const mostMib = (memory === undefined ? null : parseMemory(memory).max) ?? Infinity;
  const fitting = largest
    .filter((job) => (job.gpus ?? 0) >= gpus && job.cpus >= leastCpus)
    .map((job) => Math.min(job.memoryMib, Math.min(job.cpus, wantedCpus) * MIB_PER_CPU));
  // A floor that no node has is refused, whereas the server cuts a mere guess to fit.
  const floor = fitting.length > 0;
  const mib = floor ? Math.max(...fitting) : wantedCpus * MIB_PER_CPU;
  const carriedCpus = clamp(Math.round(Math.min(mib, mostMib) / MIB_PER_CPU), 1, BUILD_CPUS);
  return {
    cpus: cpus ?? `1..${carriedCpus}`,
    memory_guess: memory === undefined ? { mib, floor } : undefined,
  };
}
