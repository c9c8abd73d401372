/** Failures of the cluster itself, which no other test could share it with. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needPostgres, Postgres } from "../support/postgres.js";
import { SlurmCluster } from "../support/slurm.js";
import { needSlurmUser, outcomes, SlurmUser, UNTIL_GO } from "./user.js";

describe.skipIf(!needSlurmUser())("outages", () => {
  let cluster: SlurmCluster;
  beforeAll(async () => {
    cluster = await SlurmCluster.open();
    // Commands then give up on a stopped controller sooner.
    await cluster.configure("MessageTimeout=4");
  });
  afterAll(() => cluster?.close());

  test("runs outlast a restart of the controller", async (context) => {
    const user = new SlurmUser(cluster, context);
    const running = await user.submit("-c", UNTIL_GO);
    const pending = await user.submit("--sbatch-flag=--hold", "-c", "echo began >> pending");
    await user.until(running, "running");
    const job = await user.jobOf(pending);

    await cluster.controller("stop");
    const late = await user.submit("-c", "echo began >> late");
    await user.poll(async () => (await user.why(late)).text).toMatch(/Unable to contact/);
    user.write("go", "");
    expect(outcomes(await user.ended(running))).toEqual(["succeeded"]);

    await cluster.controller("start");
    await cluster.command("scontrol", "release", job);
    for (const id of [pending, late]) expect(outcomes(await user.ended(id))).toEqual(["succeeded"]);
    expect(["starts", "pending", "late"].flatMap((name) => user.lines(name))).toHaveLength(3);
  });

  test.skipIf(!needPostgres())("a pending run outlasts a server on PostgreSQL", async (context) => {
    const postgres = await Postgres.create();
    context.onTestFinished(() => postgres.remove());
    const user = new SlurmUser(cluster, context);
    user.env.SNUG_SERVER_DATABASE = await postgres.newDatabase();
    const id = await user.submit("--sbatch-flag=--hold", "--", "true");
    const job = await user.jobOf(id);
    await user.killServer();
    await cluster.command("scontrol", "release", job);
    await user.poll(async () => (await user.snug(["wait", String(id)])).status).toBe(0);
    expect((await user.show(id)).attempts).toMatchObject([{ slurm_job: { id: job } }]);
  });

  test("a failed node loses the attempt, and raises nothing", async (context) => {
    const user = new SlurmUser(cluster, context);
    const id = await user.submit("-c", `[ $SNUG_ATTEMPT = 2 ] || { ${UNTIL_GO}; }`);
    const { node } = (await user.until(id, "running")).attempts[0].slurm_job;
    await cluster.command("scontrol", "update", `nodename=${node}`, "state=down", "reason=test");
    expect((await user.ended(id)).attempts).toMatchObject([
      { outcome: "lost", message: "its node failed", granted_memory_mib: 1024 },
      { outcome: "succeeded", granted_memory_mib: 1024 },
    ]);
  });
});
