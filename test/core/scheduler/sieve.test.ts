import fc from "fast-check";
import { beforeEach, expect, it, vi } from "vitest";
import { roomChanged } from "../../../src/core/scheduler/fleet.js";
import { room, World } from "./world.js";

const spy = vi.hoisted(() => ({ fits: 0, sieves: true }));

vi.mock("../../../src/core/scheduler/fit.js", async (original) => {
  const real = await original<typeof import("../../../src/core/scheduler/fit.js")>();
  return { ...real, fit: (run, offer) => ((spy.fits += 1), real.fit(run, offer)) };
});

vi.mock("../../../src/core/scheduler/sieve.js", async (original) => {
  const real = await original<typeof import("../../../src/core/scheduler/sieve.js")>();
  return { ...real, sieveFor: (offer) => (spy.sieves ? real.sieveFor(offer) : () => false) };
});

beforeEach(() => void (spy.sieves = true));

const options = fc.record(
  {
    job: fc.oneof(fc.nat(40), fc.nat(2)).map(String),
    cpus: fc.constantFrom("auto", "1", "2", "1..4", "auto..3", "0.1", "0.3..1.5"),
    at_once: fc.constantFrom(2, 20),
    memory: fc.constantFrom("auto", "auto", "100M", "1G", "3G", "512M..3G", "auto..300M"),
    memory_guess: fc.record({ mib: fc.integer({ min: 1, max: 4000 }), floor: fc.boolean() }),
    priority: fc.integer({ min: -1, max: 1 }),
    timeout_ms: fc.integer({ min: 1, max: 5000 }),
    strict: fc.boolean(),
    batch: fc.nat(60).map((id) => (id < 20 ? id + 1 : null)),
  },
  { requiredKeys: ["job"] },
);

const event = fc.record({
  kind: fc.constantFrom("succeed", "succeed", "succeed", "kill", "crowd", "child"),
  pick: fc.nat(),
  amount: fc.integer({ min: 1, max: 3000 }),
});

function play(submissions, events, workers: number, canPause: boolean) {
  const world = new World(room(6, 4096, { canPause }));
  if (workers > 1) world.join("small", room(3, 2048));
  for (const given of submissions) world.add(given);
  world.dispatch();
  for (const { kind, pick, amount } of events) {
    world.now += amount;
    const running = [...world.state.running.values()];
    const { run, worker } = running[pick % running.length] ?? {};
    if (run === undefined) break;
    const usage = {
      peakMemoryBytes: amount * 2 ** 20,
      peakCpus: pick % 4,
      cpuMs: amount * (pick % 4),
    };
    world.use(run, Math.ceil(amount / 4));
    if (kind === "succeed")
      world.end(run, { usage: { ...usage, measuredBy: "watchdog", doubt: null } });
    if (kind === "kill") world.kill(run, "limit", amount);
    if (kind === "child") world.submit({ job: "child", parent: { run: run.id, tied: true } });
    if (kind !== "crowd") continue;
    const outside = { cpus: pick % 3, memoryMib: amount % 1500 };
    roomChanged(world.state, worker!, { ...worker!.room, outside });
    world.dispatch();
  }
  return world.runs.map(({ stage, attempts }) => [
    stage,
    attempts.map(({ worker, grant, startedAt }) => [worker, grant, startedAt]),
  ]);
}

it("changes no decision", () => {
  const queue = fc.array(options, { minLength: 1, maxLength: 1200, size: "max" });
  const events = fc.array(event, { minLength: 30, maxLength: 120, size: "max" });
  fc.assert(
    fc.property(queue, events, fc.constantFrom(1, 2), fc.boolean(), (...given) => {
      spy.sieves = false;
      const unsieved = play(...given);
      spy.sieves = true;
      expect(play(...given)).toEqual(unsieved);
    }),
    { seed: 2026, numRuns: 8 },
  );
});

it.each([
  ["declared memory", (index) => ({ memory: `${300 + (index % 30)}M` })],
  ["a default share, beside a large run", (index) => (index === 0 ? { memory: "700M" } : {})],
  ["a place that is held", (index) => ({ memory: index < 2 ? "800M" : "300M" })],
  ["several CPUs each", () => ({ cpus: "3", memory: "10M" })],
])("fits only a few of many jobs that wait for %s", (_, optionsOf) => {
  const world = new World(room(8, 1024));
  for (let index = 0; index < 2000; index += 1)
    world.add({ job: `${index}.o`, ...optionsOf(index) });
  world.dispatch();
  spy.fits = 0;
  for (let round = 0; round < 10; round += 1)
    world.end([...world.state.running.values()].at(-1)!.run);
  expect(world.started.length).toBeGreaterThan(10);
  expect(spy.fits).toBeLessThan(60);
});
