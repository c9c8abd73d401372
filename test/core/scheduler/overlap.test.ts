import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { explain } from "../../../src/core/scheduler/explain.js";
import { pauseTermsOf } from "../../../src/core/scheduler/needs.js";
import { stateOf } from "../../../src/core/scheduler/run.js";
import { forecastMemory } from "../../../src/core/sizing/forecast.js";
import { grant, room, World } from "./world.js";

const pausing = (cpus = 32, memoryMib = 2048) =>
  new World(room(cpus, memoryMib, { canPause: true, canFreeze: true }));
const paused = (totalMs, isPaused = true) => ({
  pauses: { count: 1, totalMs, isPaused, latest: [] },
});

/** Runs of ten seconds that hold 300 MB, and 800 MB in their last second. */
function taught(world = pausing(), runs = 10, spreadMib = 0) {
  for (let done = 0; done < runs; done += 1) {
    const run = world.submit();
    world.use(run, 300);
    world.now += 9000;
    world.use(run, 800);
    world.now += 1000;
    world.end(run, { peakMib: 800 - spreadMib * done });
  }
  return world;
}

function flood(world, options = {}, amount = 8) {
  const runs = Array.from({ length: amount }, () => world.submit(options));
  return { runs, begun: () => runs.filter((run) => stateOf(run) === "running") };
}

describe("a job's forecast", () => {
  test("has a need near its largest peak and at most its grant, and in time a shape", () => {
    const forecastAfter = (runs) =>
      forecastMemory(taught(pausing(), runs).runs[0].job.history, null);
    expect(forecastAfter(2)).toEqual({ needMib: 940, shapeMib: null });
    expect(forecastAfter(10)).toEqual({
      needMib: 831,
      shapeMib: [...Array(18).fill(300), 800, 800],
    });
  });

  test("leaves out paused time", () => {
    const world = pausing();
    for (let done = 0; done < 3; done += 1) {
      const run = world.submit();
      world.use(run, 100);
      world.now += 65_000;
      world.use(run, 500, paused(60_000, false));
      world.now += 5000;
      world.end(run, { peakMib: 500, ...paused(60_000, false) });
    }
    const { history } = world.runs[0].job;
    expect(history.timings.at(-1).runtimeMs).toBe(10_000);
    expect(history.shapes.at(-1).mib).toEqual([...Array(10).fill(100), ...Array(10).fill(500)]);
  });
});

describe("learned runs", () => {
  test("do not count on the end of one that is paused by hand, but overlap beside it", () => {
    const world = taught(pausing(), 10, 30);
    const frozen = world.submit();
    world.pause(frozen);
    world.use(frozen, 300, { pauses: { ...paused(1).pauses, latest: [{ byHand: true }] } });
    // Its need of 844 MB leaves 1204: one at its peak, and one at its usual 350.
    expect(flood(world).begun()).toHaveLength(2);
  });

  test("overlap while one of them can still reach its peak, and keep their whole grants", () => {
    const world = taught(pausing(), 10, 30);
    const { runs, begun } = flood(world);
    expect(begun()).toHaveLength(4);
    expect(grant(runs[3]).memoryMib).toBeGreaterThan(1000);
    expect(pauseTermsOf(runs[3], grant(runs[3]).memoryMib)).toEqual({ job: "job", needMib: 844 });
    expect(world.why(runs[4])).toContain(
      "at its usual 350 MB it cannot overlap the runs there, since they would lack 196 MB",
    );
  });

  test.each([
    ["declared", { memory: "850M" }],
    ["strict", { strict: true }],
    ["percentile", { sizing: "percentile" }],
    ["unpausable", { pause: false }],
    ["floored", { memory_guess: { mib: 850, floor: true } }],
  ])("count at their whole grant if %s, and are never paused", (_, options) => {
    const { runs, begun } = flood(taught(), options);
    expect(begun()).toHaveLength(2);
    expect(pauseTermsOf(runs[0], 850)).toBeUndefined();
  });

  test("count at their whole grant on a worker that cannot pause", () => {
    expect(flood(taught(new World(room(32, 2048)))).begun()).toHaveLength(2);
  });

  test("do not overlap while any attempt is paused", () => {
    const world = taught();
    const [first, second] = flood(world, {}, 2).runs;
    world.use(first, 400, paused(5));
    const third = world.submit();
    expect(explain(world.state, third, world.now)).toMatchObject({
      kind: "no_room",
      overlap: { kind: "attempt_paused", run: first.id },
    });
    world.use(first, 400, paused(9, false));
    expect([second, third].map(stateOf)).toEqual(["running", "running"]);
  });

  test("do not count on the end of a run that may take much longer", () => {
    const world = taught();
    world.use(world.submit({ job: "long" }), 500);
    expect(flood(world).begun()).toHaveLength(3);
  });

  test("do not count on the end of a declared run", () => {
    const world = taught();
    world.submit({ job: "service", memory: "1300M" });
    expect(flood(world).begun()).toHaveLength(0);
  });

  test("let a declared run in if they can all end beside its grant", () => {
    const world = taught();
    flood(world, {}, 3);
    const [first, second] = ["500M", "100M"].map((memory) => world.submit({ job: memory, memory }));
    expect(first.attempts).toMatchObject([{ overlaps: true }]);
    expect(stateOf(second)).toBe("waiting");
  });

  test("count at their whole grant once they have been killed for room", () => {
    const world = taught();
    const { runs } = flood(world, {}, 4);
    world.kill(runs[3], "shortage", 400);
    expect(world.why(runs[3])).toContain("at its usual 831 MB");
  });

  test("can start a child although all of them wait for one", () => {
    const world = taught();
    const parents = flood(world, {}, 4).begun();
    for (const run of parents) world.use(run, 300);
    const children = parents.map(({ id }) =>
      world.add({ job: "child", memory: "500M", parent: { run: id, tied: true } }),
    );
    world.use(parents[0], 300);
    expect(children.map(stateOf)).toEqual(["running", "waiting", "waiting", "waiting"]);
  });

  test("do not starve a large run", () => {
    fc.assert(
      fc.property(fc.integer({ min: 900, max: 2048 }), fc.nat(4), (mib, before) => {
        const world = taught(pausing(), 3);
        const older = flood(world, {}, before).begun();
        const large = world.submit({ job: "large", memory: `${mib}M` });
        // The older runs are due to end, so none of the younger may pass on time alone.
        world.now += 10_000;
        flood(world);
        for (const run of older) world.end(run, { peakMib: 800 });
        expect(stateOf(large)).toBe("running");
      }),
      { seed: 2026, numRuns: 50 },
    );
  });
});

describe("a job's first runs", () => {
  test("start a few at a time, as the earlier ones settle", () => {
    const world = pausing();
    const { runs, begun } = flood(world, {}, 40);
    world.use(runs[0], 20, { isUnsettled: true });
    expect(begun()).toHaveLength(2);
    expect(world.why(runs[2])).toContain("w has 2, using up to 20 MB so far, and 2 still growing");
    for (const expected of [10, 32]) {
      for (const run of begun()) world.use(run, 20);
      expect(begun()).toHaveLength(expected);
    }
  });

  test("leave room for one of them to double, once they have outgrown the default", () => {
    const world = pausing();
    const { runs, begun } = flood(world);
    for (let round = 0; round < 3; round += 1) for (const run of begun()) world.use(run, 400);
    expect(begun()).toHaveLength(4);
    expect(explain(world.state, runs[4], world.now).kind).toBe("first_runs");
    expect(stateOf(world.submit({ job: "other" }))).toBe("running");
  });

  test("are not held back by slow growth that is small beside the room", () => {
    const world = pausing();
    const { runs, begun } = flood(world, {}, 40);
    world.now += 2000;
    world.use(runs[0], 25, { isUnsettled: true });
    expect(begun()).toHaveLength(20);
  });

  test("are not held back by a job that only ever fails at once", () => {
    const world = pausing();
    const { begun } = flood(world, {}, 80);
    for (let round = 0; round < 2; round += 1)
      for (const run of begun()) world.end(run, { exitCode: 1 });
    expect(begun()).toHaveLength(32);
  });
});
