import fc from "fast-check";
import { expect, test } from "vitest";
import { obstaclesOf } from "../../../src/core/capacity/obstacles.js";
import { targetFinder } from "../../../src/core/capacity/targets.js";
import { parseSnapshot } from "../../../src/input/snapshot.js";
import { formatTime, parseTime } from "../../../src/input/time.js";
import { document, node, report, request } from "./builders.js";

const RUNS = { seed: 5, numRuns: 300 };
const used = fc.record({
  cpus_allocated: fc.nat(16),
  memory_mib_allocated: fc.nat(32768),
  gpus_allocated: fc.nat(4),
});
const mixedNodes = fc.array(
  used.map((amounts) => node("MIXED", amounts)),
  { minLength: 1, maxLength: 12 },
);
const amounts = fc.record({
  cpus: fc.integer({ min: 1, max: 20 }),
  memory_mib: fc.integer({ min: 1, max: 40_000 }),
  gpus: fc.nat(5),
});

test("free slots are the jobs that can be placed one by one", () => {
  fc.assert(
    fc.property(mixedNodes, amounts, (nodes, asked) => {
      let placed = 0;
      for (const one of nodes) {
        const use = [one.cpus_allocated, one.memory_mib_allocated, one.gpus_allocated];
        for (;;) {
          [asked.cpus, asked.memory_mib, asked.gpus].forEach((more, kind) => (use[kind] += more));
          if (use[0] > 16 || use[1] > 32768 || use[2] > 4) break;
          placed += 1;
        }
      }
      expect(report(nodes, { asked }).free_slots).toBe(placed);
    }),
    RUNS,
  );
});

test("fragments on different nodes never add up to a slot", () => {
  const justShort = fc.constantFrom(
    { cpus_allocated: 9 },
    { memory_mib_allocated: 32768 - 8191 },
    { gpus_allocated: 4 },
  );
  const fragments = fc.array(fc.tuple(used, justShort), { minLength: 2, maxLength: 40 });
  fc.assert(
    fc.property(fragments, (pairs) => {
      const nodes = pairs.map(([some, short]) => node("MIXED", { ...some, ...short }));
      expect(report(nodes)).toMatchObject({ free_slots: 0, queue_fitting_nodes: nodes.length });
    }),
    RUNS,
  );
});

test("an unknown amount is never read as zero", () => {
  const key = fc.constantFrom(
    ...["cpus", "memory_mib", "gpus"].flatMap((kind) => [
      `${kind}_allocated`,
      `${kind}_allocatable`,
    ]),
  );
  fc.assert(
    fc.property(mixedNodes, key, fc.constantFrom(null, undefined), (nodes, unknown, nothing) => {
      const all = [...nodes, node("IDLE", { [unknown]: nothing })];
      expect(report(all).free_slots).toBe(report(nodes).free_slots);
      expect(report(all).excluded).toEqual({ resources_unknown_or_inconsistent: 1 });
      const { gpus } = report(all, { asked: { gpus: 0 } }).known_free_resources;
      expect(gpus === null).toBe(unknown.startsWith("gpus"));
    }),
    RUNS,
  );
});

test("an incomplete view has no count at all", () => {
  const top = { partition_inventory_complete: false, pending_jobs: [], pending_complete: true };
  fc.assert(
    fc.property(mixedNodes, amounts, (nodes, asked) => {
      const result = report(nodes, { asked, top });
      expect(result.reason).toBe("partition_inventory_incomplete");
      const counts = { ...result, schema_version: null, snapshot: null, request: null };
      expect(JSON.stringify(counts)).not.toMatch(/\d/);
    }),
    RUNS,
  );
});

test("every node either has a slot or has one obstacle", () => {
  const state = fc.constantFrom("IDLE", "MIXED", "ALLOCATED", "IDLE+PLANNED", "DOWN");
  const nodes = fc.array(fc.tuple(state, used), { minLength: 1 });
  fc.assert(
    fc.property(nodes, amounts, fc.boolean(), (pairs, some, exclusive_node) => {
      const all = pairs.map(([flags, use]) => node(flags, use));
      const asked = { ...some, exclusive_node };
      const ruledOut = obstaclesOf(parseSnapshot(document(all)), request(asked)).length;
      expect(ruledOut + report(all, { asked }).free_fitting_nodes).toBe(all.length);
    }),
    RUNS,
  );
});

test("times agree with the platform's", () => {
  fc.assert(
    fc.property(fc.integer({ min: -3e12, max: 2e14 }), (ms) => {
      const text = new Date(ms).toISOString();
      expect(formatTime(ms)).toBe(text.replace(".000", ""));
      expect(parseTime(text)).toBe(ms);
      expect(parseTime(text.replace("Z", "999-05:30"))).toBe(ms + 330 * 60_000);
    }),
    RUNS,
  );
  for (const bad of ["2100-02-29T00:00:00Z", "2026-13-01T00:00:00Z", "2026-01-01T24:00:00Z"]) {
    expect(parseTime(bad)).toBeNull();
  }
});

test("a node has every target whose host list or feature matches it", () => {
  const find = targetFinder({ a: ["cn[001-080,100],login"], b: ["r[1-2]n*"], c: ["feature:x"] });
  const targets = (name, available_features = []) => find({ name, available_features }).join();
  const names = ["cn080", "cn100", "login", "r2n77", "cn081", "cn80", "r3n1", "login2"];
  expect(names.map((name) => targets(name)).join(" ")).toBe("a a a b" + " default".repeat(4));
  expect(targets("cn001", ["x"])).toBe("a,c");
  expect(() => targetFinder({ a: ["cn[1-"] })).toThrow(/not a host list/);
});
