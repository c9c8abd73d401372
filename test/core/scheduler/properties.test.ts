import fc from "fast-check";
import { expect, it } from "vitest";
import { RESTARTING } from "../../../src/core/scheduler/conclude.js";
import { explain } from "../../../src/core/scheduler/explain.js";
import { cancelRun } from "../../../src/core/scheduler/steering.js";
import { hasEnded, stateOf } from "../../../src/core/scheduler/run.js";
import { grant, room, World } from "./world.js";

const SEEDED = { seed: 2026, numRuns: 300 };
const CPUS = 4;
const MEMORY_MIB = 4096;

const options = fc.record(
  {
    job: fc.constantFrom("a", "b", "c"),
    cpus: fc.constantFrom("auto", "1", "2", "4", "1..4", "auto..3", "0.1", "0.3..1.5"),
    at_once: fc.constantFrom(2, 7, 20),
    memory: fc.constantFrom("auto", "256M", "1G", "4G", "512M..3G", "auto..2G"),
    sizing: fc.constantFrom("adaptive", "percentile"),
    priority: fc.integer({ min: -1, max: 1 }),
    timeout_ms: fc.integer({ min: 1, max: 5000 }),
    max_running: fc.integer({ min: 1, max: 3 }),
    retries: fc.integer({ min: 0, max: 2 }),
    strict: fc.boolean(),
    batch: fc.constantFrom(1, 2),
  },
  { requiredKeys: ["job"] },
);

const action = fc.record({
  kind: fc.constantFrom("submit", "submit", "submit", "succeed", "fail", "kill", "cancel"),
  options,
  pick: fc.nat(),
  amount: fc.integer({ min: 1, max: 5000 }),
});

function act(world, { kind, options, pick, amount }) {
  world.now += amount;
  if (kind === "submit") return world.submit(options);
  const open = world.runs.filter((run) => !hasEnded(run));
  const run = open[pick % open.length];
  if (run === undefined) return undefined;
  if (kind === "cancel") cancelRun(world.state, run, { message: null, graceMs: 0 }, world.now);
  if (stateOf(run) !== "running") return world.dispatch();
  if (kind === "kill") return world.kill(run, "limit", amount);
  return world.end(run, { exitCode: kind === "succeed" ? 0 : 1, peakMib: amount });
}

function checkPromises(world) {
  const running = world.runs.filter((run) => stateOf(run) === "running");
  const total = (resource) => running.reduce((sum, run) => sum + grant(run)[resource], 0);
  expect(Number(total("cpus").toFixed(6))).toBeLessThanOrEqual(CPUS);
  expect(total("memoryMib")).toBeLessThanOrEqual(MEMORY_MIB);
  expect(running.map((run) => run.id)).toEqual(
    [...world.state.running.keys()].sort((a, b) => a - b),
  );
  for (const run of world.runs) {
    const unfinished = run.attempts.filter((attempt) => attempt.result === null);
    expect(unfinished).toHaveLength(stateOf(run) === "running" ? 1 : 0);
    if (stateOf(run) !== "waiting") continue;
    // The explanation agrees with the decision: a head that could start has started.
    if (world.state.lanes.laneOf(run).window[0] !== run) continue;
    expect(explain(world.state, run, world.now).kind).not.toBe("turn");
    expect(world.why(run)).toMatch(/\d/);
  }
}

it("keeps its promises after every event, and ends every run", () => {
  fc.assert(
    fc.property(fc.array(action, { maxLength: 40, size: "max" }), (actions) => {
      const world = new World(room(CPUS, MEMORY_MIB));
      for (const next of actions) {
        act(world, next);
        checkPromises(world);
      }
      while (world.state.running.size > 0) world.end([...world.state.running.values()][0].run);
      expect(world.runs.filter((run) => !hasEnded(run))).toEqual([]);
    }),
    SEEDED,
  );
});

it("starts a blocked run once those older than it have ended, whatever arrives after it", () => {
  const alike = { priority: 0, max_running: undefined, batch: null };
  const equal = options.map((given) => ({ ...given, ...alike }));
  fc.assert(
    fc.property(
      fc.array(equal),
      equal,
      fc.array(equal, { minLength: 5 }),
      (older, own, younger) => {
        const world = new World(room(CPUS, MEMORY_MIB));
        // With no estimate of the older runs' ends, none may pass on time alone.
        for (const given of older) world.submit({ ...given, job: "old", timeout_ms: undefined });
        const run = world.submit({ ...own, job: "own" });
        for (const given of younger) world.submit({ ...given, timeout_ms: undefined });
        for (;;) {
          const old = world.runs.find((other) => other.id < run.id && stateOf(other) === "running");
          if (old === undefined) break;
          world.end(old);
        }
        const first = world.runs.find((other) => stateOf(other) === "waiting");
        // Only the first blocked run is promised a worker, so younger runs may have passed later ones.
        if (older.length <= 1) expect(stateOf(run)).toBe("running");
        else if (first) expect(world.why(first)).toContain("is held for it");
      },
    ),
    SEEDED,
  );
});

it("starts a run again after each restart, however its attempt ends, and spends no budget", () => {
  const ending = fc.constantFrom({ exitCode: 0 }, { exitCode: 1 }, { ending: { kind: "stopped" } });
  fc.assert(
    fc.property(fc.boolean(), fc.array(ending), (rerun, endings) => {
      const world = new World(room(CPUS, MEMORY_MIB));
      const run = world.submit({ rerun });
      const { spent } = run;
      for (const end of endings) {
        cancelRun(world.state, run, { message: RESTARTING, graceMs: 0 }, world.now);
        world.end(run, end);
        expect([stateOf(run), run.spent, run.message]).toEqual(["running", spent, null]);
      }
      world.end(run);
      expect([stateOf(run), run.attempts.length]).toEqual(["succeeded", endings.length + 1]);
    }),
    SEEDED,
  );
});
