import { expect, test } from "vitest";
import { checkCluster, jobEnvironment, queryEnvironment } from "../../src/slurm/environment.js";

const named = (names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, "1"]));
const ACCESS = named("SLURM_CONF SLURM_JWT SLURM_SACK_SOCKET SBATCH_ACCOUNT HOME");
const SETTINGS = named(`SLURM_MPI_TYPE SLURM_CPU_BIND SLURM_HINT SLURM_TIME_FORMAT SQUEUE_FORMAT
  SACCT_FORMAT SCANCEL_PARTITION SLURM_PMIX_DIRECT_CONN SLURM_KILL_BAD_EXIT SLURM_STEP_GRES`);
const OPTIONS = named(
  "SLURM_DISTRIBUTION SLURM_EXPORT_ENV SLURM_MEM_BIND SLURM_UMASK SLURM_TMPDIR",
);
const OF_A_STEP = {
  ...named(`SLURM_JOB_ID SLURM_JOB_NAME SLURM_ARRAY_TASK_ID SLURM_MEM_PER_CPU SLURM_NTASKS_PER_NODE
    SLURM_TRES_PER_TASK SLURM_CPU_BIND_LIST SLURM_STEP_NODELIST SLURM_NODELIST_HET_GROUP_1
    SLURM_GPUS_ON_NODE SLURM_SRUN_COMM_PORT SLURM_RESTART_COUNT SLURMD_NODENAME SLURM_STEP_GPUS
    CUDA_VISIBLE_DEVICES PMI_FD PMIX_RANK`),
  SLURM_CPU_BIND: "quiet,mask_cpu:0x3",
};

test("a job gets the user's settings, but none that would make it another job", () => {
  const kept = { ...ACCESS, ...SETTINGS, ...OPTIONS };
  expect(jobEnvironment({ ...kept, ...named("SLURM_MEM_PER_CPU SBATCH_ARRAY_INX") })).toEqual(kept);
});

test("a job gets nothing of the allocation that it was submitted from", () => {
  const kept = { ...ACCESS, ...SETTINGS };
  expect(jobEnvironment({ ...kept, ...OPTIONS, ...OF_A_STEP })).toEqual({
    ...kept,
    SLURM_CPU_BIND: undefined,
  });
  const own = { SLURM_CPU_BIND: "cores" };
  expect(jobEnvironment({ SLURM_JOB_ID: "1", ...own })).toEqual(own);
});

test("a query is steered by no setting", () => {
  expect(queryEnvironment({ ...ACCESS, ...SETTINGS, SLURM_CLUSTERS: "a" })).toEqual(ACCESS);
});

test.each(["SLURM_CLUSTERS", "SBATCH_CLUSTERS"])("%s may name only this cluster", (name) => {
  for (const value of ["", "home", "HOME"]) checkCluster({ [name]: value }, "home");
  for (const value of ["away", "home,away", "all"]) {
    expect(() => checkCluster({ [name]: value }, "home")).toThrow(`${name} is "${value}", but`);
  }
});
