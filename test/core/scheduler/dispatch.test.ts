import { describe, expect, it } from "vitest";
import { WINDOW } from "../../../src/core/scheduler/lanes.js";
import { stateOf } from "../../../src/core/scheduler/run.js";
import { grant, room, World } from "./world.js";

describe("order", () => {
  it("is priority, then age", () => {
    const world = new World(room(1, 1000));
    const runs = [0, 5, 0, 5, -1].map((priority) => world.add({ priority }));
    world.dispatch();
    while (world.state.running.size > 0) world.end(runs[world.started.at(-1)! - 1]);
    expect(world.started).toEqual([2, 4, 1, 3, 5]);
  });

  it("holds beyond what fits in memory, with an older lane's stored runs first", () => {
    const world = new World(room(1000, 1_000_000));
    for (let index = 0; index < 3 * WINDOW; index += 1) world.add({ memory: "1M" });
    const late = world.add({ job: "late", memory: "1M" });
    expect(world.state.lanes.find(WINDOW + 1)).toBeUndefined();
    world.dispatch();
    expect(world.started).toEqual(Array.from({ length: 1000 }, (_, index) => index + 1));
    expect(stateOf(late)).toBe("waiting");
  });

  it("keeps a retried run's age", () => {
    const world = new World(room(1, 1000));
    const first = world.submit({ retries: 1 });
    world.submit();
    world.end(first, { exitCode: 1 });
    expect(world.started).toEqual([1, 1]);
  });
});

describe("grants", () => {
  it("give a job with no history one CPU and its share of memory", () => {
    const run = new World(room(4, 8000)).submit();
    expect(run.attempts[0]).toMatchObject({
      grant: { cpus: 1, memoryMib: 2000 },
      source: "default",
    });
  });

  it("give a declared range as much as is free", () => {
    const world = new World(room(8, 8192));
    world.submit({ cpus: "3", memory: "5G" });
    expect(grant(world.submit({ cpus: "2..16", memory: "1G..6G" }))).toMatchObject({
      cpus: 5,
      memoryMib: 3072,
    });
  });

  it("give auto..MAX memory its range only under --strict", () => {
    expect(grant(new World(room(8, 8192)).submit({ memory: "auto..4G" })).memoryMib).toBe(1024);
    const strict = new World(room(8, 8192)).submit({ memory: "auto..4G", strict: true });
    expect(grant(strict).memoryMib).toBe(4096);
  });

  it("are sized at dispatch, so a waiting run gains from its siblings", () => {
    const world = new World(room(1, 8192));
    const runs = [1, 2, 3, 4].map(() => world.submit({ sizing: "percentile" }));
    for (const run of runs.slice(0, 3)) world.end(run, { peakMib: 300 });
    expect(runs[3].attempts[0]).toMatchObject({
      grant: { memoryMib: 512 },
      source: "learned",
      learnedRuns: 3,
    });
  });

  it("count an attempt that has grown by its use", () => {
    const world = new World(room(2, 2000));
    world.use(world.submit(), 1500);
    expect(world.why(world.submit())).toMatch(
      /^needs 1000 MB; w has 500 MB free and is held for it/,
    );
  });
});

describe("a reservation", () => {
  it("lets a run that needs every CPU start against a stream of small ones", () => {
    const world = new World(room(4, 4000));
    const small = [1, 2, 3].map(() => world.submit({ job: "small" }));
    const large = world.submit({ job: "large", cpus: "4" });
    const later = world.submit({ job: "small" });
    expect(world.why(later)).toContain(
      "w is held for run 4, which is ahead of it and needs 4 CPUs",
    );
    for (const run of small) world.end(run);
    expect([stateOf(large), stateOf(later)]).toEqual(["running", "waiting"]);
  });

  it("is passed on resources that the blocked run will not need, and no further", () => {
    const world = new World(room(4, 4096));
    world.submit({ memory: "3G" });
    world.submit({ job: "large", memory: "3584M" });
    const passers = [1, 2, 3].map(() => world.submit({ job: "small", memory: "256M" }));
    expect(passers.map((run) => stateOf(run))).toEqual(["running", "running", "waiting"]);
  });

  it("is passed by a run that is expected to end first", () => {
    const world = new World(room(2, 2000));
    world.submit({ timeout_ms: 240_000 });
    const large = world.submit({ job: "large", cpus: "2" });
    const slow = world.submit({ job: "slow", timeout_ms: 300_000 });
    expect(world.why(large)).toBe(
      "needs 2 CPUs; w has 1 CPU free and is held for it; next to end there: run 1, in about 4 min at the latest",
    );
    const quick = world.submit({ job: "quick", timeout_ms: 60_000 });
    expect([stateOf(slow), stateOf(quick)]).toEqual(["waiting", "running"]);
  });

  it("is not made for room that only outside work can free", () => {
    const world = new World(room(4, 4096, { outside: { cpus: 0, memoryMib: 2048 } }));
    const large = world.submit({ memory: "3G" });
    expect(world.why(large)).toContain("work outside snug uses");
    expect(stateOf(world.submit({ job: "small", memory: "1G" }))).toBe("running");
  });
});

describe("waiting", () => {
  it("on a job's cap leaves other jobs free, and names the cap", () => {
    const world = new World(room(8, 8000));
    const downloads = [1, 2, 3].map(() => world.submit({ job: "download", max_running: 2 }));
    expect(world.why(downloads[2])).toBe("its job has 2 running, and --max-running or -j allows 2");
    expect(stateOf(world.submit({ job: "other" }))).toBe("running");
  });

  it("under memory pressure says so", () => {
    const world = new World(
      room(2, 2000, { pause: { kind: "memory_pressure", stalledPercent: 31 } }),
    );
    expect(world.why(world.submit())).toContain("memory pressure (stalled 31% of the time)");
  });

  it("ends for a batch at its limit of failures", () => {
    const world = new World(room(1, 1000));
    const batch = { id: 1, maxFailures: 2, failures: 0 };
    const runs = [1, 2, 3].map(() => world.submit({ batch }));
    world.end(runs[0], { exitCode: 1 });
    world.end(runs[1], { exitCode: 1 });
    expect(runs[2]).toMatchObject({
      stage: { state: "cancelled" },
      message: "its batch stopped after 2 failures",
    });
  });
});

describe("a run inside a run", () => {
  const childOf = (run, rest = {}) => ({
    job: "child",
    parent: { run: run.id, tied: true },
    ...rest,
  });

  it("borrows its parent's CPU and unused memory, past a reservation", () => {
    const world = new World(room(1, 1000));
    const parent = world.submit();
    world.use(parent, 100);
    const stranger = world.submit({ priority: 9 });
    const child = world.submit(childOf(parent));
    expect(grant(child)).toMatchObject({ cpus: 1, memoryMib: 900 });
    expect(stateOf(world.submit(childOf(parent)))).toBe("waiting");
    expect(stateOf(world.submit(childOf(child)))).toBe("running");
    expect(stateOf(stranger)).toBe("waiting");
  });

  it("is not held back by a cap that its own parent fills", () => {
    const world = new World(room(2, 2000));
    const parent = world.submit({ job: "child", max_running: 1 });
    expect(stateOf(world.submit(childOf(parent, { max_running: 1 })))).toBe("running");
  });

  it("fails if its memory cannot fit beside its ancestors", () => {
    const world = new World(room(2, 1024));
    const child = world.submit(childOf(world.submit({ memory: "800M" }), { memory: "500M" }));
    expect(child.stage).toMatchObject({ state: "failed", exitCode: 125 });
    expect(child.message).toContain("they hold 800 MB of 1 GB");
  });

  it("fails rather than wait for other parents that are waiting too", () => {
    const world = new World(room(2, 1000));
    const parents = [1, 2].map(() => world.submit({ memory: "450M" }));
    const first = world.submit(childOf(parents[0], { memory: "300M" }));
    expect(stateOf(first)).toBe("waiting");
    const second = world.submit(childOf(parents[1], { memory: "300M" }));
    expect(second.message).toContain("every run there is waiting for a run of its own");
    world.end(parents[1], { exitCode: 125 });
    expect(stateOf(first)).toBe("running");
  });
});
