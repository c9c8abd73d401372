/** A worker's room and state in words. */
import type { WorkerView } from "../api/views.js";
import { describeTrial } from "../core/scheduler/describe.js";
import { isMachine } from "../core/scheduler/partition.js";
import { formatMib } from "../core/units.js";

/** `300 MB used, 1 GB granted of 2 GB`. */
export function workerMemoryText(worker: WorkerView): string {
  const room = formatMib(worker.memory_mib);
  if (!isMachine(worker)) return partitionText(room);
  const [used, granted] = [worker.used_memory_mib, worker.granted_memory_mib].map(formatMib);
  return `${used} used, ${granted} granted of ${room}`;
}

/** `1 granted of 8`. */
export function workerCpusText(worker: WorkerView): string {
  if (!isMachine(worker)) return partitionText(String(worker.cpus));
  return `${worker.granted_cpu_share} granted of ${worker.cpus}`;
}

/** What is free of the whole, as `6 of 8`. Null for GPUs that it does not have. */
export function workerFreeText(worker: WorkerView, of: "cpus" | "memory" | "gpus"): string | null {
  const [free, whole] = {
    cpus: [worker.free_cpu_share, worker.cpus],
    memory: [formatMib(worker.free_memory_mib), formatMib(worker.memory_mib)],
    gpus: [worker.free_gpus, worker.gpus],
  }[of];
  if (whole === 0) return null;
  return isMachine(worker) ? `${free} of ${whole}` : partitionText(String(whole));
}

/** Only Slurm knows what a partition has free. Its room here is that of its largest node. */
function partitionText(most: string): string {
  return `up to ${most} a job`;
}

/** Why a connected worker starts nothing, and the way on. */
export function workerNote(worker: WorkerView): string | null {
  const { name, state, quarantine, trial_in_ms: trialMs, pause } = worker;
  switch (state) {
    case "away":
      return null;
    case "quarantined":
      return `worker ${name} is quarantined: ${quarantine}; ${describeTrial(trialMs, name)}`;
    case "draining":
      return `worker ${name} is draining, and starts nothing until \`snug workers resume ${name}\``;
    case "ready":
      return pause === null ? null : `worker ${name} starts nothing while ${pause}`;
  }
}
