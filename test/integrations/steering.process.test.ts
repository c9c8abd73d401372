import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { claimPathIn, readClaim } from "../../src/runner/keepers/claim.js";
import { contentOf, untilFile } from "../cli/support.js";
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
  expect(await home.ok(["why", "2"])).toContain("it is held; `snug release 2`");
  await home.ok(["release", "2"]);
  expect(await home.ended(2)).toMatchObject({ state: "succeeded" });
  home.write("go", "");
  expect(await home.ended(1)).toMatchObject({ state: "succeeded" });
});
