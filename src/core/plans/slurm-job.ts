/** Reads a job's allocation from `scontrol --oneliner show job`. */
import { InputError } from "../errors.js";
import type { Allocation } from "./allocation.js";

const MIB_BY_UNIT: Record<string, number> = { K: 1 / 1024, M: 1, G: 1024, T: 1024 ** 2 };

export function slurmAllocation(
  id: string,
  output: string,
): { allocation: Allocation; nodeList: string } {
  // Asking for the first job of an array lists all of its tasks.
  const record = output.split("\n").find((line) => line.startsWith(`JobId=${id} `)) ?? "";
  // The job's name is free text, so it is cut out before any field is looked for.
  const fields = record.replace(/ JobName=.* UserId=/, " UserId=");
  const field = (name: string): string => new RegExp(` ${name}=(\\S*)`).exec(fields)?.[1] ?? "";
  if (field("JobState") !== "RUNNING") {
    throw new InputError(`Slurm job ${id} is ${field("JobState") || "unknown"}, not RUNNING`);
  }
  if (field("NumNodes") !== "1") {
    throw new InputError(`Slurm job ${id} has ${field("NumNodes")} nodes, and a phase takes one`);
  }
  const granted = field("AllocTRES") || field("TRES");
  const cpus = Number(field("NumCPUs")) || null;
  const perCpuMib = mibOf(field("MinMemoryCPU"));
  const allocation: Allocation = {
    scheduler: "slurm",
    id,
    partitions: [field("Partition")],
    features: requiredFeatures(field("Features")),
    cpus,
    memoryMib:
      mibOf(/(?:^|,)mem=([^,]+)/.exec(granted)?.[1] ?? "") ??
      mibOf(field("MinMemoryNode")) ??
      (perCpuMib && cpus && perCpuMib * cpus),
    // GPUs are among the granted resources only at sites that account for them.
    ...gpusOf([granted, field("TresPerNode"), field("TresPerJob")].join(",")),
    isExclusive: field("OverSubscribe") === "NO" || field("Exclusive") === "NODE",
  };
  return { allocation, nodeList: field("NodeList") };
}

/** An expression with alternatives promises none of its features. */
function requiredFeatures(constraint: string): string[] {
  return /^[\w.:&,-]+$/.test(constraint) ? constraint.split(/[&,]/) : [];
}

function mibOf(size: string): number | null {
  const [, amount, unit] = /^([\d.]+)([KMGT]?)$/.exec(size) ?? [];
  return Math.round(Number(amount) * (MIB_BY_UNIT[unit ?? ""] ?? 1)) || null;
}

/** From `gres/gpu=2`, `gres/gpu:a100=2`, `gres:gpu:a100:2` or `gres/gpu`. */
function gpusOf(resources: string): Pick<Allocation, "gpus" | "gpuTypes"> {
  const entries = resources
    .split(",")
    .map((entry) => /^(?:gres[/:])?gpu(?::(?!\d+$)([^:=]+))?(?:[:=](\d+))?$/.exec(entry))
    .filter((match) => match !== null);
  return {
    gpus: Math.max(0, ...entries.map((match) => Number(match[2] ?? 1))),
    gpuTypes: [...new Set(entries.flatMap((match) => match[1] ?? []))],
  };
}
