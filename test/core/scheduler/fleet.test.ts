import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { QUEUE_ADVANCE_MS } from "../../../src/core/queues/index.js";
import { describeDeadlines, dueAt, runDue } from "../../../src/core/scheduler/deadlines.js";
import {
  drainWorker,
  resumeWorker,
  tidyFleet,
  workerAway,
} from "../../../src/core/scheduler/fleet.js";
import { stateOf } from "../../../src/core/scheduler/run.js";
import { grant, room, World } from "./world.js";

const workerOf = (run) => run.attempts.at(-1)?.worker;

function gpuRoom(cpus: number, all: string[], busy: string[] = []) {
  return {
    ...room(cpus, 8000),
    capacity: { cpus, memoryMib: 8000, gpus: all.length },
    outside: { cpus: 0, memoryMib: 0, gpus: busy.length },
    gpuDevices: { all, busy },
  };
}

describe("a queue", () => {
  it("is written once under steady load, and goes an hour after it, unless a run waits", () => {
    const world = new World(room(1, 1000));
    for (; world.now < QUEUE_ADVANCE_MS; world.now += 60_000) world.end(world.submit());
    world.submit({ on: ["os=amiga"] });
    expect(world.queueWrites).toHaveLength(2);
    tidyFleet(world.state, 10 * QUEUE_ADVANCE_MS);
    expect([...world.state.queues.all()].map((queue) => queue.labels[0][0])).toEqual(["os"]);
    expect(world.state.queues.queuesOf(world.state.workers.get("w")!).size).toBe(0);
  });

  it("that names a worker of another pool says what that worker lacks", () => {
    const world = new World(room(1, 1000));
    world.join("b", room(1, 1000), ["pool=x"]);
    expect(world.why(world.submit({ on: ["id=b"] }))).toContain("nearest, b, lacks pool=default");
  });

  it("with no worker names the labels that rule them out, and the nearest", () => {
    const world = new World();
    world.join("a", room(1, 1000), ["os=linux"]);
    world.join("b", room(1, 1000), ["os=mac"]);
    const run = world.submit({ on: ["os=linux", "gpu=t4"] });
    expect(world.why(run)).toBe(
      "of 2 workers, none has its labels: gpu=t4 rules out 2, os=linux rules out 1; the nearest, a, lacks gpu=t4",
    );
    world.join("b", room(1, 1000), ["os=linux", "gpu=t4"]);
    expect(workerOf(run)).toBe("b");
  });
});

describe("across workers", () => {
  it("fragments never add up, and only one worker is held", () => {
    const world = new World();
    for (const name of ["a", "b"]) world.join(name, room(8, 8000));
    const halves = ["a", "b"].map((name) => world.submit({ cpus: "4", on: [`id=${name}`] }));
    const whole = world.submit({ cpus: "8" });
    expect(world.why(whole)).toMatch(/^needs 8 CPUs; a has 4 CPUs free and is held for it/);
    expect(world.why(world.submit({ cpus: "9" }))).toContain("has 8 CPUs in all");
    expect(workerOf(world.submit({ job: "small" }))).toBe("b");
    world.end(halves[0]);
    expect(workerOf(whole)).toBe("a");
  });

  it("urgent runs that wait for GPUs leave the CPUs to others", () => {
    const world = new World(gpuRoom(4, ["0", "1", "2"], ["1"]));
    const gpuRuns = [1, 2, 3].map(() => world.submit({ gpus: 1, priority: 9 }));
    expect(gpuRuns.map((run) => run.attempts[0]?.gpuDevices)).toEqual([["0"], ["2"], undefined]);
    expect(world.why(gpuRuns[2])).toContain("needs 1 GPU; w has 0 GPUs free");
    expect([1, 2].map(() => stateOf(world.submit({ job: "cpu" })))).toEqual(["running", "running"]);
  });

  it("an out-of-memory retry moves to a larger worker", () => {
    const world = new World(room(1, 1000));
    const run = world.submit();
    world.join("large", room(1, 8000));
    world.kill(run, "shortage_alone", 1010);
    expect(workerOf(run)).toBe("large");
    expect(grant(run).memoryMib).toBeGreaterThanOrEqual(1500);
  });

  it("a cap that frees on one worker lets a run start on another", () => {
    const world = new World(room(1, 1000));
    world.join("other", room(1, 1000));
    const [first, second] = ["w", "other"].map((id) =>
      world.submit({ max_running: 1, on: [`id=${id}`] }),
    );
    expect(stateOf(second)).toBe("waiting");
    world.end(first);
    expect(workerOf(second)).toBe("other");
  });

  it("lost attempts go elsewhere, and a drained worker takes none until it resumes", () => {
    const world = new World(room(1, 1000));
    const run = world.submit();
    const spare = world.join("spare", room(1, 1000));
    drainWorker(world.state, spare);
    workerAway(world.state, world.state.workers.get("w")!, 0);
    world.end(run, { ending: { kind: "lost", message: "its lease lapsed" } });
    expect(stateOf(run)).toBe("waiting");
    resumeWorker(world.state, spare);
    world.dispatch();
    expect(workerOf(run)).toBe("spare");
  });

  it("a worker that keeps failing to launch is quarantined, and costs no run", () => {
    const world = new World(room(1, 1000));
    const run = world.submit({ rerun: false });
    while (stateOf(run) === "running")
      world.end(run, { ending: { kind: "worker_fault", message: "no forks" } });
    expect(world.why(run)).toContain("w is quarantined (3 launches failed in a row: no forks)");
  });
});

it("a run falls back in order, then expires", () => {
  const world = new World();
  const fallback = ["gpu=l4", "gpu=t4"].map((label) => ({ after_ms: 1000, on: [label] }));
  const [lucky, unlucky] = [1, 2].map(() =>
    world.submit({ on: ["gpu=h100"], fallback, expire_ms: 5000 }),
  );
  world.join("old", room(1, 1000), ["gpu=t4"]);
  const statesAt = (now: number) => {
    for (const run of world.runs) runDue(world.state, run, now);
    world.dispatch();
    return [stateOf(lucky), stateOf(unlucky)];
  };
  expect(describeDeadlines(unlucky, 0)).toEqual([
    "it falls back to gpu=l4 in 1s",
    "it expires in 5s",
  ]);
  expect(statesAt(1999)).toEqual(["waiting", "waiting"]);
  expect(statesAt(2000)).toEqual(["running", "waiting"]);
  expect(statesAt(5000)).toEqual(["running", "failed"]);
  expect(unlucky.message).toBe("expired: it did not start within 5s");
});

describe("a fallback that no worker has", () => {
  const options = { on: ["gpu=h100"], fallback: [{ after_ms: 1000, on: ["gpu=t4"] }] };
  const passTo = (world: World, run, now: number) => {
    runDue(world.state, run, now);
    world.dispatch();
  };

  it("leaves a run with its busy first choice", () => {
    const world = new World();
    world.join("new", room(1, 1000), ["gpu=h100"]);
    const [first, second] = [world.submit(options), world.submit(options)];
    passTo(world, second, 1000);
    expect(describeDeadlines(second, 1000)[0]).toContain("gpu=t4 once a worker could take it");
    world.end(first);
    expect(workerOf(second)).toBe("new");
  });

  it.each(["gpu=h100", "gpu=t4"])("is looked at again, so a later %s takes the run", (label) => {
    const world = new World();
    const run = world.submit(options);
    passTo(world, run, 1000);
    expect(dueAt(run)).toBe(2000);
    passTo(world, run, 3_600_000);
    expect(dueAt(run)).toBe(3_660_000);
    world.join("late", room(1, 1000), [label]);
    passTo(world, run, 3_660_000);
    expect(workerOf(run)).toBe("late");
  });

  it("is taken once a worker has it, and then needs no more looks", () => {
    const world = new World();
    world.join("new", room(1, 1000), ["gpu=h100"]);
    world.submit(options);
    const run = world.submit(options);
    passTo(world, run, 1000);
    world.join("old", room(1, 1000), ["gpu=t4"]);
    world.submit({ on: ["gpu=t4"] });
    passTo(world, run, 2000);
    expect([stateOf(run), run.choice, dueAt(run)]).toEqual(["waiting", 1, null]);
  });
});

it("dispatch agrees with a brute-force matcher", () => {
  const key = fc.constantFrom("os", "gpu", "__proto__");
  const has = fc.array(
    fc.tuple(fc.oneof(key, fc.constant("pool")), fc.constantFrom("a", "b", "c")),
  );
  const term = fc.tuple(key, fc.subarray(["a", "b", "c"], { minLength: 1, maxLength: 2 }));
  const name = fc.constantFrom("w1", "w2", "w3", "w4");
  const action = fc.oneof(
    fc.record({ join: name, has }),
    fc.record({
      terms: fc.array(term, { maxLength: 3 }),
      pool: fc.constantFrom("default", "default", "a"),
      id: fc.option(name, { freq: 2 }),
      priority: fc.integer({ min: 0, max: 2 }),
    }),
    fc.record({ end: fc.nat() }),
  );

  fc.assert(
    fc.property(fc.array(action, { maxLength: 50, size: "max" }), (actions) => {
      const world = new World();
      const workers = new Map();
      const needs = new Map();
      const matches = (worker, run) =>
        needs
          .get(run)
          .every(([k, values]) =>
            workers.get(worker).some(([hk, hv]) => hk === k && values.includes(hv)),
          );
      const inState = (state) => world.runs.filter((run) => stateOf(run) === state);

      for (const next of actions) {
        const before = world.started.length;
        if ("join" in next) {
          const pool = next.has.some(([k]) => k === "pool") ? [] : [["pool", "default"]];
          workers.set(next.join, [...next.has, ...pool, ["id", next.join]]);
          world.join(
            next.join,
            room(1, 1000),
            next.has.map((pair) => pair.join("=")),
          );
        } else if ("terms" in next) {
          const terms = [
            ...next.terms,
            ["pool", [next.pool]],
            ...(next.id ? [["id", [next.id]]] : []),
          ];
          const on = terms.map(([k, values]) => `${k}=${values.join("|")}`);
          needs.set(world.submit({ on, priority: next.priority }), terms);
        } else if (inState("running").length > 0) {
          world.end(inState("running")[next.end % inState("running").length]);
        }

        for (const run of world.started.slice(before).map((id) => world.runs[id - 1])) {
          expect(matches(workerOf(run), run)).toBe(true);
          const priority = (one) => one.spec.settings.priority;
          const ahead = inState("waiting").filter(
            (other) => (priority(run) - priority(other) || other.id - run.id) < 0,
          );
          expect(ahead.filter((other) => matches(workerOf(run), other))).toEqual([]);
        }
        const idle = [...workers.keys()].filter(
          (one) => !inState("running").map(workerOf).includes(one),
        );
        expect(inState("waiting").filter((run) => idle.some((one) => matches(one, run)))).toEqual(
          [],
        );
      }
    }),
    { seed: 4, numRuns: 300 },
  );
});
