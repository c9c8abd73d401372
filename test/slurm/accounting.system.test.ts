/** `--executor slurm` on a real Slurm that keeps accounts and enforces their limits. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needAccounting, SlurmCluster } from "../support/slurm.js";
import { sharedCases } from "./shared-cases.js";
import { needSlurmUser, outcomes, SlurmUser, UNTIL_GO } from "./user.js";

describe.skipIf(!needSlurmUser() || !needAccounting()).concurrent("with accounting", () => {
  let cluster: SlurmCluster;
  beforeAll(async () => {
    cluster = await SlurmCluster.open({ accounting: true });
    const add = (words: string) => cluster.command("sacctmgr", "-i", "add", ...words.split(" "));
    await add("account lab,small");
    await add("user nobody account=lab");
    await add("user nobody account=small MaxSubmitJobs=1");
    await cluster.configure("AccountingStorageEnforce=associations,limits");
  });
  afterAll(() => cluster?.close());
  sharedCases(() => cluster);

  test("a run over the account's job limit waits, and spends nothing", async (context) => {
    const user = new SlurmUser(cluster, context);
    await user.until(await user.submit("--account=small", "-c", UNTIL_GO), "running");
    const id = await user.submit("--account=small", "--no-rerun", "--", "true");
    await user
      .poll(async () => (await user.why(id)).text)
      .toMatch(/^waiting: .*no more of your jobs.*AssocMaxSubmitJobLimit/);
    await user.ok(["run", "--account=lab", "--", "true"]);
    user.write("go", "");
    expect(outcomes(await user.ended(id))).toEqual(["succeeded"]);
  });

  test("a wrong account fails at once, in Slurm's words", async (context) => {
    const user = new SlurmUser(cluster, context);
    const { status, stderr } = await user.snug([
      "run",
      "--account=none",
      "--retries=3",
      "--",
      "true",
    ]);
    expect(status).toBe(125);
    expect(stderr).toContain("Invalid account or account/partition combination specified");
    expect(outcomes(await user.show(1))).toEqual(["failed"]);
  });

  test("a job that the controller has forgotten is looked up", async (context) => {
    const user = new SlurmUser(cluster, context);
    const id = await user.submit("--sbatch-flag=--hold", "--", "true");
    const job = await user.jobOf(id);
    user.wrap("squeue", "exit 0");
    await cluster.command("scancel", job);
    expect((await user.ended(id)).state).toBe("cancelled");
  });
});
