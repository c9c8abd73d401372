import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { aheadOf, rivalsOf } from "../../../src/core/scheduler/ahead.js";
import { explain } from "../../../src/core/scheduler/explain.js";
import { sizeOf, WINDOW } from "../../../src/core/scheduler/lanes.js";
import { cancelRun, updateRun } from "../../../src/core/scheduler/steering.js";
import { batchLeftMs, startsInMs } from "../../../src/core/scheduler/outlook.js";
import { stateOf } from "../../../src/core/scheduler/run.js";
import { room, World } from "./world.js";

const SMALL = { cpus: "1", memory: "10M" };

/** A job's name is its runs' duration in milliseconds, and whatever follows. */
class Timed extends World {
  private batches = 0;

  constructor(cpus: number) {
    super(room(cpus, 4096));
  }

  map(length: number, job: string, options = {}) {
    const batch = (this.batches += 1);
    const runs = Array.from({ length }, () => this.add({ ...SMALL, job, batch, ...options }));
    this.dispatch();
    return runs;
  }

  single(job: string, options = {}) {
    return this.submit({ ...SMALL, job, ...options });
  }

  endNext() {
    const endOf = ({ run, attempt }) => attempt.startedAt + parseInt(run.job.name);
    const [next] = [...this.state.running.values()].sort((a, b) => endOf(a) - endOf(b));
    this.now = Math.max(this.now, endOf(next));
    this.end(next!.run);
  }

  /** Returns how long that took. */
  runUntilStarted(run) {
    const since = this.now;
    while (stateOf(run) === "waiting") this.endNext();
    return run.attempts[0].startedAt - since;
  }

  learn(...jobs: string[]) {
    for (const job of jobs) this.map(3, job);
    while (this.state.running.size > 0) this.endNext();
  }

  /** The estimate of a batch's end, and then the truth. */
  timeLeft(runs) {
    const since = this.now;
    const estimate = batchLeftMs(this.state, runs[0].batch.id, this.now);
    while (estimate !== null && runs.some((run) => stateOf(run) !== "succeeded")) this.endNext();
    return [estimate, this.now - since];
  }

  outlook(run) {
    const ahead = aheadOf(this.state, run, rivalsOf(this.state, run));
    const reason = explain(this.state, run, this.now);
    return { ahead: ahead.count, inMs: startsInMs(this.state, run, reason, ahead, this.now) };
  }
}

describe("turns", () => {
  it.each([1, 2, 8])("start a lone run or a new batch at the next end, on %i CPUs", (cpus) => {
    const world = new Timed(cpus);
    world.map(100, "1000");
    expect(world.runUntilStarted(world.single("1000"))).toBe(1000);
    expect(world.runUntilStarted(world.map(5, "10")[0])).toBeLessThanOrEqual(cpus > 2 ? 0 : 2000);
  });

  it("keep a batch of short runs going beside long ones, whichever came first", () => {
    for (const addLong of [
      (world) => world.map(50, "60000"),
      (world) => Array.from({ length: 50 }, () => world.single("60000")),
    ]) {
      const world = new Timed(4);
      const short = world.map(200, "100");
      addLong(world);
      expect(world.runUntilStarted(short.at(-1))).toBeLessThan(10_000);
      const later = world.map(200, "100");
      expect(world.runUntilStarted(later.at(-1))).toBeLessThan(20_000);
    }
  });

  it("let a lone run by, though other single runs last for ever or wait on their cap", () => {
    const world = new Timed(4);
    for (let left = 5; left > 0; left--) world.single("9999999", { max_running: 3 });
    world.map(100, "1000");
    expect(world.runUntilStarted(world.single("10"))).toBe(1000);
  });

  it("hold the worker for a large lone run", () => {
    const world = new Timed(4);
    world.map(100, "1000");
    const large = world.single("10", { cpus: "4" });
    expect(world.why(large)).toContain("is held for it");
    expect(world.runUntilStarted(large)).toBe(1000);
  });

  it("leave a held worker to its lone run, whatever other single runs do meanwhile", () => {
    const world = new Timed(4);
    world.learn("1000", "10");
    world.single("1000");
    const large = world.single("50", { cpus: "4" });
    world.map(100, "5000");
    expect(stateOf(world.single("10"))).toBe("running");
    expect(world.runUntilStarted(large)).toBe(1000);
  });

  it("yield to priority", () => {
    const world = new Timed(2);
    world.map(10, "1000", { priority: 1 });
    expect(world.runUntilStarted(world.single("10"))).toBe(5000);
  });

  const jobs = (most) => ({ at_once: most, max_running: most });

  it("let a batch by whose -j is lower than that of an earlier one of its job", () => {
    const world = new Timed(8);
    world.learn("1000");
    world.map(40, "1000", jobs(2));
    const [first, second] = world.map(2, "1000", jobs(1));
    expect(world.why(first)).toBe("its job has 2 running, and --max-running or -j allows 2");
    expect([world.outlook(first).inMs, world.runUntilStarted(first)]).toEqual([1000, 1000]);
    expect(world.why(second)).toBe("its batch has 1 running, and --max-running or -j allows 1");
    expect([world.outlook(second).inMs, world.runUntilStarted(second)]).toEqual([1000, 1000]);
  });

  it("leave --max-running a limit on the whole job", () => {
    const world = new Timed(8);
    world.map(6, "1000", jobs(2));
    expect(world.runUntilStarted(world.single("1000", { max_running: 1 }))).toBe(3000);
  });

  it("keep each batch within its -j, and their job within the largest", () => {
    const batch = fc.record({ most: fc.integer({ min: 1, max: 5 }), endsBefore: fc.nat(5) });
    const check = (batches) => {
      const world = new Timed(32);
      const largest = Math.max(...batches.map(({ most }) => most));
      const endNext = () => {
        const running = [...world.state.running.values()].map(({ run }) => run);
        expect(running.length).toBeLessThanOrEqual(largest);
        for (const { batch, spec } of running) {
          const own = running.filter((run) => run.batch === batch);
          expect(own.length).toBeLessThanOrEqual(spec.settings.atOnce);
        }
        world.endNext();
      };
      for (const [earlier, { most, endsBefore }] of batches.entries()) {
        for (let left = endsBefore; left > 0 && world.state.running.size > 0; left--) endNext();
        const startedBefore = world.started.length;
        const [first] = world.map(12, "1000", jobs(most));
        while (stateOf(first) === "waiting") endNext();
        expect(world.started.indexOf(first.id) - startedBefore).toBeLessThanOrEqual(earlier);
      }
      while (world.state.running.size > 0) endNext();
      expect(world.started.length).toBe(world.runs.length);
    };
    fc.assert(fc.property(fc.array(batch, { minLength: 1, maxLength: 4 }), check), { seed: 2026 });
  });

  const party = fc.record({
    isBatch: fc.boolean(),
    length: fc.integer({ min: 1, max: 12 }),
    job: fc.constantFrom("10", "300", "1000", "1000 other", "7000"),
    endsBefore: fc.nat(5),
  });

  it("keep each party's order, and leave no waiting batch without a place for long", () => {
    const check = (cpus, parties) => {
      const world = new Timed(cpus);
      for (const { isBatch, length, job, endsBefore } of parties) {
        for (let left = endsBefore; left > 0 && world.state.running.size > 0; left--)
          world.endNext();
        const startedBefore = world.started.length;
        if (!isBatch) for (let left = length; left > 0; left--) world.single(job);
        const [first] = isBatch ? world.map(length, job) : [];
        if (first === undefined) continue;
        world.runUntilStarted(first);
        const others = new Set(world.runs.map((run) => run.batch)).size - 1;
        expect(world.started.indexOf(first.id) - startedBefore).toBeLessThanOrEqual(others);
      }
      while (world.state.running.size > 0) world.endNext();
      for (const batch of new Set(world.runs.map((run) => run.batch))) {
        const ids = world.runs.filter((run) => run.batch === batch).map((run) => run.id);
        expect(world.started.filter((id) => ids.includes(id))).toEqual(ids);
      }
    };
    const parties = fc.array(party, { maxLength: 8 });
    fc.assert(fc.property(fc.integer({ min: 1, max: 6 }), parties, check), { seed: 2026 });
  });
});

describe("the outlook", () => {
  it("counts the runs of any job that are ahead", () => {
    const world = new Timed(2);
    world.learn("1000", "3000");
    world.map(12, "3000", { priority: 1 });
    world.single("1000", { priority: -1 });
    const [, second] = [world.single("3000"), world.single("1000")];
    const { ahead, inMs } = world.outlook(second);
    expect([ahead, inMs]).toEqual([11, world.runUntilStarted(second)]);
  });

  it("waits for all the room that a large run needs, and for its own job under a cap", () => {
    const world = new Timed(4);
    world.learn("1000", "3000", "500");
    const capped = world.map(4, "500", { max_running: 1 });
    expect(world.outlook(capped[3])).toEqual({ ahead: 2, inMs: 1500 });
    for (const job of ["1000", "3000"]) world.single(job);
    expect(world.outlook(world.single("1000", { cpus: "4" }))).toEqual({ ahead: 0, inMs: 3000 });
  });

  it("does not take a new job's timeout for its runtime", () => {
    const world = new Timed(2);
    const runs = world.map(4, "3000", { timeout_ms: 4 * 3_600_000 });
    expect(world.outlook(runs[2]).inMs).toBeNull();
    expect(world.why(runs[2])).toContain("run 1, in about 4 h at the latest");
    expect(world.timeLeft(runs)[0]).toBeNull();
  });

  it("does not count on the room of a long run, nor on the end of a frozen one", () => {
    const world = new Timed(3);
    world.learn("1000", "3600000");
    world.single("3600000");
    const runs = world.map(10, "1000");
    expect(world.outlook(runs[9]).inMs).toBe(4000);
    world.pause(runs[0]);
    expect(world.outlook(world.map(1, "1000", { max_running: 1 })[0]).inMs).toBeNull();
    expect(world.timeLeft(runs)[0]).toBeNull();
  });

  it.each([
    ["alone", 100, {}, () => {}],
    ["that does not fit in memory", 2 * WINDOW, {}, () => {}],
    ["under a cap", 9, { max_running: 2 }, () => {}],
    ["beside one that is about to end", 100, {}, (world) => world.map(6, "1000 other")],
    ["beside one that outlasts it", 100, {}, (world) => world.map(400, "1000 other")],
  ])("gives the time left of a batch %s", (_, length, options, addOthers) => {
    const world = new Timed(4);
    world.learn("1000", "1000 other");
    const runs = world.map(length, "1000", options);
    addOthers(world);
    for (let left = 4; left > 0; left--) world.endNext();
    const [estimate, truth] = world.timeLeft(runs);
    expect(Math.abs(estimate! - truth!)).toBeLessThanOrEqual(1000);
  });

  it("does not expect an attempt that is long overdue to end at once", () => {
    const world = new Timed(1);
    world.learn("1000");
    const [, next] = world.map(2, "1000");
    world.now += 61_000;
    expect(world.outlook(next).inMs).toBe(60_000);
  });

  it("gives no time while a runtime is unknown", () => {
    const world = new Timed(2);
    expect(world.outlook(world.map(5, "1000")[4])).toEqual({ ahead: 2, inMs: null });
  });

  it("is near the truth among batches that take turns", () => {
    const batch = fc.record({
      length: fc.integer({ min: 20, max: 80 }),
      job: fc.constantFrom("500", "1000", "2000"),
    });
    const check = (cpus, batches, pick) => {
      const world = new Timed(cpus);
      world.learn("500", "1000", "2000");
      const runs = batches.flatMap(({ length, job }) => world.map(length, job));
      const waiting = runs.filter((run) => stateOf(run) === "waiting");
      const run = waiting[pick % waiting.length];
      const { inMs } = world.outlook(run);
      const tookMs = world.runUntilStarted(run);
      expect(Math.abs(inMs! - tookMs)).toBeLessThanOrEqual(2000 + tookMs * 0.35);
    };
    const batches = fc.array(batch, { minLength: 1, maxLength: 4 });
    fc.assert(fc.property(fc.integer({ min: 1, max: 12 }), batches, fc.nat(), check), {
      seed: 2026,
    });
  });
});

it("moves an updated run to its new place, and counts lanes that do not fit in memory", () => {
  const world = new Timed(1);
  const runs = world.map(WINDOW + 100, "10");
  const [last, cancelled] = runs.toReversed();
  const settings = { ...last!.spec.settings, priority: 5 };
  updateRun(world.state, last!, { ...last!.spec, settings });
  cancelRun(world.state, cancelled!, { message: null, graceMs: 0 }, world.now);
  expect(world.runUntilStarted(last)).toBe(10);
  const lane = world.state.lanes.laneOf(runs[1]!)!;
  expect(sizeOf(lane)).toBe(WINDOW + 97);
  world.runUntilStarted(runs[400]);
  expect(sizeOf(lane)).toBe(WINDOW + 97 - 400);
});
