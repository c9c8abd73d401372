import fc from "fast-check";
import { expect, test } from "vitest";
import { placePhases } from "../../../src/core/plans/placement.js";
import { asWord, wordsOf } from "../../../src/input/words.js";
import { plan } from "./builders.js";

const RUNS = { seed: 6, numRuns: 300 };

/** Steps need only earlier ones, and accelerator steps come last, so each build can be planned. */
const builds = fc
  .record({
    steps: fc.array(
      fc.record({
        needs: fc.array(fc.nat(), { maxLength: 3 }),
        role: fc.constantFrom("listed", "listed", "plain", "plain", "plain", "installed"),
        weight: fc.nat(9),
        inodes: fc.nat(5000),
      }),
      { minLength: 1, maxLength: 30, size: "max" },
    ),
    firstAccelerator: fc.nat(30),
    shards: fc.integer({ min: 1, max: 5 }),
    lift: fc.boolean(),
  })
  .map(({ steps, firstAccelerator, shards, lift }) => {
    const named = steps.map((step, index) => ({ ...step, index, id: `s${index}` }));
    const withRole = (role) => named.filter((step) => step.role === role).map(({ id }) => id);
    const table = (pick) => Object.fromEntries(named.map((step) => [step.id, pick(step)]));
    return {
      needs: table(({ needs, index }) => (index === 0 ? [] : needs.map((n) => `s${n % index}`))),
      roots: withRole("listed").reverse(),
      setup: {
        shards,
        lift,
        installed: withRole("installed"),
        accelerators: named.slice(firstAccelerator).map(({ id }) => id),
        weights: table(({ weight }) => weight),
        inodes: table(({ inodes }) => inodes),
      },
    };
  });

function closure(root: string, needs, installed: string[]) {
  const reached = new Set([root]);
  for (const id of reached) {
    for (const need of needs[id]) if (!installed.includes(need)) reached.add(need);
  }
  return reached;
}

test("each needed step is built once, and after its needs", () => {
  fc.assert(
    fc.property(builds, ({ needs, roots, setup }) => {
      const { steps } = plan(needs, roots, setup);
      const needed = new Set(roots.flatMap((root) => [...closure(root, needs, setup.installed)]));
      expect(Object.values(steps).flat().sort()).toEqual([...needed].sort());
      let beforePhase = setup.installed;
      for (const [name, ids] of Object.entries(steps)) {
        for (const [index, id] of ids.entries()) {
          const ready = [...beforePhase, ...ids.slice(0, index)];
          expect(needs[id].filter((need) => !ready.includes(need))).toEqual([]);
        }
        // Shards run side by side, so none may count on another.
        if (!name.startsWith("shard")) beforePhase = [...beforePhase, ...ids];
      }
    }),
    RUNS,
  );
});

test("the prelude is what comparing whole closures would give", () => {
  fc.assert(
    fc.property(builds, ({ needs, roots, setup }) => {
      const closures = roots.map((root) => closure(root, needs, setup.installed));
      let groups = roots.map((_, line) => line);
      for (const [line, reached] of closures.entries()) {
        for (const [other, root] of roots.entries()) {
          const [kept, joined] = [groups[line], groups[other]];
          if (reached.has(root)) groups = groups.map((group) => (group === joined ? kept : group));
        }
      }
      const users = (id) => new Set(groups.filter((_, line) => closures[line].has(id))).size;
      const { prelude = [] } = plan(needs, roots, { ...setup, lift: false }).steps;
      expect(prelude.sort()).toEqual(
        Object.keys(needs)
          .filter((id) => users(id) > 1)
          .sort(),
      );
    }),
    RUNS,
  );
});

test("the order in which a graph is written changes nothing", () => {
  fc.assert(
    fc.property(builds, ({ needs, roots, setup }) => {
      const backward = Object.entries(needs).map(([id, ids]) => [id, ids.toReversed()]);
      const rewritten = Object.fromEntries(backward.reverse());
      expect(JSON.stringify(plan(rewritten, roots, setup).steps)).toBe(
        JSON.stringify(plan(needs, roots, setup).steps),
      );
    }),
    RUNS,
  );
});

test("the phases that are given the shared budget never exceed it", () => {
  const budgets = fc.record({
    availableInodes: fc.nat(30_000),
    reservedInodes: fc.nat(5000),
    marginInodes: fc.nat(5000),
  });
  fc.assert(
    fc.property(builds, budgets, fc.boolean(), ({ needs, roots, setup }, budget, hasRoute) => {
      const { phases } = plan(needs, roots, setup);
      const placed = placePhases(phases, budget, () => hasRoute).phases;
      const fits = ({ name }) => placed.get(name)!.decision === "fits_observed_shared_budget";
      const spent = phases.filter(fits).reduce((sum, phase) => sum + phase.footprintInodes, 0);
      const free = budget.availableInodes - budget.reservedInodes - budget.marginInodes;
      expect(spent).toBeLessThanOrEqual(Math.max(0, free));
      for (const phase of phases.filter((other) => !fits(other))) {
        expect(spent + phase.footprintInodes).toBeGreaterThan(free);
        expect(placed.get(phase.name)!.placement).toBe(hasRoute ? "node-local" : "shared");
      }
    }),
    RUNS,
  );
});

test("any name survives as one word of a line", () => {
  fc.assert(
    fc.property(fc.string({ minLength: 1 }), (name) => {
      expect(wordsOf(`${asWord(name)} --flag # note`)).toEqual([name, "--flag"]);
    }),
    RUNS,
  );
});
