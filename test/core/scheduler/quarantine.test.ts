import { describe, expect, it } from "vitest";
import { restoreWorker, workerJoined } from "../../../src/core/scheduler/fleet.js";
import { awaitsTrials, openTrials } from "../../../src/core/scheduler/quarantine.js";
import { stateOf, type Run } from "../../../src/core/scheduler/run.js";
import { workerRow } from "../../../src/store/rows.js";
import { room, World } from "./world.js";

const FAULT = { ending: { kind: "worker_fault", message: "no claims" } } as const;

function quarantined() {
  const world = new World(room(4, 10_000));
  const first = world.submit({ rerun: false });
  while (stateOf(first) === "running") world.end(first, FAULT);
  return { world, first, worker: world.state.workers.get("w")! };
}

/** Ticks as the server does until an attempt begins, and returns its run. */
function nextTrial(world: World): Run {
  const before = world.started.length;
  while (world.started.length === before) {
    expect(awaitsTrials(world.state)).toBe(true);
    world.now += 1000;
    openTrials(world.state, world.now);
    world.dispatch();
  }
  expect(world.started).toHaveLength(before + 1);
  return world.runs[world.started.at(-1)! - 1]!;
}

describe("a quarantined worker", () => {
  it("tries one run after a pause, and takes the rest once that is seen to run", () => {
    const { world, first, worker } = quarantined();
    const second = world.submit();
    expect(world.why(second)).toContain("it tries again in 5s, or at once after `snug workers");
    expect(nextTrial(world)).toBe(first);
    expect(world.why(second)).toContain("it is trying a run now");
    world.use(first, 1);
    expect([worker.quarantine, stateOf(second)]).toEqual([null, "running"]);
    expect(awaitsTrials(world.state)).toBe(false);
  });

  it("pauses longer after each failed trial, and spends no run's budget on them", () => {
    const { world, first } = quarantined();
    const { spent } = first;
    const pausesS = Array.from({ length: 40 }, () => {
      const since = world.now;
      world.end(nextTrial(world), FAULT);
      return (world.now - since) / 1000;
    });
    expect(pausesS.slice(0, 8)).toEqual([6, 11, 21, 41, 81, 161, 301, 301]);
    expect(first).toMatchObject({ stage: { kind: "ready" }, spent });
    world.end(nextTrial(world));
    expect(stateOf(first)).toBe("succeeded");
  });

  it("is not kept so by the one job that it cannot launch", () => {
    const { world, worker } = quarantined();
    const other = world.submit({ job: "other" });
    expect(nextTrial(world)).toBe(other);
    world.end(other);
    expect(worker.quarantine).toBeNull();
  });

  it("takes another trial after one that shows nothing", () => {
    const { world, first, worker } = quarantined();
    const second = world.submit();
    world.end(nextTrial(world), { ending: { kind: "not_started", message: "no such folder" } });
    expect([stateOf(first), stateOf(second)]).toEqual(["failed", "running"]);
    expect(worker.quarantine).not.toBeNull();
  });

  it("does not wait longer for a clock that is set back", () => {
    const { world } = quarantined();
    world.now = -3_600_000;
    nextTrial(world);
    expect(world.now).toBe(-3_600_000 + 7000);
  });

  it("gets its trial from a server that has only the stored record", () => {
    const record = JSON.parse(workerRow(quarantined().worker).record_json);
    const world = new World();
    const worker = restoreWorker(world.state, record);
    workerJoined(world.state, record);
    const runs = [world.submit(), world.submit()];
    expect(runs.map((run) => stateOf(run))).toEqual(["running", "waiting"]);
    world.end(runs[0]!);
    expect([worker.quarantine, stateOf(runs[1]!)]).toEqual([null, "running"]);
  });
});

describe("a worker with few descriptors", () => {
  const cramped = () =>
    new World(room(8, 10_000, { places: { most: 2, by: "nofile", limit: 64 } }));

  it("holds as many runs as they allow, and says so", () => {
    const world = cramped();
    const [first, , third] = [1, 2, 3].map(() => world.submit());
    expect(world.why(third!)).toBe(
      "w has 2 running, and its limit of 64 open files leaves room for 2; " +
        "restart snug there under a higher `ulimit -Hn`",
    );
    world.end(first!);
    expect(stateOf(third!)).toBe("running");
  });

  it("lets in one child at a time when parents have every place", () => {
    const world = cramped();
    const parents = [1, 2].map(() => world.submit());
    const children = parents.map(({ id }) => world.submit({ parent: { run: id, tied: true } }));
    expect(children.map((run) => stateOf(run))).toEqual(["running", "waiting"]);
    world.end(children[0]!);
    expect(stateOf(children[1]!)).toBe("running");
  });
});
