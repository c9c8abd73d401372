import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { contentOf, refusal } from "../cli/support.js";
import { Home } from "../support/home.js";
import { outcomes, succeed, toolHome } from "./support.js";

const REAL = ["sacct", "scontrol", "sinfo", "sstat"];

/** Behind the shims stand commands that say that they are the real ones. */
async function behindShims(home: Home, ...flags: string[]) {
  for (const name of REAL) home.write(`real/${name}`, `#!/bin/sh\necho real ${name} "$@"\n`, 0o755);
  await home.ok(["shims", ...flags, "shims"]);
  home.env.PATH = `${home.path("shims")}:${home.path("real")}:${home.env.PATH}`;
  return home;
}

describe("an id that is no batch job's", () => {
  test("fails every command, and hides no job that is named with it", async () => {
    const home = await behindShims(await toolHome());
    await home.submit("sleep", "999");
    await succeed(home, "sbatch -H --mem 1G --wrap true");
    for (const line of ["squeue -j 1", "sacct -nj 1", "scontrol show job 9", "scontrol hold 2_1"]) {
      const { status, stdout, stderr } = await home.shell(line);
      expect({ line, status, stdout }).toEqual({ line, status: 1, stdout: "" });
      expect(stderr).toMatch(/Invalid job id specified|snug has no job/);
    }
    expect(refusal(await home.shell("seff 2"), 1)).toContain("ids are snug's");
    expect(await home.shell("scancel 1 2")).toMatchObject({
      status: 1,
      stderr: "scancel: error: Kill job error on job id 1: Invalid job id specified\n",
    });
    expect(await succeed(home, "sacct -nPj 1,2 -o jobid,state%9")).toMatchObject({
      stdout: `2|CANCELLED by ${process.getuid!()}\n`,
      stderr: "snug: sacct: snug has no job 1\n",
    });
    const ended = await succeed(home, "squeue -ht all --noconvert -o '%m %S %e'");
    expect(ended.stdout).toMatch(/^1024M (\S+) \1\n$/);
    expect((await succeed(home, "sbatch -QH --wrap true; scancel -v 3")).stderr).toBe(
      "scancel: Terminating job 3\n",
    );
    await home.until(1, "running");
  });
});

describe("a batch job", () => {
  test("is answered with its id alone where notices would share the pipe", async () => {
    const home = await behindShims(await toolHome());
    const { stdout } = await succeed(home, "sbatch -Hp long --wrap true 2>&1 | cat");
    expect(stdout).toBe("Submitted batch job 1\n");
    const shown = await succeed(home, "scancel 1; scontrol show job 1");
    expect(shown.stdout).toMatch(/StartTime=(\S+) EndTime=\1\n/);
  });

  test("is listed however many newer runs have ended", async () => {
    const home = await behindShims(await toolHome());
    await succeed(home, "sbatch -HJ old --wrap true; snug pause");
    await succeed(home, "sbatch -a 0-1000 --wrap true; scancel --me");
    const { stdout } = await succeed(home, "squeue -ht all -o %i | sed -n '1p;$p;$='");
    expect(stdout).toBe("1\n2_1000\n1002\n");
    expect((await succeed(home, "sacct -nS now+1hour -E now+2hours")).stdout).toBe("");
  });

  test("that is a singleton waits for all of its name, whatever they learn as", async () => {
    const home = await behindShims(await toolHome());
    const submit = "sbatch -J 1a2b3c4d5e";
    await succeed(
      home,
      `${submit} -Ha 0-1 --wrap date; ${submit} -H --wrap pwd; sbatch -H --wrap id`,
    );
    await succeed(home, `${submit} -d singleton --wrap hostname`);
    const { stdout } = await succeed(home, "squeue -hj 5 -o %E");
    expect(stdout.match(/(?<=afterany:)\d/g)?.sort()).toEqual(["1", "2", "3"]);
    await succeed(home, "scancel 1 3");
    expect(outcomes(await home.ended(5))).toEqual(["succeeded"]);
  });

  test("takes a signal, requeues itself, and keeps its id", async () => {
    const home = await behindShims(await toolHome());
    const lines = [
      "#!/bin/bash",
      '[ -z "$SLURM_RESTART_COUNT" ] || exec echo again',
      "trap 'scontrol requeue $SLURM_JOB_ID' USR1",
      "echo ready",
      "while :; do sleep 0.1; done",
    ];
    home.write("job.sh", lines.join("\n"));
    await succeed(home, "sbatch job.sh; until [ -s slurm-1.out ]; do sleep 0.1; done");
    const steps = "sstat -anP -o jobid,avecpu 1; sstat -nj 1";
    expect((await succeed(home, steps)).stdout).toBe("1.batch|\n");
    await succeed(home, "scancel -b --sig=usr1 1");
    expect(outcomes(await home.ended(1))).toEqual(["cancelled", "succeeded"]);
    expect(contentOf(home, "slurm-1.out")).toBe("again\n");
    expect((await succeed(home, "sstat -nj 1.batch")).stdout).toBe("");
    const late = await home.shell("scancel -s USR1 1 || scontrol requeue 1");
    expect(late.status).toBe(1);
    expect(late.stderr).toMatch(/already completing or completed\n.*after a success for job 1\n$/);
  });
});

describe("a folder of shims", () => {
  test("leaves to the cluster only what has no id of snug's in it", async () => {
    const home = await behindShims(await toolHome());
    home.write("snug.toml", '[defaults]\nexecutor = "slurm"\n');
    const inJob = "SLURM_JOB_ID=77 SLURM_CLUSTER_NAME=site";
    const text = `sinfo -h; scontrol show config; scontrol show job; ${inJob} sstat -j 77.0`;
    expect((await succeed(home, text)).stdout).toBe(
      "real sinfo -h\nreal scontrol show config\nNo jobs in the system\nreal sstat -j 77.0\n",
    );
  });

  test("keeps no shim of the mode that it was written in before", async () => {
    const home = await behindShims(new Home());
    const listed = () => readdirSync(home.path("shims"));
    expect(listed()).toEqual(expect.arrayContaining(["sinfo", "sacct"]));
    await home.ok(["shims", "--executor", "slurm", "shims"]);
    expect(listed()).toContain("sacct");
    expect(listed()).not.toContain("sinfo");
    home.write("shims/sinfo", "mine");
    await home.ok(["shims", "--direct", "--memory", "auto", "shims"]);
    expect(listed().sort()).toEqual([".snug-shims", "sbatch", "sinfo"]);
    expect(refusal(await home.snug(["shims", "--direct", "--strict", "shims"]))).toContain(
      "--strict",
    );
  });
});
