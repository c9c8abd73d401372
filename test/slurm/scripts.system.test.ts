/** Batch scripts with `--executor slurm`: their shape, their signals and their steps. */
import { describe, expect, test } from "vitest";
import { sharedCluster } from "../support/shared.js";
import { needSlurmUser, SlurmUser } from "./user.js";

async function submit(user: SlurmUser, flags: string, script: string) {
  user.write("job.sh", `#!/bin/bash\n${script}\n`);
  const args = ["sbatch", "--parsable", "-o", "out", ...flags.split(" "), "job.sh"];
  return Number(await user.ok(args));
}

describe.skipIf(!needSlurmUser()).concurrent("batch scripts on Slurm", () => {
  test("nodes, tasks, typed GPUs, niceness and the form of memory reach Slurm", async (context) => {
    const user = new SlurmUser(sharedCluster(), context);
    const script = `echo "$SLURM_NNODES $SLURM_NTASKS $SLURM_MEM_PER_CPU \${SLURM_CPUS_PER_TASK-unset}"
      squeue -h -j $SLURM_JOB_ID -o '%y %b' | sed s/gres.//; srun printenv SLURM_PROCID | sort | xargs`;
    await user.ended(await submit(user, "-N 2 -n 4 --mem-per-cpu=150 --nice=7", script));
    expect(user.lines("out")).toEqual(["2 4 150 unset", "7 N/A", "0 1 2 3"]);
    await user.ended(await submit(user, "--gres=gpu:fake:1", script));
    expect(user.lines("out")).toEqual(["1  1024 unset", "0 gpu:fake:1", "0"]);
  });

  test("scancel's signals reach the script, and with --full its children", async (context) => {
    const user = new SlurmUser(sharedCluster(), context);
    const script = `for name in USR1 USR2 TERM HUP; do trap "echo $name >> got" $name; done
      (trap 'echo child >> got' HUP; trap 'echo wrongly >> got' USR1 USR2 TERM
       echo $SLURM_JOB_ID > id; until [ -e go ]; do sleep 0.1; done) &
      until wait $!; do :; done`;
    const id = await submit(user, "--mem=200", script);
    await user.poll(() => user.lines("id")[0]).toBeTruthy();
    const signal = (...flags) => user.cluster.command("scancel", ...flags, user.lines("id")[0]!);
    for (const name of ["USR1", "USR2", "TERM"]) {
      await signal("--batch", `--signal=${name}`);
      await user.poll(() => user.lines("got").at(-1)).toBe(name);
    }
    await signal("--full", "--signal=HUP");
    await user
      .poll(() => user.lines("got").sort())
      .toEqual(["HUP", "TERM", "USR1", "USR2", "child"]);
    user.write("go", "");
    expect((await user.ended(id)).state).toBe("succeeded");
  });
});
