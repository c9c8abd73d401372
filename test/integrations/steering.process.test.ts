import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { claimPathIn, readClaim } from "../../src/runner/keepers/claim.js";
import { contentOf, refusal, untilFile } from "../cli/support.js";
import { appears, clientOf, killServer } from "../server/support.js";
import { toolHome } from "./support.js";

/** The script, a child of its own and a step each note the signals that they get. */
const LISTENER = `#!/bin/bash
for signal in USR1 USR2 HUP; do trap "echo $signal >>$1.got" $signal; done
if [ $1 = script ]; then "$BASH" job.sh child & SLURM_STEP_ID=0 "$BASH" job.sh step & fi
: >$1.got
${untilFile("go")}
`;

test("a signal reaches the script alone, the steps alone, or every process", async () => {
  const home = await toolHome();
  home.write("job.sh", LISTENER);
  await home.ok(["sbatch", "job.sh", "script"]);
  await home.ok(["sbatch", "--hold", "--wrap", "true"]);
  const names = ["script", "child", "step"];
  for (const name of names) await appears(home, `${name}.got`);
  const got = () => names.map((name) => contentOf(home, `${name}.got`).replaceAll("\n", " "));
  const send = (signal, to) => clientOf(home).call("POST /v1/signal", { runs: [1, 2], signal, to });

  expect(await send("SIGUSR1", "command")).toEqual({
    changed: 1,
    skipped: [{ id: 2, why: "it is still waiting" }],
  });
  await expect.poll(got).toEqual(["USR1 ", "", ""]);
  await send("SIGUSR2", "steps");
  await expect.poll(got).toEqual(["USR1 ", "", "USR2 "]);
  await send("SIGHUP", "all");
  await expect.poll(got).toEqual(["USR1 HUP ", "HUP ", "USR2 HUP "]);
  home.write("go", "");
  expect(await home.ended(1)).toMatchObject({ state: "succeeded" });
});

test("--signal warns once, and a hold lasts, though the server is killed", async () => {
  const home = await toolHome();
  // A stop shows whether or not the script has got as far as a trap.
  await home.ok(["sbatch", "-t", "10", "--signal=B:STOP@599", "--wrap", untilFile("go")]);
  await home.ok(["sbatch", "--hold", "--wrap", "true"]);
  const command = () => readClaim(claimPathIn(home.env.SNUG_HOME!, "1.1"))["child"];
  await expect.poll(() => readFileSync(`/proc/${command().pid}/status`, "utf8")).toMatch("stopped");
  process.kill(command().pid, "SIGCONT");

  await killServer(home);
  expect(await home.ok(["why", "2"])).toContain("it is held; `snug resume 2`");
  await home.ok(["release", "2"]);
  expect(await home.ended(2)).toMatchObject({ state: "succeeded" });
  home.write("go", "");
  expect(await home.ended(1)).toMatchObject({ state: "succeeded" });
});

test("a job that is paused by hand shows as suspended, and can still be cancelled", async () => {
  const home = await toolHome();
  await home.ok(["shims", "shims"]);
  const slurm = async (text: string) => (await home.shell(`shims/${text} 2>&1`)).stdout;
  await home.ok(["sbatch", "--wrap", untilFile("go")]);
  await home.until(1, "running");
  await home.ok(["pause", "1"]);
  expect(await slurm("squeue -h -o '%t %T'")).toBe("S SUSPENDED\n");
  expect(await slurm("scontrol hold 1")).toContain("Job is no longer pending execution");
  expect(await slurm("scancel 1")).toBe("");
  expect((await home.ended(1)).state).toBe("cancelled");
});

test("each kind of --dependency waits for its job, array or task", async () => {
  const home = await toolHome();
  const sbatch = (...words: string[]) => home.ok(["sbatch", "--parsable", ...words]);
  const after = (dependency: string, ...more: string[]) =>
    sbatch("-d", dependency, ...more, "--wrap", "true");
  await sbatch("--hold", "-a", "4,5", "--wrap", "[ $SLURM_ARRAY_TASK_ID = 4 ]");
  await after("afterany:1");
  await after("afternotok:1");
  await after("afternotok:1_4");
  await after("afterok:1", "--kill-on-invalid-dep=yes");
  await after("aftercorr:1", "-a", "4,5");
  expect(await home.ok(["why", "3"])).toContain("comes after the end of run 1 (waiting)");

  await home.ok(["release", "b1"]);
  const waited = await home.snug(["wait", "3", "4", "5", "7", "8"]);
  expect(waited.stderr).toContain("run 5 waits for a failure of run 1, which succeeded");
  expect((await home.ended(6)).message).toBe("its dependency on run 2 could never be met");
  const runs = await clientOf(home).runs({ above: 2 });
  const [done, stuck] = ["succeeded", "waiting"];
  expect(runs.map(({ state }) => state)).toEqual([done, done, stuck, "cancelled", done, stuck]);
  expect(await home.ok(["why", "5"])).toContain("so it can never start");
});

test("a --dependency on what is no batch job is refused, or remarked on", async () => {
  const home = await toolHome();
  await home.submit("--", "true");
  await home.ok(["shims", "shims"]);
  const after = (sbatch: string, id: string) => home.shell(`${sbatch} -d afterok:${id} --wrap :`);
  expect(refusal(await after("shims/sbatch", "1"), 1)).toContain("no batch job");
  expect(refusal(await after("shims/sbatch", "99"), 1)).toContain("Job dependency problem");
  expect(await after("snug sbatch", "1")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("no batch job"),
  });
});
