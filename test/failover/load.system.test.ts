import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { until } from "../server/support.js";
import { connectTo, needPostgres, Postgres, query } from "../support/postgres.js";
import { Load, pair, startWorker, type Member } from "./support.js";

describe.runIf(needPostgres())("two servers and two workers under load", () => {
  let cluster: Postgres;
  beforeAll(async () => void (cluster = await Postgres.create()));
  afterAll(() => cluster.remove());

  async function underLoad() {
    const url = await cluster.newDatabase();
    const { first, second, servers, client } = await pair(url, "--no-worker");
    const token = await first.token("worker");
    for (const name of ["w1", "w2"]) startWorker(name, servers, token);
    await expect.poll(() => client.workers()).toHaveLength(2);
    const load = new Load(client, first.home.path("ran"));
    await load.goesOn();
    return { url, first, second, load };
  }

  /** Waits for a server to lead, and notes how long that took. */
  async function takesOver(member: Member, annotate) {
    const began = performance.now();
    await member.becomes("leader");
    await annotate(`took over in ${Math.round(performance.now() - began)} ms`);
  }

  it("lose nothing to kill -9 of the leader", async ({ annotate }) => {
    const { first, second, load } = await underLoad();
    first.kill();
    await takesOver(second, annotate);
    await load.goesOn();
    await load.endsExactlyOnce();
  });

  it("carry an attached run's output across a failover", async () => {
    const { first, servers, env } = await pair(await cluster.newDatabase(), "--no-worker");
    startWorker("w1", servers, await first.token("worker"));
    const { home } = first;
    const args = ["run", "--wait-for-worker", "-c", `echo a; ${until("go")}; echo b`];
    const run = home.startSnug(args, { env });
    await expect.poll(() => run.output.stdout).toBe("a\n");
    first.kill();
    home.write("go", "");
    expect(await run.done).toMatchObject({ status: 0, stdout: "a\nb\n" });
    expect(await home.ok(["logs", "1"], { env })).toBe("a\nb\n");
  });

  it("lose nothing to kill -9 of PostgreSQL", async () => {
    const { load } = await underLoad();
    await cluster.kill();
    await cluster.start();
    await load.goesOn();
    await load.endsExactlyOnce();
  });

  it("lose nothing to a leader that is paused inside a transaction, and resumed", async ({
    annotate,
  }) => {
    const { url, first, second, load } = await underLoad();
    // A lock holds the leader in its next commit until it has been paused.
    const blocker = await connectTo(url);
    await blocker.query("begin; lock table runs in share mode");
    await expect.poll(() => query(url, "select 1 from pg_locks where not granted")).not.toEqual([]);
    first.pause();
    await blocker.end();

    await takesOver(second, annotate);
    await load.goesOn();
    first.resume();
    await first.becomes("standby");
    await load.goesOn();
    await load.endsExactlyOnce();
  });
});
