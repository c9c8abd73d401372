import { resolve } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { INSIGHT_LIMITS, type RunFilter, type RunSearch } from "../../src/api/insight.js";
import { safeText } from "../../src/core/safe-text.js";
import { typedCommand } from "../../src/core/tool-commands.js";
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

    await home.snug(["run", "-c", "printf '%s\\n' \"it's\"\n\t: '\\''\x1b\u202e'"]);
    await home.ok(["run", "--", "echo", "", "it's", "a\nb", "é,\x7f"]);
    await home.ok(["sbatch", "--wait", "--array=3-4", "-J", "a b", "--wrap", "true"]);
    for (const { id, command } of await client.runs()) {
      const listed = safeText(typedCommand(command));
      const alike = { 4: [6, 4], 6: [6, 4] }[id] ?? [id];
      expect(await find({ text: listed }), listed).toEqual(alike);
    }
    expect(await find({ text: "9", state: "failed" })).toEqual([9]);

    const count = async (filter: RunFilter) => {
      const { counts, is_exact } = await client.call("GET /v1/search/counts", filter);
      return [counts.succeeded, counts.failed, is_exact];
    };
    expect(await count({ batch: 1 })).toEqual([7, 1, true]);
    expect(await count({ state: "succeeded", job: "Sample" })).toEqual([7, 0, true]);
    expect(await count({ state: "failed", batch: 1 })).toEqual([0, 1, true]);
    expect(await count({ text: "a_b" })).toEqual([2, 0, true]);
    const retried = await client.call("POST /v1/search/retry", { text: "axb" });
    expect(retried).toEqual({ changed: 1, skipped: [] });
    expect((await home.ended(5)).attempts).toHaveLength(2);
  });
}

test("a count that would read too many runs is a least one, and a retry still takes all", async () => {
  const { home, client } = await started([]);
  await home.ok(["pause"]);
  const input = "x\n".repeat(INSIGHT_LIMITS.countedRuns);
  await home.submit("--job", "many", "--", "true", "x");
  await home.ok(["map", "--detach", "--job", "many", "--", "true", "{}"], { input });
  await client.cancel({ runs: [1, 20_001] });
  const count = (filter: RunFilter) => client.call("GET /v1/search/counts", filter);
  expect(await count({})).toMatchObject({
    counts: { waiting: 19_999, cancelled: 2 },
    is_exact: true,
  });
  for (const filter of [{ job: "many" }, { text: "true x" }]) {
    expect(await count(filter)).toMatchObject({ counts: { cancelled: 1 }, is_exact: false });
  }
  expect((await client.call("POST /v1/search/retry", { text: "true x" })).changed).toBe(2);
});

test("the percentile policy says how many runs it lacks, and snug jobs draws the peaks", async () => {
  const { home, client } = await started([]);
  for (const mib of ["20", "160"]) {
    await home.ok([
      ..."run --job grow --sizing percentile --cpus 0.5 --".split(" "),
      hogPath(),
      mib,
    ]);
  }
  const point = { granted_cpus: 1, cpu_share: 0.5 };
  expect(await client.resources({ project: "", name: "grow" })).toMatchObject({
    runs_needed: 1,
    recent: [point, point],
  });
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
