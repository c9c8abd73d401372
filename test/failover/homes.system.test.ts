import { existsSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { appears, linesOf, outcomes, until } from "../server/support.js";
import { Home } from "../support/home.js";
import { needPostgres, PASSWORD, Postgres } from "../support/postgres.js";
import { Member, pair, startWorker } from "./support.js";

describe.runIf(needPostgres())("homes that share a database", () => {
  let cluster: Postgres;
  beforeAll(async () => void (cluster = await Postgres.create()));
  afterAll(() => cluster.remove());

  it("leave another home's attempt alone, and adopt their own on leading again", async () => {
    const { first, second, client, env } = await pair(await cluster.newDatabase());
    const { home } = first;
    await home.ok(["run", "--", "printf", "%5000s"]);
    const id = await home.submit("-c", `echo once >> began; ${until("go")}; exit 7`);
    await appears(home, "began");
    const refused = await second.home.snug(["ls"]);
    expect(refused.stderr).toContain(`stands by, and ${first.address} leads`);
    expect((await client.status()).addresses).toEqual([first.address, second.address]);

    first.kill();
    await second.becomes("leader");
    expect((await client.workers()).map((worker) => worker.state).sort()).toEqual([
      "away",
      "ready",
    ]);
    expect((await home.snug(["logs", "1"], { env })).stderr).toContain("is on another server");
    await first.start();
    await second.home.ok(["server", "stop"]);
    await first.becomes("leader");
    home.write("go", "");
    expect(await home.ended(id)).toMatchObject({ exit_code: 7, attempts: [{ outcome: "failed" }] });
    expect(linesOf(home, "began")).toEqual(["once"]);
    expect(await home.ok(["logs", "1"])).toHaveLength(5000);
  });

  it("lose that attempt when the lease lapses, and its own home then stops it", async () => {
    const { first, client, env } = await pair(await cluster.newDatabase(), "--lease", "1s");
    const { home } = first;
    const script =
      "[ $SNUG_ATTEMPT = 2 ] && exec echo again; echo $$ > new; mv new pid; exec sleep 600";
    const run = home.startSnug(["run", "-c", script], { env });
    await appears(home, "pid");
    const leftover = identify(Number(linesOf(home, "pid")[0]))!;

    first.kill();
    expect(await run.done).toMatchObject({ status: 0, stdout: "again\n" });
    expect(outcomes(await client.run(1))).toEqual(["lost", "succeeded"]);
    await first.start();
    await expect.poll(() => isRunning(leftover)).toBe(false);
  });

  it("never put a retry's output down a pipe after a lost attempt's", async () => {
    const { first, client, env } = await pair(await cluster.newDatabase(), "--lease", "1s");
    const script = `echo attempt $SNUG_ATTEMPT; [ $SNUG_ATTEMPT = 2 ] || ${until("go")}`;
    const run = first.home.startSnug(["run", "-c", script], { env });
    await expect.poll(() => run.output.stdout).toBe("attempt 1\n");

    first.kill();
    const { status, stdout, stderr } = await run.done;
    first.home.write("go", "");
    expect({ status, stdout }).toEqual({ status: 125, stdout: "attempt 1\n" });
    expect(stderr).toMatch(/was lost.*--hold/);
    await expect.poll(async () => (await client.run(1)).ended_at).not.toBeNull();
    await first.start();
  });

  it("get a remote attempt's whole output, though it began under another leader", async () => {
    const { first, second, servers, env } = await pair(await cluster.newDatabase(), "--no-worker");
    const { home } = first;
    startWorker("a", servers, await first.token("worker"));
    const script = `echo early; ${until("go")}`;
    const run = home.startSnug(["run", "--hold", "--wait-for-worker", "-c", script], { env });
    await expect.poll(async () => (await home.snug(["logs", "1"])).stdout).toBe("early\n");

    first.kill();
    await second.becomes("leader");
    home.write("go", "");
    expect(await run.done).toMatchObject({ status: 0, stdout: "early\n" });
    expect(await second.home.ok(["logs", "1"])).toBe("early\n");
  });

  it("wait out an outage of the database, with their commands still running", async () => {
    const member = await new Member(["--database", await cluster.newDatabase()]).start();
    const { home } = member;
    const run = home.startSnug(["run", "-c", `echo a; echo once >> began; ${until("go")}; echo b`]);
    await appears(home, "began");
    await cluster.kill();
    await member.becomes("standby");
    const submit = home.startSnug(["submit", "--", "true"]);
    home.write("go", "");
    await cluster.start();
    expect(await run.done).toMatchObject({ status: 0, stdout: "a\nb\n" });
    expect(await submit.done).toMatchObject({ status: 0, stdout: "2\n" });
    expect(linesOf(home, "began")).toEqual(["once"]);
  });

  it("show the database's password nowhere, and stay with their database", async () => {
    const url = await cluster.newDatabase();
    const member = await new Member(["--database", url]).start();
    const { home } = member;
    const env = { SNUG_SERVER: member.address, SNUG_TOKEN: await member.token("submit") };
    const shown = [
      await home.ok(["run", "--", "env"], { env }),
      await home.ok(["server", "status", "--json"]),
      await home.ok(["config", "show", "--json"], { env: { SNUG_SERVER_DATABASE: url } }),
      (await new Home().snug(["server", "start", "--database", `${url}x`])).stderr,
      existsSync("/proc") ? readFileSync(`/proc/${member.pid}/cmdline`, "utf8") : "",
      ...["server.json", "server.log", "database.json"].map((file) => member.read(file)),
    ];
    expect(shown[3]).toContain("does not exist");
    for (const text of shown) expect(text).not.toContain(PASSWORD.split("/")[1]);

    await home.ok(["server", "stop"]);
    expect((await home.snug(["ls"])).stderr).toContain("keeps its runs in PostgreSQL");
    const other = await home.snug(["server", "start", "--database", await cluster.newDatabase()]);
    expect(other.stderr).toContain("has runs from another database");
  });
});
