/** The allocation that this process runs in, as its scheduler tells it. Variables only name it. */
import { hostname } from "node:os";
import type { Execution } from "../../core/inodes/domain.js";
import type { Allocation } from "../../core/plans/allocation.js";
import { slurmAllocation } from "../../core/plans/slurm-job.js";
import { ask } from "../../inodes/ask.js";
import { connect, enclosingRun } from "../../shell/connect.js";
import { Breach, under } from "./breach.js";

export async function currentAllocation(execution: Execution): Promise<Allocation> {
  const job = process.env.SLURM_JOB_ID;
  if (job) return fromSlurm(job);
  const run = enclosingRun();
  if (run !== undefined) return fromSnug(run, execution);
  throw new Breach(
    "allocation",
    "this is neither a Slurm job nor a run of snug; use snug plan run",
  );
}

async function fromSlurm(job: string): Promise<Allocation> {
  if (!/^\d+$/.test(job)) throw new Breach("allocation", "SLURM_JOB_ID is not a job's number");
  const record = await scontrol(["--all", "--oneliner", "show", "job", job]);
  const { allocation, nodeList } = under("allocation", () => slurmAllocation(job, record));
  const nodes = (await scontrol(["show", "hostnames", nodeList])).trim().split("\n");
  const here = process.env.SLURMD_NODENAME ?? hostname().split(".")[0] ?? "";
  if (!nodes.includes(here)) {
    throw new Breach("allocation", `Slurm job ${job} runs on ${nodeList}, not on ${here}`);
  }
  return allocation;
}

async function scontrol(args: string[]): Promise<string> {
  const { stdout, failure } = await ask(["scontrol", ...args]);
  if (failure !== null) throw new Breach("allocation", failure);
  return stdout;
}

async function fromSnug(id: number, execution: Execution): Promise<Allocation> {
  const client = connect();
  const [run, status] = await Promise.all([client.run(id), client.status()]).catch(
    (error: Error) => {
      throw new Breach("allocation", error.message);
    },
  );
  const attempt = run.attempts.at(-1);
  if (attempt?.outcome !== null || String(attempt.number) !== process.env.SNUG_ATTEMPT) {
    throw new Breach("allocation", `this attempt of run ${id} is not running`);
  }
  const worker = status.workers.find(({ name }) => name === attempt.worker);
  return {
    scheduler: "snug",
    id: `${id}.${attempt.number}`,
    partitions: execution.partitions,
    features: execution.features,
    cpus: attempt.granted_cpus,
    memoryMib: attempt.granted_memory_mib,
    gpus: attempt.granted_gpus.length,
    gpuTypes: [],
    isExclusive: worker !== undefined && attempt.granted_cpus >= worker.cpus,
  };
}
