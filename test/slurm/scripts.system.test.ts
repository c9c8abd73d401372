/** Batch scripts with `--executor slurm`: their shape, signals and steps, and suspension. */
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MIB } from "../../src/core/units.js";
import { sharedCluster } from "../support/shared.js";
import { needSlurmUser, outcomes, SlurmUser, UNTIL_GO } from "./user.js";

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
    const spread = await user.ended(
      await submit(user, "-N 2 -n 4 --mem-per-cpu=150 --nice=7", script),
    );
    expect(user.lines("out")).toEqual(["2 4 150 unset", "7 N/A", "0 1 2 3"]);
    expect(spread.attempts[0].measurement_doubt).toBe("daemon");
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

  test("a script is sized from its steps, which may overlap", async (context) => {
    const user = new SlurmUser(sharedCluster(), context);
    const step = (name: string) =>
      `srun -n1 --exact --mem=200 ./hog 80 60000 --ready ${name} --until go`;
    const script = `${step("a")} & ${step("b")} &
      until [ -e a -a -e b ]; do sleep 0.1; done; sleep 3; touch go; wait`;
    const { attempts } = await user.ended(await submit(user, "-n 2 --mem=500", script));
    expect(attempts[0].peak_memory_bytes / MIB).toBeGreaterThan(160);
    expect(attempts[0].peak_memory_bytes / MIB).toBeLessThan(220);
    expect(attempts[0].measurement_doubt).not.toBe("daemon");
  });

  test("a step's own --mem still fits once the job has been measured", async (context) => {
    const user = new SlurmUser(sharedCluster(), context);
    for (const round of [1, 2]) {
      const { state } = await user.ended(await submit(user, "-n 1", "srun --mem=900 sleep 1"));
      expect(state, `round ${round}: ${user.lines("out").join()}`).toBe("succeeded");
    }
  });

  test("a step must fit in its part, and its kill counts though the script succeeds", async (context) => {
    const user = new SlurmUser(sharedCluster(), context);
    const script = `[ $SNUG_ATTEMPT = 1 ] && held=60000 || held=2500
      srun -n1 --exact ./hog 110 $held & wait`;
    const { attempts } = await user.ended(await submit(user, "-n 3 --mem-per-cpu=100", script));
    expect(attempts.map(({ outcome }) => outcome)).toEqual(["out_of_memory", "succeeded"]);
    expect(attempts[1].peak_memory_bytes / MIB).toBeGreaterThan(330);
  });

  test("shared pages count for each process, as this Slurm counts them", async (context) => {
    const user = new SlurmUser(sharedCluster(), context);
    const run = await user.ended(await user.submit("--", user.hog, "50", "3000", "--fork", "2"));
    expect(run.attempts[0].peak_memory_bytes / MIB).toBeCloseTo(155, -1.3);
  });

  test.for([
    ["its own job", []],
    ["a pilot", ["--pilots=1"]],
  ] as const)("a run that is suspended in %s goes on", async ([, flags], context) => {
    const user = new SlurmUser(sharedCluster(), context);
    user.env.SNUG_SERVER_LEASE = "2s";
    await user.ok(["server", "start", "--listen=127.0.0.1:0"]);
    const id = await user.submit(
      ...flags,
      "-c",
      `printf '%s\\n' $SLURM_JOB_ID $PPID > id; ${UNTIL_GO}`,
    );
    await user.poll(() => user.lines("id")[0]).toBeTruthy();
    await user.cluster.command("scontrol", "suspend", user.lines("id")[0]!);
    const state = () => readFileSync(`/proc/${user.lines("id")[1]}/status`, "utf8");
    await user.poll(state).toMatch(/^State:\s+T/m);
    if (flags.length > 0) await user.poll(() => user.ok(["workers"])).toMatch(/^pilot.*away/m);
    await user.cluster.command("scontrol", "resume", user.lines("id")[0]!);
    user.write("go", "");
    const run = await user.ended(id);
    expect(outcomes(run)).toEqual(["succeeded"]);
    expect(JSON.stringify(run)).toContain("was suspended");
  });
});
