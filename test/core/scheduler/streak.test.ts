import fc from "fast-check";
import { expect, it } from "vitest";
import { unfinishedReport } from "../../../src/core/scheduler/attempt.js";
import { attemptEnded } from "../../../src/core/scheduler/lifecycle.js";
import { stateOf, type Run } from "../../../src/core/scheduler/run.js";
import { linedUpBegan, linedUpReturned } from "../../../src/core/scheduler/streak.js";
import { room, World } from "./world.js";

const SMALL = { cpus: "1", memory: "10M" };

/** Its worker takes streaks, and its job has been seen to take `runtimeMs`. */
class Streaking extends World {
  /** The runs that are lined up behind each running one. */
  readonly behind = new Map<Run, Run[]>();

  constructor(cpus: number, runtimeMs = 1) {
    super(room(cpus, 4096));
    const first = this.submit(SMALL);
    this.now += runtimeMs;
    this.end(first);
    this.state.out.mayLineUp = () => true;
    this.state.out.start = (run, _, linedUp = []) => {
      this.started.push(run.id);
      this.behind.set(
        run,
        linedUp.map((one) => one.run),
      );
    };
  }

  /** The runs of one submission share their settings. */
  map(length: number, options = {}) {
    const runs = Array.from({ length }, () => this.add({ ...SMALL, batch: 1, ...options }));
    for (const run of runs) run.spec = runs[0]!.spec;
    return runs;
  }

  /** Ends a run, and begins the one behind it, as one report of a worker does. */
  advance(run: Run) {
    const [next, ...rest] = this.behind.get(run)!;
    this.behind.delete(run);
    const attempt = run.attempts.at(-1)!;
    const report = unfinishedReport(attempt, { kind: "exited" }, attempt.startedAt + 1);
    attemptEnded(this.state, "w", { ...report, exitCode: 0 });
    if (next !== undefined) {
      linedUpBegan(this.state, next.id, this.now);
      this.started.push(next.id);
      this.behind.set(next, rest);
    }
    this.dispatch();
  }

  recall() {
    for (const runs of this.behind.values()) {
      for (const { id } of runs.splice(0)) linedUpReturned(this.state, id);
    }
  }
}

it("lines up brief runs behind each one that starts, and leaves the end of a batch to be shared", () => {
  const world = new Streaking(2);
  world.map(200);
  world.dispatch();
  expect([...world.behind].map(([run, rest]) => [run.id, rest[0]!.id, rest.length])).toEqual([
    [2, 3, 31],
    [34, 35, 31],
  ]);
  const short = new Streaking(2);
  short.map(3);
  short.dispatch();
  expect([short.started.slice(1), short.state.linedUp.size]).toEqual([[2, 3], 0]);
});

it.each([
  ["the job takes longer", 6, (world) => world.map(200)],
  ["a lone run waits too", 1, (world) => [world.map(200), world.add({ cpus: "2" })]],
  ["another batch waits too", 1, (world) => [world.map(200), world.map(200, { batch: 2 })]],
  ["they are in no batch", 1, (world) => world.map(200, { batch: null })],
  [
    "a failure would stop the batch",
    1,
    (world) => world.map(200, { batch: { id: 1, maxFailures: 1, failures: 0 } }),
  ],
])("lines up nothing when %s", (_, runtimeMs, submit) => {
  const world = new Streaking(1, runtimeMs);
  submit(world);
  world.dispatch();
  expect([world.state.running.size, world.state.linedUp.size]).toEqual([1, 0]);
});

it("runs each run once, within the room and the cap, however streaks are recalled", () => {
  const actions = fc.array(fc.nat(12), { minLength: 1, maxLength: 40 });
  const cases = [
    fc.integer({ min: 1, max: 4 }),
    fc.integer({ min: 1, max: 700 }),
    actions,
  ] as const;
  const property = fc.property(...cases, fc.boolean(), (cpus, length, choices, isCapped) => {
    const world = new Streaking(cpus);
    const runs = world.map(length, isCapped ? { max_running: 1 } : {});
    world.dispatch();
    const most = isCapped ? 1 : cpus;
    let seen = 0;
    for (let turn = 0; world.behind.size > 0; turn += 1) {
      const choice = choices[turn % choices.length]!;
      if (choice === 0) {
        world.recall();
        const waiting = runs.filter((run) => stateOf(run) === "waiting");
        expect(world.state.lanes.readyIn(1)).toEqual({ next: waiting[0], count: waiting.length });
      }
      world.advance([...world.behind.keys()][choice % world.behind.size]!);
      seen = Math.max(seen, world.state.running.size);
    }
    expect(seen).toBeLessThanOrEqual(most);
    const ids = runs.map((run) => run.id);
    const started = world.started.slice(1);
    expect(most === 1 ? started : started.toSorted((a, b) => a - b)).toEqual(ids);
    expect(runs.filter((run) => stateOf(run) !== "succeeded")).toEqual([]);
  });
  fc.assert(property, { seed: 2026, numRuns: 15 });
});
