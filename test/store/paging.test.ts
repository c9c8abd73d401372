/** Reads that go a page at a time, against the same read made in one piece. */
import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { Blockers } from "../../src/server/watch/blockers.js";
import { commit, end, sqliteDatabase, waitingRun } from "./support.js";

const STATES = ["waiting", "succeeded", "failed", "cancelled"] as const;

it("gives in pages just the runs that a query matches, in order", async () => {
  const store = await sqliteDatabase().open();
  const batches = [1, 2].map((id) => store.catalog.newBatch(id, null));
  const stretch = fc.tuple(fc.integer({ min: 1, max: 700 }), fc.nat(3), fc.nat(2), fc.nat(1));
  const runs = [];
  for (const [length, state, batch, job] of fc.sample(stretch, { seed: 1, numRuns: 14 })) {
    for (let left = length; left > 0; left -= 1) {
      const run = await waitingRun(store, runs.length + 1, {
        batch: batches[batch],
        job: `j${job}`,
      });
      runs.push(state === 0 ? run : end(run, STATES[state]));
    }
  }
  await commit(store, { runs, batches });

  const query = fc.record(
    {
      states: fc.subarray([...STATES], { minLength: 1 }),
      batch: fc.integer({ min: 1, max: 3 }),
      jobName: fc.constantFrom("j0", "j1", "none"),
      above: fc.nat(runs.length),
      below: fc.nat(runs.length),
      newestFirst: fc.boolean(),
    },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(query, async (given) => {
    const paged = [];
    for await (const page of store.pages(given)) paged.push(...(await store.states(page)));
    expect(paged).toEqual(await store.states(given));
  });
  await fc.assert(property, { seed: 2, numRuns: 60 });
});

it("finds just the runs that come after a failure, in any graph", async () => {
  const node = fc.record({ fails: fc.nat(5), after: fc.array(fc.nat(), { maxLength: 3 }) });
  const property = fc.asyncProperty(fc.array(node, { maxLength: 25 }), async (nodes) => {
    const store = await sqliteDatabase().open();
    const [runs, dependencies, causes] = [[], [], new Map()];
    for (const [index, { fails, after }] of nodes.entries()) {
      const id = index + 1;
      const awaited = index === 0 ? [] : [...new Set(after.map((at) => (at % index) + 1))];
      const run = await waitingRun(store, id, { blocked: awaited.length > 0 });
      runs.push(fails === 0 ? end(run, "cancelled") : run);
      dependencies.push(...awaited.map((after_id) => ({ run_id: id, after_id })));
      causes.set(id, fails === 0 ? [id] : awaited.flatMap((other) => causes.get(other)));
    }
    await commit(store, { runs, dependencies });

    const open = runs.filter((run) => run.stage.kind === "blocked").map((run) => run.id);
    const blockers = new Blockers();
    for (const id of open) blockers.follow(id);
    const stuck = open.filter((id) => causes.get(id).length > 0);
    expect(await blockers.take(store)).toEqual(
      stuck.map((id) => ({ id, on: Math.min(...causes.get(id)) })),
    );
  });
  await fc.assert(property, { seed: 3, numRuns: 40 });
});

it("reads nothing of a cancelled chain for a run outside it, and each edge once for one in it", async () => {
  const store = await sqliteDatabase().open();
  const runs = [];
  for (let id = 1; id <= 600; id += 1) runs.push(await waitingRun(store, id, { blocked: id > 1 }));
  end(runs[0], "cancelled");
  const dependencies = runs.slice(1).map(({ id }) => ({ run_id: id, after_id: id - 1 }));
  await commit(store, { runs, dependencies });
  const edgesOf = vi.spyOn(store, "edgesOf");

  const outside = new Blockers();
  outside.fell(1);
  expect([await outside.take(store), edgesOf.mock.calls]).toEqual([[], []]);
  const inside = new Blockers();
  inside.follow(600);
  expect((await inside.take(store)).at(-1)).toEqual({ id: 600, on: 1 });
  expect(edgesOf.mock.calls.flat(2)).toHaveLength(599);
});
