import { describe, expect, it } from "vitest";
import { laneKey } from "../../src/core/scheduler/lane-key.js";
import { Blockers } from "../../src/server/watch/blockers.js";
import { FORMAT_VERSION } from "../../src/store/migrations.js";
import { room, World } from "../core/scheduler/world.js";
import { needPostgres } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";
import {
  commit,
  end,
  flat,
  postgresDatabase,
  sqliteDatabase,
  waitingRun,
  type Database,
} from "./support.js";

const ids = (rows) => rows.map((row) => row.id);

describe("SQLite", () => behavesAsAStore(async () => sqliteDatabase()));

describe.runIf(needPostgres())("PostgreSQL", () => {
  behavesAsAStore(async () => postgresDatabase(await newDatabase()));
});

function behavesAsAStore(newDatabase: () => Promise<Database>) {
  it("gives back after a restart what was committed", async () => {
    const database = await newDatabase();
    const first = await database.open();
    const batch = first.catalog.newBatch(1, 3);
    const runs = [
      end(await waitingRun(first, 1), "succeeded"),
      await waitingRun(first, 2 ** 40, { batch }),
    ];
    const receipt = { key: "k".repeat(600), first_id: 1, count: 1, batch_id: null };
    const imports = [{ job_id: runs[0].job.id, fingerprint: "a" }];
    await commit(first, {
      runs,
      batches: [batch],
      submissions: [receipt],
      imports,
      meta: { lastRunId: 2 ** 40 },
    });

    const store = await database.open();
    expect(await store.runs({})).toEqual(runs);
    expect(await store.runs({ ids: [] })).toEqual([]);
    expect(ids(await store.runs({ batch: 1, jobName: "job" }))).toEqual([2 ** 40]);
    expect(await store.count({ states: ["succeeded"] })).toBe(1);
    expect((await store.meta()).lastRunId).toBe(2 ** 40);
    expect(await store.submission(receipt.key)).toEqual(receipt);
    expect(await store.imported(runs[0].job.id, ["a", "b"])).toEqual(new Set(["a"]));
  });

  it("stores all of a commit or none, and goes on after a failure", async () => {
    const store = await (await newDatabase()).open();
    const runs = [await waitingRun(store, 1)];
    const faulty = [{ key: "k", first_id: null!, count: 1, batch_id: null }];
    await expect(commit(store, { runs, submissions: faulty })).rejects.toThrow(/null/i);
    expect(await store.count({})).toBe(0);
    await commit(store, { runs });
    expect(await store.count({})).toBe(1);
  });

  it("takes more rows than one statement holds, and a zero byte in a message", async () => {
    const store = await (await newDatabase()).open();
    const runs = await Promise.all(
      Array.from({ length: 1200 }, (_, index) => waitingRun(store, index + 1)),
    );
    await commit(store, { runs: runs.map((run) => end(run, "failed", { message: "a\0b" })) });
    const stored = await store.runsById(ids(runs));
    expect(stored).toHaveLength(1200);
    expect(stored.at(-1)!.attempts[0].result!.message).toBe("a\uFFFDb");
  });

  it("keeps waiting runs in lanes, and knows which is due first", async () => {
    const store = await (await newDatabase()).open();
    const options = [{}, { cpus: "4", expire_ms: 50 }, {}, { blocked: true }, {}];
    const runs = await Promise.all(
      options.map((given, index) => waitingRun(store, index + 1, given)),
    );
    await commit(store, { runs });
    await commit(store, { runs: [end(runs[0], "succeeded")] });

    const [small, large] = [laneKey(runs[2]), laneKey(runs[1])];
    const sizes = (await store.laneSizes()).map(({ lane, runs }) => [lane, runs]);
    expect(Object.fromEntries(sizes)).toEqual({ [small]: 2, [large]: 1 });
    expect(ids(await store.runs({ lane: small, above: 3, limit: 5 }))).toEqual([5]);
    const dueAt = runs[1].submittedAt + 50;
    expect(await store.nextDueAt()).toBe(dueAt);
    expect([await store.dueBy(dueAt - 1, 9), await store.dueBy(dueAt, 9)]).toEqual([[], [2]]);
  });

  it("keeps count of each batch's runs through changes, repeats and pruning", async () => {
    const store = await (await newDatabase()).open();
    const batches = [1, 2].map((id) => store.catalog.newBatch(id, null));
    const owners = [batches[0], batches[0], batches[1], null, null];
    const runs = await Promise.all(owners.map((batch, at) => waitingRun(store, at + 1, { batch })));
    await commit(store, { runs, batches });
    const ended = [end(runs[0], "failed"), end(runs[2], "succeeded"), end(runs[3], "cancelled")];
    for (let times = 2; times > 0; times--) await commit(store, { runs: ended });

    expect(await store.counts.ofBatch(1)).toMatchObject({ waiting: 1, failed: 1, succeeded: 0 });
    expect([await store.counts.inState("waiting"), await store.counts.batches({})]).toEqual([
      2,
      [1],
    ]);
    expect(ids(await store.states({ waitingIn: 1 }))).toEqual([2]);
    expect(ids(await store.states({ waitingIn: null }))).toEqual([5]);
    await store.pruning.removeRuns(ended, {});
    expect(await store.counts.ofBatch(1)).toMatchObject({ waiting: 1, failed: 0 });
    expect(await store.counts.batches({ states: ["succeeded"] })).toEqual([]);
  });

  it("releases a run when its last dependency succeeds, and finds those behind a failure", async () => {
    const store = await (await newDatabase()).open();
    const runs = await Promise.all(
      [1, 2, 3, 4].map((id) => waitingRun(store, id, { blocked: id > 2 })),
    );
    const dependencies = [
      { run_id: 3, after_id: 1 },
      { run_id: 3, after_id: 2 },
      { run_id: 4, after_id: 3 },
    ];
    await commit(store, { runs, dependencies });

    expect(
      await commit(store, { runs: [end(runs[0], "succeeded"), end(runs[1], "failed")] }),
    ).toEqual([]);
    expect(await flat(store.edgesOf([3]))).toMatchObject([{ after_id: 2, state: "failed" }]);
    const blockers = new Blockers();
    blockers.follow(4);
    expect(await blockers.take(store)).toEqual([
      { id: 3, on: 2 },
      { id: 4, on: 2 },
    ]);
    expect(await commit(store, { runs: [end(runs[1], "succeeded")] })).toEqual([3]);
    expect(await store.unblocked()).toEqual([3]);
  });

  it("prunes ended runs that nothing waits for, and keeps their jobs", async () => {
    const store = await (await newDatabase()).open();
    const runs = await Promise.all(
      [1, 2, 3, 4].map((id) => waitingRun(store, id, { priority: id })),
    );
    for (const run of runs.slice(0, 3)) end(run, "failed");
    const submissions = [{ key: "k", first_id: 1, count: 1, batch_id: null }];
    await commit(store, { runs, submissions, dependencies: [{ run_id: 4, after_id: 2 }] });
    expect(ids(await store.states({ above: 1, detachedEndSince: 0 }))).toEqual([2, 3]);

    const rule = { throughId: await store.pruning.newestBeyond(1), endedBefore: 0 };
    const due = await store.runsById(await flat(store.pruning.candidates(rule)));
    await store.pruning.removeRuns(await store.pruning.withoutAwaited(due), {});
    await store.pruning.removeUnused();
    expect(ids(await store.runs({}))).toEqual([2, 3, 4]);
    expect(await store.submission("k")).toBeUndefined();
    expect(await store.hasJob(runs[0].job.id)).toBe(true);
  });

  it("keeps a batch's failures until all of it is due, and then its counts", async () => {
    const store = await (await newDatabase()).open();
    const batch = store.catalog.newBatch(1, null);
    const states = ["failed", "succeeded", "cancelled", "succeeded"];
    const runs = await Promise.all(
      states.map(async (state, index) => end(await waitingRun(store, index + 1, { batch }), state)),
    );
    await commit(store, { runs, batches: [batch] });
    const pruneThrough = async (throughId) => {
      const due = await flat(store.pruning.candidates({ throughId, endedBefore: 0 }));
      await store.pruning.removeRuns(await store.runsById(due), {});
      await store.pruning.removeUnused();
      return ids(await store.runs({}));
    };

    expect(await pruneThrough(3)).toEqual([1, 3, 4]);
    expect(await store.pruned.counts(1)).toEqual({ succeeded: 1, failed: 0, cancelled: 0 });
    expect(await pruneThrough(4)).toEqual([]);
    expect(await store.pruned.counts(1)).toEqual({ succeeded: 2, failed: 1, cancelled: 1 });
    expect(await flat(store.pruned.ofJob(runs[0].job.id, "/"))).toHaveLength(4);
  });

  it("reads and releases more edges than one statement holds", async () => {
    const store = await (await newDatabase()).open();
    const runs = await Promise.all(
      Array.from({ length: 2103 }, (_, at) => waitingRun(store, at + 1, { blocked: at >= 2100 })),
    );
    const [first, last] = [runs.slice(0, 2100), runs.slice(2100)];
    const dependencies = last.flatMap(({ id }) =>
      first.map((run) => ({ run_id: id, after_id: run.id })),
    );
    await commit(store, { runs, dependencies });
    const edges = await flat(store.edgesOf(ids(last)));
    expect(edges.map(({ run_id, after_id }) => ({ run_id, after_id }))).toEqual(dependencies);
    const ended = first.map((run) => end(run, "succeeded"));
    expect(await commit(store, { runs: ended })).toEqual(ids(last));
  });

  it("sums and searches runs", async () => {
    const store = await (await newDatabase()).open();
    const runs = [await waitingRun(store, 1), await waitingRun(store, 2, { job: "100% Other" })];
    await commit(store, { runs: runs.map((run) => end(run, "succeeded")) });
    expect(await store.totals.overall()).toMatchObject({
      attempts: 2,
      memoryKills: 0,
      grantedMibMs: 3 * 512,
    });
    const found = async (text: string) =>
      (await store.finder.page({ text, limit: 9, scan: 9 })).ids;
    expect([await found("ECHO it's"), await found("% other")]).toEqual([[2, 1], [2]]);
  });

  it("keeps and deletes workers, queues and tokens", async () => {
    const store = await (await newDatabase()).open();
    const worker = new World().join("w", room(4, 1024), ["gpu=t4"]);
    const queue = { labels: worker.labels, validUntil: 1_800_000_000_000 };
    await commit(store, { workers: new Map([["w", worker]]), queues: new Map([["q", queue]]) });
    expect(await store.workers()).toMatchObject([{ name: "w", labels: worker.labels }]);
    expect(await store.queues()).toEqual([queue]);
    await commit(store, {
      workers: new Map([["w", undefined]]),
      queues: new Map([["q", undefined]]),
    });
    expect([await store.workers(), await store.queues()]).toEqual([[], []]);

    const token = {
      id: "a",
      name: null,
      role: "read",
      hash: "h",
      created_at: 1,
      revoked_at: null,
    } as const;
    await store.tokens.add(token);
    await store.tokens.revoke("a", 2);
    expect(await store.tokens.all()).toEqual([{ ...token, revoked_at: 2 }]);
  });

  it("leaves nothing of a migration that fails", async () => {
    const database = await newDatabase();
    await database.edit("create table imports (x integer)");
    await expect(database.open()).rejects.toThrow(/imports.*already exists/);
    await database.edit("drop table imports");
    expect(await (await database.open()).count({})).toBe(0);
  });

  it("refuses a newer format", async () => {
    const database = await newDatabase();
    await database.open();
    await database.edit(`insert into format values (${FORMAT_VERSION + 1})`);
    await expect(database.open()).rejects.toThrow(`has format ${FORMAT_VERSION + 1}`);
  });
}
