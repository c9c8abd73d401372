import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Referee } from "../../../src/core/packing/referee.js";
import { safeOrder } from "../../../src/core/packing/safe-order.js";
import { MIB } from "../../../src/core/units.js";

const SEEDED = { seed: 2026, numRuns: 200 };
const ROOM_MIB = 2048;

/** Attempts in a room, and a referee whose rulings are carried out at once. */
class Floor {
  now = 0;
  tenants = [];
  isDeadlocked = false;
  /** Those that were ever paused or let go. */
  readonly ruledOn = new Set();
  private readonly referee = new Referee();
  private runs = 0;

  /** A need of null is unknown. */
  add(useMib: number, needMib: number | null, rest = {}) {
    const run = (this.runs += 1);
    const tenant = {
      ...{ key: `${run}.1`, run, useBytes: useMib * MIB, grantBytes: 64 * MIB, limitBytes: null },
      ...{ mayGrow: true, rerunnable: true, pausing: { job: "job", needMib }, unpausedMs: 0 },
      ...{ growthBytesPerMs: 0, sampleGapMs: 0, isPaused: false, isLeaving: false },
      ...{ activity: "busy", ...rest },
    };
    this.tenants.push(tenant);
    return tenant;
  }

  declare(useMib: number, grantMib: number, rest = {}) {
    return this.add(useMib, null, { pausing: undefined, grantBytes: grantMib * MIB, ...rest });
  }

  pass(ms = 10) {
    for (let left = ms; left > 0; left -= 500) {
      const stepMs = Math.min(left, 500);
      this.now += stepMs;
      for (const tenant of this.tenants)
        if (!tenant.isPaused && !tenant.isFrozen) tenant.unpausedMs += stepMs;
      const { tenants, now } = this;
      const ruling = this.referee.rule(tenants, ROOM_MIB * MIB, now, ({ activity }) => activity);
      for (const { tenant, forRun } of ruling.pause)
        Object.assign(tenant, { isPaused: true, forRun });
      for (const tenant of ruling.resume) tenant.isPaused = false;
      for (const tenant of [...ruling.resume, ...ruling.pause.map((one) => one.tenant)])
        this.ruledOn.add(tenant);
      this.isDeadlocked = ruling.isDeadlocked;
    }
  }

  /** Returns how far it came before it was paused. */
  grow(tenant, toMib: number) {
    this.pass();
    while (!tenant.isPaused && tenant.useBytes < toMib * MIB) {
      tenant.useBytes = Math.min(toMib * MIB, tenant.useBytes + 10 * MIB);
      this.pass();
    }
    return tenant.useBytes / MIB;
  }

  end(tenant) {
    this.tenants = this.tenants.filter((other) => other !== tenant);
    this.pass();
  }
}

test("the safe order is safe whenever any order is", () => {
  const holding = fc
    .tuple(fc.nat(400), fc.nat(600))
    .map(([use, more]) => ({ use, need: use + more, timing: { runtimeMs: 1000, unpausedMs: 0 } }));
  const canEnd = (left, free) =>
    left.length === 0 ||
    left.some(
      (one) =>
        one.need - one.use <= free &&
        canEnd(
          left.filter((other) => other !== one),
          free + one.use,
        ),
    );
  fc.assert(
    fc.property(fc.array(holding, { maxLength: 5 }), (holdings) => {
      const free = holdings.reduce((left, { use }) => left - use, 1200);
      const isSafe = safeOrder(holdings, 1200).every(({ spare }) => spare >= 0);
      expect(isSafe).toBe(canEnd(holdings, free));
    }),
    SEEDED,
  );
});

test("attempts that begin safely and keep within their needs all end, with no kill", () => {
  const curve = fc.array(fc.integer({ min: 20, max: 1500 }), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(fc.array(curve, { minLength: 2, maxLength: 6 }), (curves) => {
      const floor = new Floor();
      for (const levels of curves)
        floor.add(0, Math.max(...levels) * 1.05, { levels: [...levels] });
      while (floor.tenants.length > 0) {
        for (const tenant of floor.tenants.filter(({ isPaused }) => !isPaused)) {
          tenant.useBytes = Math.min(tenant.levels[0] * MIB, tenant.useBytes + 8 * MIB);
          if (tenant.useBytes === tenant.levels[0] * MIB) tenant.levels.shift();
        }
        const usedMib = floor.tenants.reduce((sum, { useBytes }) => sum + useBytes / MIB, 0);
        floor.tenants = floor.tenants.filter(({ levels }) => levels.length > 0);
        floor.pass();
        if (floor.isDeadlocked || usedMib > ROOM_MIB * 1.05) expect.fail(`stuck at ${usedMib} MB`);
      }
    }),
    SEEDED,
  );
});

test("attempts that grow together within their needs all end, however far apart the samples are", () => {
  const runs = fc.record({
    count: fc.integer({ min: 3, max: 8 }),
    peakMib: fc.integer({ min: 500, max: 900 }),
    mibPerMs: fc.constantFrom(0.1, 0.3, 0.5),
    sampleGapMs: fc.integer({ min: 10, max: 300 }),
  });
  fc.assert(
    fc.property(runs, ({ count, peakMib, mibPerMs, sampleGapMs }) => {
      const floor = new Floor();
      for (let run = 0; run < count; run += 1)
        floor.add(0, peakMib * 1.05, { expectedMs: 60_000, sampleGapMs });
      while (floor.tenants.length > 0) {
        floor.tenants = floor.tenants.filter((one) => one.isPaused || one.useBytes < peakMib * MIB);
        for (const tenant of floor.tenants) {
          const stepBytes = tenant.isPaused ? 0 : mibPerMs * MIB * sampleGapMs;
          const useBytes = Math.min(peakMib * MIB, tenant.useBytes + stepBytes);
          tenant.growthBytesPerMs = (useBytes - tenant.useBytes) / sampleGapMs;
          tenant.useBytes = useBytes;
        }
        floor.pass(sampleGapMs);
        if (floor.isDeadlocked) expect.fail(`${floor.tenants.length} are stuck`);
      }
    }),
    SEEDED,
  );
});

describe("an attempt that is paused by hand", () => {
  const timed = { expectedMs: 1000 };

  test("is never let go or counted on, and those that can end beside it do, with no kill", () => {
    const curve = fc.array(fc.integer({ min: 20, max: 1000 }), { minLength: 1, maxLength: 4 });
    const frozenMib = fc.integer({ min: 1, max: 900 });
    const curves = fc.array(curve, { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(frozenMib, fc.boolean(), curves, (mib, isDeclared, curves) => {
        const floor = new Floor();
        // Its own need and runtime would put it first in the safe order.
        const own = { ...timed, isFrozen: true, activity: "blocked" };
        const frozen = isDeclared ? floor.declare(mib, mib, own) : floor.add(mib, mib, own);
        for (const levels of curves)
          floor.add(0, Math.max(...levels) * 1.05, { ...timed, levels: [...levels] });
        for (let steps = 0; floor.tenants.length > 1; steps += 1) {
          for (const tenant of floor.tenants.filter((one) => one !== frozen && !one.isPaused)) {
            tenant.useBytes = Math.min(tenant.levels[0] * MIB, tenant.useBytes + 8 * MIB);
            if (tenant.useBytes === tenant.levels[0] * MIB) tenant.levels.shift();
          }
          floor.tenants = floor.tenants.filter(({ levels }) => levels?.length !== 0);
          floor.pass();
          if (floor.isDeadlocked || steps > 2000) expect.fail(`stuck after ${steps} steps`);
          if (floor.ruledOn.has(frozen)) expect.fail("the referee paused it or let it go");
        }
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });

  test("keeps its whole declared grant for good, and nothing is killed for want of it", () => {
    const floor = new Floor();
    floor.declare(100, 1000, { isFrozen: true, activity: "blocked" });
    const guessed = floor.add(100, 200);
    expect(floor.grow(guessed, 1500)).toBeLessThan(1150);
    floor.pass(60_000);
    expect([guessed.isPaused, floor.isDeadlocked]).toEqual([true, false]);
  });

  test("does not put off the kill that others need, if it holds next to nothing", () => {
    const floor = new Floor();
    floor.add(2, 2, { isFrozen: true });
    for (const tenant of [floor.add(900, 900), floor.add(900, 900)]) floor.grow(tenant, 2000);
    floor.grow(floor.tenants[1], 2000);
    expect(floor.isDeadlocked).toBe(true);
  });
});

describe("growth", () => {
  test("is paused where it would take what another needs to end, until that one has ended", () => {
    const floor = new Floor();
    const timed = { expectedMs: 1000 };
    const [first, second, steady] = [
      floor.add(700, 900, timed),
      floor.add(400, 900, timed),
      floor.add(700, 1000, timed),
    ];
    expect(floor.grow(second, 850)).toBe(450);
    expect([second.forRun, first.isPaused, steady.isPaused]).toEqual([first.run, false, false]);
    expect(floor.grow(first, 880)).toBe(880);
    floor.end(first);
    expect(floor.grow(second, 850)).toBe(850);
  });

  test("does not take the unused part of a declared grant, and that attempt is never paused", () => {
    const floor = new Floor();
    const [declared, guessed] = [floor.declare(100, 1000), floor.add(100, 200)];
    expect(floor.grow(guessed, 1500)).toBeLessThan(1150);
    expect([floor.grow(declared, 1100), floor.isDeadlocked]).toEqual([1100, false]);
  });

  test("takes the unused part of a declared grant in time, and kills nothing for it", () => {
    const floor = new Floor();
    const [declared, guessed] = [floor.declare(100, 1000), floor.add(100, 200)];
    floor.grow(guessed, 1500);
    expect(guessed.forRun).toBe(declared.run);
    floor.pass(11_000);
    expect(floor.grow(guessed, 1500)).toBe(1500);
    floor.grow(guessed, 3000);
    floor.pass(60_000);
    expect([guessed.isPaused, guessed.forRun, floor.isDeadlocked]).toEqual([true, null, false]);
  });

  test.each([
    ["is declared", { pausing: undefined, grantBytes: 500 * MIB }],
    ["has no known runtime", {}],
    ["has a day to go", { expectedMs: 86_400_000 }],
  ])("of short runs does not wait for the end of one that %s", (_, rest) => {
    const floor = new Floor();
    floor.add(500, 500, rest);
    const runs = Array.from({ length: 7 }, () => floor.add(0, 420, { expectedMs: 1000 }));
    for (let round = 0; round < 400; round += 1) {
      for (const run of runs) if (!run.isPaused) run.useBytes += 20 * MIB;
      floor.tenants = floor.tenants.filter(({ useBytes }) => useBytes !== 400 * MIB);
      floor.pass();
    }
    expect(floor.tenants).toHaveLength(1);
  });

  test("is never paused in an attempt that runs alone", () => {
    const floor = new Floor();
    expect(floor.grow(floor.add(0, 100), 3000)).toBe(3000);
  });

  test("of a job with no history leaves its leader half of the room", () => {
    const floor = new Floor();
    const runs = Array.from({ length: 8 }, () => floor.add(0, null));
    for (let mib = 10; mib <= 1000; mib += 10) {
      for (const run of runs) if (!run.isPaused) run.useBytes += 10 * MIB;
      floor.pass();
    }
    expect(runs.filter(({ isPaused }) => !isPaused)).toMatchObject([{ useBytes: 1000 * MIB }]);
  });

  test("of a job with no history goes on once its leader has settled", () => {
    const floor = new Floor();
    const runs = Array.from({ length: 8 }, () => floor.add(0, null));
    for (let round = 0; round < 100; round += 1) {
      for (const run of runs)
        if (!run.isPaused && run.useBytes < 240 * MIB) run.useBytes += 10 * MIB;
      floor.pass();
    }
    expect(runs.map(({ useBytes }) => useBytes / MIB)).toEqual(Array(8).fill(240));
  });

  test("ends in a kill only when all the others are paused too", () => {
    const floor = new Floor();
    const [greedy, other] = [floor.add(800, 900), floor.add(500, 1200)];
    expect(floor.grow(greedy, 2000)).toBeLessThan(1650);
    expect(floor.isDeadlocked).toBe(false);
    floor.grow(other, 1200);
    floor.grow(greedy, 2000);
    expect(floor.isDeadlocked).toBe(true);
  });
});

describe("an attempt that the others wait for", () => {
  function waitFor(rest) {
    const floor = new Floor();
    const [first, second] = [floor.add(1000, 1500, rest), floor.add(100, 1500)];
    floor.grow(second, 1500);
    expect(second.isPaused).toBe(true);
    return { floor, first, second };
  }

  test.each([
    ["blocked", undefined, 2000],
    ["idle", undefined, 10_000],
    ["idle", 60_000, 120_000],
    ["busy", 90_000, 900_000],
    ["busy", undefined, 600_000],
  ])("is passed over when %s, with a runtime of %s, after %d ms", (activity, expectedMs, ms) => {
    const { floor, second } = waitFor({ activity, expectedMs });
    floor.pass(ms - 500);
    expect(second.isPaused).toBe(true);
    floor.pass(1000);
    expect(floor.grow(second, 1500)).toBeGreaterThan(1048);
    // Now the room is full, and a kill waits three times as long.
    floor.pass(2 * ms - 2500);
    expect([second.isPaused, floor.isDeadlocked]).toEqual([true, false]);
    floor.pass(3000);
    expect(floor.isDeadlocked).toBe(true);
  });

  test("does not hold back its own child", () => {
    const floor = new Floor();
    const parent = floor.add(500, 1200);
    expect(floor.grow(floor.add(0, 1900, { parentRun: parent.run }), 1500)).toBe(1500);
  });

  test("is not killed for having stalled once nothing is paused", () => {
    const { floor, second } = waitFor({ activity: "blocked" });
    second.activity = "blocked";
    floor.add(1, 2, { activity: "blocked" });
    floor.pass(60_000);
    expect([second.isPaused, floor.isDeadlocked]).toEqual([false, false]);
  });
});
