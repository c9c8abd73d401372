/** The most that a worker could grant here, and what sets that. */
import { cpus as hostCpus, totalmem } from "node:os";
import { MIB } from "../../core/units.js";
import { readUsableBytes } from "../cgroups/files.js";
import { lineage, type OwnCgroups } from "../cgroups/locate.js";
import { readKernelFile } from "../kernel-files.js";
import { readAllowedCpus } from "./host.js";

export interface Bound {
  amount: number;
  by: "the host" | "its cgroup" | "CPU affinity" | "the Slurm allocation";
}

export interface LimitedCgroup {
  path: string;
  version: 1 | 2;
  limitBytes: number;
}

export interface Capacity {
  cpus: Bound;
  /** Before the reserve is taken off. */
  memoryMib: Bound;
  /** Kept back for snug itself and the kernel, and as time to act in. */
  reserveMib: number;
  /** The cgroups around snug whose memory can run out before the host's. */
  limitedCgroups: LimitedCgroup[];
}

export function detectCapacity(own: OwnCgroups, env: NodeJS.ProcessEnv): Capacity {
  const limitedCgroups = findLimitedCgroups(own);
  const slurm = slurmAllocation(env);
  const cpus = least({ amount: hostCpus().length || 1, by: "the host" }, [
    [readAllowedCpus()?.size ?? null, "CPU affinity"],
    [readCpuQuota(own), "its cgroup"],
    [slurm.cpus, "the Slurm allocation"],
  ]);
  const memoryMib = least({ amount: Math.floor(totalmem() / MIB), by: "the host" }, [
    [Math.min(...limitedCgroups.map((cgroup) => cgroup.limitBytes / MIB)), "its cgroup"],
    [slurm.memoryMib, "the Slurm allocation"],
  ]);
  return { cpus, memoryMib, reserveMib: reserveMib(memoryMib.amount), limitedCgroups };
}

/** A twentieth, from 128 MiB to 1 GiB, but never more than half. */
function reserveMib(totalMib: number): number {
  return Math.floor(Math.min(totalMib / 2, 1024, Math.max(128, totalMib / 20)));
}

export function slurmAllocation(env: NodeJS.ProcessEnv): {
  cpus: number | null;
  memoryMib: number | null;
} {
  if (!env.SLURM_JOB_ID) return { cpus: null, memoryMib: null };
  // Slurm writes 0 for "all of the node's memory".
  const positive = (text: string | undefined): number | null =>
    Number(text) > 0 ? Number(text) : null;
  const cpus = positive(env.SLURM_CPUS_ON_NODE);
  const perCpuMib = positive(env.SLURM_MEM_PER_CPU);
  const byCpusMib = cpus === null || perCpuMib === null ? null : cpus * perCpuMib;
  const memoryMib = positive(env.SLURM_MEM_PER_NODE) ?? byCpusMib;
  // A node claims 1 MB if Slurm was never told its memory.
  return { cpus, memoryMib: memoryMib === 1 ? null : memoryMib };
}

function least(host: Bound, others: [number | null, Bound["by"]][]): Bound {
  let bound = host;
  for (const [amount, by] of others) {
    if (amount !== null && amount < bound.amount) {
      bound = { amount: Math.max(1, Math.floor(amount)), by };
    }
  }
  return bound;
}

function findLimitedCgroups(own: OwnCgroups): LimitedCgroup[] {
  const cgroup = own.memoryV1 ?? own.unified;
  if (cgroup === null) return [];
  const { version } = cgroup;
  return lineage(cgroup)
    .map((path) => ({ path, version, limitBytes: readUsableBytes(path, version) }))
    .filter(({ limitBytes }) => limitBytes < totalmem());
}

function readCpuQuota(own: OwnCgroups): number | null {
  const cgroup = own.cpuV1 ?? own.unified;
  if (cgroup === null) return null;
  const quotas = lineage(cgroup).map((path) => {
    const read = (file: string): string => readKernelFile(`${path}/${file}`) ?? "";
    const [quotaUs, periodUs] =
      cgroup.version === 1
        ? [read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")]
        : read("cpu.max").split(" ");
    const cpus = Number(quotaUs) / Number(periodUs);
    return cpus > 0 ? cpus : Infinity;
  });
  return Math.min(...quotas);
}
