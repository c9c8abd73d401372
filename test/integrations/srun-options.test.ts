import { expect, test } from "vitest";
import { readSrunArguments, stepRequestOf } from "../../src/integrations/shims/srun-options.js";

const JOB = {
  ...{ SLURM_JOB_ID: "5", SLURM_JOB_CPUS_PER_NODE: "8", SLURM_CPUS_PER_TASK: "2" },
  ...{ SLURM_NTASKS: "4", SLURM_TASKS_PER_NODE: "4", SLURM_EXPORT_ENV: "NONE" },
};

function step(flags: string, env = {}) {
  const all = { ...JOB, ...env };
  return stepRequestOf(readSrunArguments([...flags.split(" "), "true"], all), all);
}

test.each([
  ["--cpu-bind=q -u", {}, { tasks: 4, cpus: { ofJob: 8, held: 8 }, exports: { all: false } }],
  ["-n1 --exclusive --export=ALL", {}, { tasks: 1, cpus: { held: 2 }, exports: { all: true } }],
  ["-N1 --ntasks-per-node=1", {}, { tasks: 1 }],
  ["--ntasks-per-node=1", {}, { tasks: 4 }],
  [
    "-n1",
    { SRUN_CPUS_PER_TASK: "3", SRUN_EXPORT_ENV: "ALL" },
    { cpusPerTask: 3, exports: { all: true } },
  ],
  ["-O -n20 -K0", {}, { tasks: 20, cpus: { held: 0 }, killsOnFailure: false }],
  ["-n1", { SLURM_STEP_ID: "0" }, { cpus: { held: 0 } }],
  [
    "-lK --jobid 5",
    { SLURM_JOB_CPUS_PER_NODE: "1" },
    { tasks: 4, labels: true, killsOnFailure: true },
  ],
])("srun %s is read", (flags, env, wanted) => {
  expect(step(flags, env)).toMatchObject(wanted);
});

test.each([
  ["-c3", "asks for 12 CPUs, and the job has 8"],
  ["-N2", "--nodes=2: the job has one node"],
  ["--jobid=6", "only be in this job"],
  ["--mpi=pmix", "use mpirun"],
  ["--multi-prog", "cannot do this"],
  ["-O -n 5000", "--ntasks=5000"],
  ["--lable", "did you mean --label?"],
])("srun %s is refused", (flags, cause) => {
  expect(() => step(flags)).toThrow(cause);
});
