import { describe, expect, test } from "vitest";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { appears, clientOf } from "../server/support.js";
import { Home } from "../support/home.js";
import { sharedCluster } from "../support/shared.js";
import { needSlurm } from "../support/slurm.js";
import { outcomes, succeed } from "./support.js";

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

  test.each([
    ["-C nosuchfeature", "Invalid feature specification"],
    ["--gres=gpu:nosuchmodel:1", "Requested node configuration is not available"],
    ["--reservation=nosuch", "Requested reservation is invalid"],
  ])("%s is refused at once, in Slurm's words", async (flags, words) => {
    const home = new Home();
    home.env.SLURM_CONF = sharedCluster().env.SLURM_CONF;
    const result = await home.shell(`snug sbatch --executor slurm ${flags} --wrap true`);
    expect(refusal(result, 1)).toContain(words);
    expect(await home.json("ls")).toEqual([]);
  });

  test("a job is signalled, raised for its --oom-pattern, and followed by afternotok", async () => {
    const home = new Home();
    home.env.SLURM_CONF = sharedCluster().env.SLURM_CONF;
    const sbatch = (...words: string[]) => home.ok(["sbatch", "--executor", "slurm", ...words]);
    const first = `trap 'echo no heap; exit 1' USR1; touch begun; ${untilFile("never")}`;
    const text = `[ "$SNUG_ATTEMPT" = 1 ] || exit 3; ${first}`;
    await sbatch("--oom-pattern", "no heap", "--mem=100", "--wrap", text);
    await sbatch("-d", "afternotok:1", "--mem=100", "--wrap", "true");
    await appears(home, "begun");
    const order = { runs: [1], signal: "SIGUSR1", to: "command" } as const;
    await expect.poll(async () => (await clientOf(home).run(1)).state).toBe("running");
    expect(await clientOf(home).call("POST /v1/signal", order)).toMatchObject({ changed: 1 });
    expect(await home.ended(2)).toMatchObject({ state: "succeeded" });
    expect(outcomes(await home.show(1))).toEqual(["out_of_memory", "failed"]);
  });
});
