import { describe, expect, test } from "vitest";
import { contentOf } from "../cli/support.js";
import { Home } from "../support/home.js";
import { sharedCluster } from "../support/shared.js";
import { needSlurm } from "../support/slurm.js";
import { succeed } from "./support.js";

describe.skipIf(!needSlurm())("with --executor slurm", () => {
  test("a script goes through the shims to the real cluster, with Slurm's own options", async () => {
    const cluster = sharedCluster();
    const home = new Home();
    await home.ok(["shims", "--executor", "slurm", "shims"]);
    home.env.SLURM_CONF = cluster.env.SLURM_CONF;
    home.env.PATH = `${home.path("shims")}:${home.env.PATH}`;
    const lines = [
      "#!/bin/sh",
      `#SBATCH -p hidden --comment "it's a remark" --mem=200 -t 5 -J real`,
      'echo "$1|$SLURM_JOB_NAME|$SLURM_JOB_PARTITION|$SLURM_MEM_PER_NODE"',
      "scontrol show job $SLURM_JOB_ID | grep -o 'Comment=.*k'",
      "srun echo step",
    ];
    home.write("job.sh", lines.join("\n"));
    const output = await succeed(home, "sbatch --wait job.sh 'a b'; squeue -h -t all -o '%i %t'");
    expect(output).toMatchObject({ stdout: "Submitted batch job 1\n1 CD\n", stderr: "" });
    expect(contentOf(home, "slurm-1.out")).toBe(
      "a b|real|hidden|200\nComment=it's a remark\nstep\n",
    );
  });
});
