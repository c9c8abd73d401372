import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { contentOf } from "../cli/support.js";
import type { Home } from "../support/home.js";
import { succeed, toolHome } from "./support.js";

/** Runs a script in a job of two tasks, and returns what it wrote. */
async function outputOf(home: Home, script: string) {
  home.write("job.sh", `#!/bin/bash\n${script}\n`);
  await home.ok(["sbatch", "--wait", "-n2", "-o", "out", "job.sh"]);
  return contentOf(home, "out");
}

const until = (condition: string) => `until ${condition}; do sleep 0.05; done`;

describe("srun in a local job", () => {
  test("leaves no Node behind it, passes signals on, and ends what its tasks leave", async () => {
    const home = await toolHome();
    const task = `trap "echo got; exit 0" INT; echo $OMP_NUM_THREADS; sleep 600 & : >$SLURM_PROCID; wait`;
    const script = `(${until("[ -e 0 -a -e 1 ]")}
      ps -o comm= -p $$ --ppid $$ | grep -c node; kill -INT $$) &
      exec srun -l sh -c '${task}'`;
    const lines = (await outputOf(home, script)).trim().split("\n");
    expect(lines.sort()).toEqual(["0", "0: 1", "0: got", "1: 1", "1: got"]);
    expect((await home.show(1)).attempts[0].measurement_doubt).not.toBe("daemon");
  });

  test("holds a step back until the job has CPUs for it, unless it may overlap", async () => {
    const home = await toolHome();
    const script = `srun -n1 -c2 sh -c ': >began; ${until("[ -e go ]")}; echo first' &
      ${until("[ -e began ]")}
      srun -n1 echo second &
      ${until('[ -d "$SNUG_STEPS/step.1" ]')}
      srun -n1 --overlap sh -c 'echo beside; : >go'; wait`;
    expect(await outputOf(home, script)).toBe("beside\nfirst\nsecond\n");
  });

  test("ends a step for --kill-on-bad-exit and for --time", async () => {
    const home = await toolHome();
    const script = `srun -K sh -c '[ $SLURM_PROCID = 0 ] && exit 3; exec sleep 600'; echo $?
      srun -n1 -t 0:01 sleep 600; echo $?`;
    expect(await outputOf(home, script)).toMatch(
      /^srun: ending step 1.0\n.*task 0: .* 3\n.*task 1: .* 143\n143\nsrun: ending step 1.1\n.*\n143\n$/,
    );
  });

  test("keeps the lines of its tasks apart", async () => {
    const home = await toolHome();
    const meet = "printf a; : >$SLURM_PROCID; until [ -e 0 -a -e 1 ]; do sleep 0.1; done; echo b";
    expect(await outputOf(home, `srun sh -c '${meet}'`)).toBe("ab\nab\n");
  });

  test("keeps names, arguments and labelled lines as text", async () => {
    const home = await toolHome();
    home.write("a=b/it's", '#!/bin/sh\nprintf "%s|" "$SLURM_JOB_NAME" "$@"', 0o755);
    const script = String.raw`srun -l -n1 -J '$(x)' -D a=b -o "new/%x'.%t" "it's" '%s\n' '' -n`;
    expect(await outputOf(home, script)).toBe("");
    expect(contentOf(home, "a=b/new/$(x)'.0")).toBe("0: $(x)|%s\\n||-n|\n");
  });
});

test("outside a local job srun is Slurm's own if the ids are, and is refused otherwise", async () => {
  const home = await toolHome();
  home.write("../bin/srun", '#!/bin/sh\necho real "$@"', 0o755);
  await home.ok(["shims", "shims"]);
  home.env.PATH = `${home.path("shims")}:${home.env.PATH}`;
  expect(await home.shell("srun true")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("use snug run"),
  });
  const inCluster = "SLURM_JOB_ID=7 SLURM_CLUSTER_NAME=big srun";
  expect((await succeed(home, `${inCluster} --new-flag 'a b'`)).stdout).toBe(
    "real --new-flag a b\n",
  );
  expect(await home.shell(`${inCluster} --jobid=1 true`)).toMatchObject({ status: 1, stdout: "" });
});

test("a job's script is gone once the job has been killed", async () => {
  const home = await toolHome();
  const text = `trap '' TERM; echo "$0" >named; mv named path; sleep 600`;
  await home.ok(["sbatch", "--grace", "0s", "--wrap", text]);
  await expect.poll(() => existsSync(home.path("path"))).toBe(true);
  expect(existsSync(contentOf(home, "path").trim())).toBe(true);
  await home.ok(["cancel", "1"]);
  await home.ended(1);
  expect(readdirSync(`${home.env.SNUG_HOME}/in-scratch`)).toEqual([]);
});
