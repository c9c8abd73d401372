/** What the scheduler makes of runs that are paused by hand. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { explain } from "../../../src/core/scheduler/explain.js";
import { hasEnded, stateOf } from "../../../src/core/scheduler/run.js";
import { grant, room, World } from "./world.js";

const [CPUS, MEMORY_MIB] = [4, 4096];

const freezing = () => new World(room(CPUS, MEMORY_MIB, { canFreeze: true }));
const isHeld = (run) => run.spec.settings.held === true;
const sum = (runs, resource) => runs.reduce((total, run) => total + grant(run)[resource], 0);

test("a frozen run gives up its CPUs, and takes them back at once", () => {
  const world = freezing();
  const [first, second, third] = [1, 2, 3].map(() => world.submit({ cpus: "4", memory: "1G" }));
  world.pause(first);
  expect([second, third].map(stateOf)).toEqual(["running", "waiting"]);
  world.resume(first);
  world.end(second);
  expect([first, third].map(stateOf)).toEqual(["running", "waiting"]);
});

test("a run that needs a frozen one's memory says so, and holds nobody up", () => {
  const world = freezing();
  const frozen = world.submit({ memory: "3G", timeout_ms: 1000 });
  const [large, small] = [world.submit({ memory: "4G" }), world.submit({ memory: "1G" })];
  expect(stateOf(small)).toBe("waiting");
  world.pause(frozen);
  expect(stateOf(small)).toBe("running");
  expect(world.why(large)).toBe("needs 4 GB; w has 1 GB beside run 1, paused by hand");
});

test("nor is a worker held for the end of a run whose child is frozen", () => {
  const world = freezing();
  const parent = world.submit({ memory: "2G" });
  world.pause(world.submit({ memory: "1G", parent: { run: parent.id, tied: true } }));
  expect(world.why(world.submit({ memory: "2G" }))).toContain("beside run 2, paused by hand");
});

test("a frozen run that is lost stays paused", () => {
  const world = freezing();
  const run = world.submit();
  world.pause(run);
  world.end(run, { ending: { kind: "lost", message: "the machine restarted" } });
  expect(run.stage.kind).toBe("blocked");
  world.resume(run);
  expect(stateOf(run)).toBe("running");
});

test("no paused run starts, loses its memory or is waited for, and all end once resumed", () => {
  const action = fc.record({
    kind: fc.constantFrom("submit", "submit", "toggle", "toggle", "succeed", "fail"),
    options: fc.record({
      job: fc.constantFrom("a", "b"),
      cpus: fc.constantFrom("1", "2", "4"),
      memory: fc.constantFrom("256M", "1G", "3G"),
      timeout_ms: fc.constantFrom(undefined, 1000, 5000),
      retries: fc.nat(1),
    }),
    pick: fc.nat(),
  });
  const step = (world, { kind, options, pick }) => {
    const open = world.runs.filter((run) => !hasEnded(run));
    const run = open[pick % open.length];
    if (kind === "submit" || run === undefined) world.submit(options);
    else if (kind === "toggle") world[isHeld(run) ? "resume" : "pause"](run);
    else if (stateOf(run) === "running") world.end(run, { exitCode: Number(kind === "fail") });
  };
  const inState = (world, state) => world.runs.filter((run) => stateOf(run) === state);

  fc.assert(
    fc.property(fc.array(action, { maxLength: 40, size: "max" }), (actions) => {
      const world = freezing();
      for (const next of actions) {
        world.now += 100;
        step(world, next);
        const begun = world.started.splice(0).map((id) => world.runs[id - 1]);
        const running = inState(world, "running");
        const going = running.filter((run) => !isHeld(run));
        const leftMib = MEMORY_MIB - sum(running.filter(isHeld), "memoryMib");
        expect(begun.filter(isHeld)).toEqual([]);
        expect(sum(going, "memoryMib")).toBeLessThanOrEqual(leftMib);
        if (begun.length > 0) expect(sum(going, "cpus")).toBeLessThanOrEqual(CPUS);
        for (const run of inState(world, "waiting").filter((run) => !isHeld(run))) {
          const { kind, nextToEnd, held } = explain(world.state, run, world.now);
          const fitsBeside = run.spec.settings.rules.memory.min <= leftMib;
          expect(kind === "frozen_use").toBe(!fitsBeside);
          // What could start beside the frozen runs waits only for runs that are going.
          expect(fitsBeside ? going.length > 0 : !held).toBe(true);
          if (nextToEnd) expect(going.map(({ id }) => id)).toContain(nextToEnd.run);
        }
      }
      for (const run of world.runs) if (isHeld(run) && !hasEnded(run)) world.resume(run);
      while (world.state.running.size > 0) world.end(inState(world, "running")[0]);
      expect(world.runs.filter((run) => !hasEnded(run))).toEqual([]);
    }),
    { seed: 2026, numRuns: 150 },
  );
});
