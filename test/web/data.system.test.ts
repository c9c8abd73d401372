import { resolve } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import type { RunSearch } from "../../src/api/insight.js";
import { POLICY_FLAGS, SHARD, writeBuild, writePolicy } from "../plans/support.js";
import { clientOf } from "../server/support.js";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";
import { needPostgres } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";
import { runPlan } from "./support.js";

const TRACE = resolve(import.meta.dirname, "../fixtures/history/nextflow.txt");

async function started(flags: string[]) {
  const home = await Home.withServer(...flags);
  const client = clientOf(home);
  onTestFinished(() => client.close());
  return { home, client };
}

describe("with SQLite", () => storedData(async () => []));

describe.runIf(needPostgres())("with PostgreSQL", () => {
  storedData(async () => ["--database", await newDatabase()]);
});

function storedData(flags: () => Promise<string[]>) {
  test("savings count against an import; a trace outlasts a restart, and totals a prune", async () => {
    const database = await flags();
    const { home, client } = await started(database);
    const job = { project: "", name: "RNA:SORT" };
    await home.ok(["import", TRACE]);
    expect(await client.resources(job)).toMatchObject({
      recent: [{ run: null, peak_memory_bytes: 2.5 * 2 ** 30 }],
      baseline: { memory_mib: 4096, source: "imported" },
      totals: { saved_gib_hours: null },
    });

    const hold = [hogPath(), "30", "80000", "--until", "go"];
    const id = await home.submit("--job", job.name, "--memory", "auto..1G", "--", ...hold);
    const traced = async () => (await client.runDetail(id)).attempts[0]?.memory?.memory_mib ?? [];
    await expect.poll(async () => Math.max(...(await traced()))).toBeGreaterThanOrEqual(30);
    const earlier = (await traced()).slice(0, -1);
    const restart = async () => {
      await home.ok(["server", "stop"]);
      await home.ok(["server", "start", ...database]);
    };
    await restart();
    await expect.poll(async () => (await traced()).length).toBeGreaterThan(earlier.length + 2);
    home.write("go", "");
    const [{ duration_ms }] = (await home.ended(id)).attempts;
    await restart();
    expect((await traced()).length).toBeGreaterThan(earlier.length + 2);
    expect((await traced()).slice(0, earlier.length)).toEqual(earlier);

    const { totals } = await client.overview();
    expect(totals.attempts).toBe(1);
    expect(totals.saved_gib_hours! * 3_600_000).toBeCloseTo(3 * duration_ms, -1);
    expect((await client.resources(job)).recent.map(({ run }) => run)).toEqual([null, id]);
    await client.prune({ older_than_ms: 0 });
    expect(await client.overview()).toMatchObject({ totals, wasteful: [{ totals }] });
  });

  test("a search takes its text literally, and finds each match once however it is cut", async () => {
    const { home, client } = await started(await flags());
    const values = ["100%", "1000", 'say "hi"', "a_b", "axb", "A_B", "back\\slash", "wow!"];
    await home.snug(["map", "--job", "Sample", "--", "test", "{}", "!=", "axb", ":::", ...values]);
    await home.snug(["run", "--job", "other", "--", "false"]);
    const find = async (search: RunSearch) => {
      const ids: number[] = [];
      for (let before: number | null | undefined; before !== null;) {
        const page = await client.searchRuns({ ...search, before, limit: 2, scan: 3 });
        ids.push(...page.runs.map(({ id }) => id));
        before = page.next_before;
      }
      return ids;
    };
    expect(await find({})).toEqual([9, 8, 7, 6, 5, 4, 3, 2, 1]);
    expect(await find({ text: "sample" })).toEqual([8, 7, 6, 5, 4, 3, 2, 1]);
    expect(await find({ text: "a_b" })).toEqual([6, 4]);
    for (const id of [1, 3, 7, 8]) expect(await find({ text: values[id - 1] })).toEqual([id]);
    expect(await find({ state: "failed" })).toEqual([9, 5]);
    expect(await find({ state: "failed", job: "Sample" })).toEqual([5]);
    expect(await find({ batch: 1, text: "false" })).toEqual([]);
    expect(await client.plans()).toEqual([]);
  });
}

test("the percentile policy says how many runs it lacks, and snug jobs draws the peaks", async () => {
  const { home, client } = await started([]);
  for (const mib of ["20", "160"]) {
    await home.ok(["run", "--job", "grow", "--sizing", "percentile", "--", hogPath(), mib]);
  }
  expect((await client.resources({ project: "", name: "grow" })).runs_needed).toBe(1);
  expect(await home.ok(["jobs"])).toMatch(/grow\s+2\s+▂█ /);
});

test("a plan whose file has changed says so, and its run keeps its receipt", async () => {
  const { home, client } = await started([]);
  await runPlan(home);
  const phases = [{ name: "shard-01", stage: 1, run: { id: 1, state: "succeeded" } }];
  expect(await client.plans()).toMatchObject([{ problem: null, phases }]);
  home.write("site/plan/plan.json", "{}");
  expect((await client.plans())[0].problem).toContain("replaced");
  await home.shell("rm -r site/plan");
  expect((await client.plans())[0].problem).toContain("cannot read");
  expect((await client.runDetail(1)).receipt?.steps).toMatchObject([{ id: "hello", exit_code: 0 }]);
});

test("a plan under a policy shows each phase's placement, and the shared budget", async () => {
  const { home, client } = await started([]);
  writeBuild(home, { a: { command: "true" }, b: { command: "true" } }, "a\nb\n");
  writePolicy(home, 1500);
  home.write("footprints", JSON.stringify({ default: 100 }));
  await home.ok([...SHARD, ...POLICY_FLAGS, "--footprints=footprints"]);
  await home.ok(["plan", "run", "plan", "--detach"]);
  const [{ budget, phases }] = await client.plans();
  expect(phases.map(({ placement }) => placement)).toEqual(["shared", "node-local"]);
  expect(phases[0].decision).toBe("fits_observed_shared_budget");
  const planned_inodes = phases[0].inode_footprint;
  expect(budget).toMatchObject({ available_inodes: 1500, planned_inodes });
});
