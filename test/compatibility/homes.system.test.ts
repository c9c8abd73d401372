/** What users stored with one release opens whole in every later one. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { FORMAT_VERSION } from "../../src/store/migrations.js";
import { call, submission } from "../api/support.js";
import { clientOf } from "../server/support.js";
import { Home } from "../support/home.js";
import { needPostgres } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";
import { Database } from "./database.js";
import { lastingReports, withoutSizes } from "./reports.js";
import { RestoredHome } from "./restore.js";
import { DATABASES, filesIn, RECORDED } from "./stored-home.js";

const hasPostgres = needPostgres();

// A new format fails here until `npm run record-home` has recorded it.
const FORMATS = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);
const CASES = DATABASES.filter((database) => database === "sqlite" || hasPostgres).flatMap(
  (database) => FORMATS.map((format) => ({ format, database })),
);

/** By the kind of database. */
const newSchemas = {};

async function newSchema(url: string | null) {
  const fresh = await Home.withServer(...(url === null ? [] : ["--database", url]));
  await fresh.stopServer();
  return new Database(fresh, url).schema();
}

describe.each(CASES)("a home of format $format on $database", ({ format, database }) => {
  const isOldestOrNewest = format === 1 || format === FORMAT_VERSION;
  const newUrl = async () => (database === "sqlite" ? null : newDatabase());

  async function opened(hoursLater = 0) {
    const home = await RestoredHome.of(format, await newUrl());
    const { status, stderr } = await home.open(hoursLater);
    expect(status, stderr).toBe(0);
    const runs = (job: string) => home.reports.ls.filter((run) => run.job === job);
    const idOf = (job: string) => Math.max(...runs(job).map((run) => run.id));
    // Its command ended while no server ran, so only its claim knows how.
    await home.until(idOf("overnight"), "failed");
    return { home, idOf, log: (job: string) => home.ok(["logs", String(idOf(job))]) };
  }

  it("reports what it held, lets its tokens in, takes new work, and has the present schema", async () => {
    const { home, idOf, log } = await opened();
    expect(await lastingReports((args) => home.ok(args))).toMatchObject(withoutSizes(home.reports));
    expect(await home.snug(["logs", String(idOf("greet"))])).toMatchObject({
      stdout: "hello, wörld\n",
      stderr: "aside\n",
    });
    if (format >= 3) expect(await home.ok(["show", "b1"])).toContain("2 succeeded, 1 failed");
    if (format >= 5) {
      expect(await home.ok(["ls", "--job", "packed"])).toContain("succeeded, paused");
      expect(await home.ok(["config", "show", "packed"])).toContain("its shape is");
    }
    expect(await log("overnight")).toBe("done overnight\n");
    const cut = await home.snug(["logs", String(idOf("chatty"))]);
    expect(cut.stdout).toMatch(/^0+1\n0+2\n[^]*snug[^]*\n0+149\n0+150\n$/);
    expect(cut.stderr).toContain("is cut");

    const { url } = await home.json("server", "status");
    const statusWith = async (file: string) =>
      (await call(`${url}/v1/runs`, { token: home.read(file).trim() })).status;
    expect([await statusWith("read.token"), await statusWith("revoked.token")]).toEqual([200, 401]);

    // It goes on from its ids, keys, histories and imports.
    const lastId = Math.max(...home.reports.ls.map((run) => run.id));
    expect(await home.submit("--job", "greet", "--key", "once", "--", "true")).toBe(idOf("greet"));
    expect(await home.json("import", "trace.txt")).toMatchObject({ added: 0, repeated: 5 });

    const client = clientOf(home);
    onTestFinished(() => client.close());
    const job = { project: RECORDED.project, name: "report" };
    const receipt = await client.submit(submission(["true"], { job, batch: {} }));
    const lastBatch = Math.max(...home.reports.ls.map((run) => Number(run.batch?.slice(1) ?? 0)));
    expect(receipt).toMatchObject({ first_id: lastId + 1, batch_id: lastBatch + 1 });
    expect(await client.jobs()).toHaveLength(home.reports.jobs.length);

    // It has the schema of a new home, so no released migration was edited.
    await home.stopServer();
    newSchemas[database] ??= await newSchema(await newUrl());
    expect(await new Database(home, home.url).schema()).toEqual(newSchemas[database]);
  });

  it("carries on with its waiting runs, its worker and its schedule", async () => {
    const { home, idOf, log } = await opened(12);
    const status = await home.json("server", "status");
    expect(status.paused).toBe(true);
    const env = {
      SNUG_HOME: join(home.root, "lab"),
      SNUG_SERVER: status.url,
      SNUG_TOKEN: home.read("worker.token").trim(),
    };
    const flags = "--name lab-1 --cpus 1 --memory 1G --label pool=lab";
    const worker = home.startSnug(["worker", ...flags.split(" ")], { env });
    onTestFinished(async () => {
      worker.child.kill();
      await worker.done;
    });
    await home.ok(["resume"]);

    const waiting = home.reports.ls.filter((run) => run.state === "waiting" && run.job !== "held");
    await home.ok(["wait", ...waiting.map((run) => String(run.id))]);
    expect(await log("reader")).toBe("stored input\n");
    expect(await log("follower")).toBe("hello again\n");
    expect(await log("remote")).toBe("from afar again\n");
    expect((await home.show(idOf("adaptive"))).request_source).toBe("learned");

    const lastId = Math.max(...home.reports.ls.map((run) => run.id));
    const [{ next_at: period }] = home.reports["schedule ls"];
    const lastPeriod = async () => (await home.json("schedule", "ls"))[0].last;
    await expect.poll(lastPeriod).toMatchObject({ period, run: lastId + 1 });
    await home.until(lastId + 1, "succeeded");
    expect(await home.ok(["logs", String(lastId + 1)])).toBe(`report for ${period}\n`);

    if (format < 6) return;
    const { batch, paused_by_hand: isPaused } = await home.show(idOf("held"));
    expect(isPaused).toBe(true);
    await home.ok(["resume", batch]);
    await home.ok(["wait", batch]);
    await home.until(lastId + 2, "succeeded");
    expect(await log("held")).toBe("e 1\n");
    expect(await home.ok(["logs", String(lastId + 2)])).toBe(`${batch}\n`);
  });

  it.runIf(isOldestOrNewest)(
    "is refused and left as it was, if a later release has migrated it",
    async () => {
      const home = await RestoredHome.of(format, await newUrl());
      const stored = new Database(home, home.url);
      await stored.ask(`insert into format values (${FORMAT_VERSION + 1})`);
      const state = home.env.SNUG_HOME!;
      const names = filesIn(state).filter((name) => name !== "snug.db");
      const everything = async () => [
        await stored.contents(),
        names.map((name) => readFileSync(join(state, name))),
      ];
      const before = await everything();
      const { status, stderr } = await home.open();
      expect(stderr).toContain(
        `has format ${FORMAT_VERSION + 1}, and this snug reads up to ${FORMAT_VERSION}`,
      );
      expect(status).not.toBe(0);
      expect(await everything()).toEqual(before);
    },
  );
});

describe.each(FORMATS)("the other files of format %i", (format) => {
  it("resume a plan, answer for a cluster and call snug", async () => {
    const home = await RestoredHome.of(format, null);
    await home.open();
    await home.ok(["resume"]);
    const phase = home.reports.ls.find((run) => run.command.includes("--phase=shard-01"));
    expect((await home.show(phase.id)).receipt).toMatchObject({ phase_id: "shard-01" });
    home.write("mended", "");
    await home.ok(["plan", "run", "plan"]);
    expect(home.read("built")).toBe("lib\napp\n");

    const snapshot = "--snapshot snapshot.json --generated-at 2026-01-01T12:00:00Z";
    const question = `${snapshot} --partition main --memory 1G --exclusive-node false`;
    const report = await home.json("capacity", ...question.split(" "));
    expect(report.partition_target_nodes).toBeGreaterThan(0);

    const { stdout, stderr } = await home.shell("shims/sbatch --wait --wrap true");
    expect(stdout, stderr).toMatch(/^Submitted batch job \d+/);
    const id = stdout.split(" ").at(-1)!.trim();
    const listed = await home.shell(`shims/squeue -h -t all -o %t -j ${id}`);
    expect(listed.stdout, listed.stderr).toBe("CD\n");
    expect(listed.stderr.includes("run snug shims")).toBe(!existsSync(home.path("shims/sacct")));
  });

  it("give a new plan the steps' measurements", async () => {
    const home = await RestoredHome.of(format, null);
    const shard = "shard --build-list wanted.list --graph graph.json --shards 1 --out-dir next";
    const { inputs } = await home.json(...shard.split(" "));
    expect(inputs.measurements_sha256).toMatch(/^[0-9a-f]{64}$/);
    const earlier = JSON.parse(home.read("plan/plan.json")).inputs;
    expect(Object.keys(inputs)).toEqual(expect.arrayContaining(Object.keys(earlier)));
  });
});
