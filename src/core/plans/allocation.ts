import type { CapacityRequest } from "../capacity/index.js";

/** What a scheduler has granted to the job that a phase runs in. */
export interface Allocation {
  scheduler: "slurm" | "snug";
  id: string;
  partitions: string[];
  features: string[];
  cpus: number | null;
  memoryMib: number | null;
  gpus: number;
  gpuTypes: string[];
  isExclusive: boolean;
}

/** Each way in which an allocation is less than a request. More is fine: schedulers round up. */
export function shortfalls(request: CapacityRequest, granted: Allocation): string[] {
  const amounts: [wanted: number, has: number | null, unit: string][] = [
    [request.cpus, granted.cpus, "CPUs"],
    [request.memory_mib, granted.memoryMib, "MiB"],
    [request.gpus, granted.gpus, "GPUs"],
  ];
  const lacking = amounts
    .filter(([wanted, has]) => has === null || has < wanted)
    .map(([wanted, has, unit]) => `${wanted} ${unit} (it has ${has ?? "an unknown amount"})`);
  if (!granted.partitions.includes(request.partition)) {
    const actual = granted.partitions.join(", ") || "none";
    lacking.push(`the partition ${request.partition} (it is in ${actual})`);
  }
  for (const feature of request.features) {
    if (!granted.features.includes(feature)) lacking.push(`the feature ${feature}`);
  }
  if (request.gpu_type !== null && !granted.gpuTypes.includes(request.gpu_type)) {
    lacking.push(`GPUs of the type ${request.gpu_type}`);
  }
  if (request.exclusive_node === true && !granted.isExclusive) lacking.push("a node to itself");
  return lacking;
}
