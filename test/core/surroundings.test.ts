import fc from "fast-check";
import { expect, test } from "vitest";
import { cpusIn, settle } from "../../src/core/surroundings.js";
import { withheldLimits } from "../../src/slurm/propagated-limits.js";

const amount = fc.option(fc.integer({ min: 0, max: 4 }));
const size = (limit: number | null) => limit ?? Infinity;
const limit = fc
  .tuple(amount, amount)
  .map((two) => two.sort((a, b) => size(a) - size(b) || 0))
  .map(([soft, hard]) => ({ soft, hard }));
const surroundings = fc.record({
  host: fc.constantFrom("here", "there"),
  niceness: fc.integer({ min: -2, max: 2 }),
  limits: fc.record({ stack: limit, nofile: limit }),
  cpus: fc.constantFrom(null, "0", "0-3", "2,4-5"),
  groups: fc.constantFrom([1], [1, 2], [2]),
});
const bounds = fc
  .tuple(surroundings, fc.nat(3))
  .map(([own, below]) => ({ ...own, leastNiceness: own.niceness - below }));

test("a command gets what was wanted or the nearest, and each shortfall is told", () => {
  const check = (wanted, own) => {
    const { adjustments, shortfalls } = settle(wanted, own);
    const isTold = (word: string) => shortfalls.some((text) => text.includes(word));
    const niceness = adjustments.niceness ?? own.niceness;
    expect(niceness).toBe(Math.max(wanted.niceness, own.leastNiceness));
    expect(isTold("niceness")).toBe(niceness !== wanted.niceness);

    for (const name of ["stack", "nofile"]) {
      const { soft, hard } = adjustments.limits[name] ?? own.limits[name];
      expect(size(soft)).toBe(
        Math.min(size(wanted.limits[name].soft), size(own.limits[name].hard)),
      );
      expect(size(soft)).toBeLessThanOrEqual(size(hard));
      expect(size(hard)).toBeLessThanOrEqual(size(own.limits[name].hard));
      expect(isTold(name)).toBe(soft !== wanted.limits[name].soft);
    }

    const cpus = adjustments.cpus ?? [];
    if (own.cpus !== null) expect(cpusIn(own.cpus)).toEqual(expect.arrayContaining(cpus));
    if (wanted.host !== own.host) expect(cpus).toEqual([]);
    expect(isTold("CPUs")).toBe(wanted.cpus !== null && `${cpus}` !== `${cpusIn(wanted.cpus)}`);
  };
  fc.assert(fc.property(surroundings, bounds, check), { seed: 12, numRuns: 1000 });
});

test("a worker like its submitter changes nothing", () => {
  const check = (own) => {
    const { adjustments, shortfalls } = settle(own, own);
    expect([adjustments.niceness, adjustments.limits, shortfalls]).toEqual([null, {}, []]);
  };
  fc.assert(fc.property(bounds, check), { seed: 12 });
});

test.each([
  ["ALL", "(null)", 0],
  ["NONE", "(null)", 16],
  ["STACK,NOFILE", "(null)", 14],
  ["(null)", "MEMLOCK,CPU", 2],
])("Slurm propagates %s except %s, and so withholds %i limits", (only, except, count) => {
  const settings = new Map([
    ["PropagateResourceLimits", only],
    ["PropagateResourceLimitsExcept", except],
  ]);
  expect(withheldLimits(settings)).toHaveLength(count);
});
