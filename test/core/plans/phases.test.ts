import { describe, expect, test } from "vitest";
import { faultsText } from "../../../src/core/plans/closure.js";
import { stepCost } from "../../../src/core/plans/costs.js";
import { newStep } from "../../../src/core/plans/graph.js";
import { maxConcurrentShards } from "../../../src/core/plans/phases.js";
import { placePhases } from "../../../src/core/plans/placement.js";
import { plan } from "./builders.js";

describe("phases", () => {
  test("what two groups need is the prelude, and what one needs stays with it", () => {
    const needs = { a: ["lib", "own"], b: ["lib"], lib: ["base"], own: [], base: [] };
    expect(plan(needs, ["a", "b"]).steps).toEqual({
      prelude: ["base", "lib"],
      "shard-01": ["own", "a"],
      "shard-02": ["b"],
    });
  });

  test("a root in another line's closure joins that line", () => {
    const needs = { a: ["mid"], b: ["mid"], mid: ["c"], c: [] };
    expect(plan(needs, ["a", "b", "c"]).steps).toEqual({ "shard-01": ["c", "mid", "a", "b"] });
  });

  test("the closure stops at what is installed, which need not be in the graph", () => {
    const needs = { a: ["lib", "system"], lib: ["missing"] };
    expect(plan(needs, ["a"], { installed: ["lib", "system"] }).steps).toEqual({
      "shard-01": ["a"],
    });
  });

  test("shards that weigh the same are told apart by their groups, then their index", () => {
    const weights = { a: 0, b: 0, c: 0 };
    expect(plan({ a: [], b: [], c: [] }, ["a", "b", "c"], { shards: 2, weights }).steps).toEqual({
      "shard-01": ["a", "c"],
      "shard-02": ["b"],
    });
  });

  test("a footprint is the largest step's and 1000 a line, and the prelude is one line", () => {
    const needs = { a: ["x", "y"], b: ["x", "y"], x: [], y: [] };
    const { phases } = plan(needs, ["a", "a", "b"], { inodes: { x: 500, y: 700, a: 30 } });
    expect(phases.map((phase) => phase.footprintInodes)).toEqual([1700, 2030, 1000]);
    expect(maxConcurrentShards(phases, 3130, 100)).toBe(2);
    expect(maxConcurrentShards(phases, 3129, 100)).toBe(1);
    expect(() => maxConcurrentShards(phases, 1700, 100)).toThrow(/prelude needs 1700.*shard-01/);
  });

  test("lifting moves CPU dependencies and CPU roots, and refuses one that needs a GPU step", () => {
    const needs = { gpu: ["lib"], cpu: [], lib: [] };
    expect(plan(needs, ["gpu", "cpu"], { lift: true, accelerators: ["gpu"] }).steps).toEqual({
      "cpu-prerequisites": ["lib", "cpu"],
      "shard-01": ["gpu"],
    });
    expect(() => plan(needs, ["gpu"], { lift: true, accelerators: ["lib"] })).toThrow(
      "the CPU step gpu needs the accelerator step lib",
    );
  });

  test("every line that reaches a cycle or a missing step is named", () => {
    const needs = { a: ["b"], b: ["a"], c: ["b"], d: ["gone"], e: [], f: ["d"] };
    expect(faultsText(plan(needs, ["a", "e", "c", "d", "f"]).faults)).toBe(
      "lines 1, 3: a cycle: a -> b -> a; " +
        "lines 4, 5: d needs gone, which is neither in the graph nor installed",
    );
  });

  test("a chain of 100,000 steps does not overflow the stack", () => {
    const ids = Array.from({ length: 100_000 }, (_, index) => `s${index}`);
    const needs = Object.fromEntries(ids.map((id, index) => [id, ids.slice(index + 1, index + 2)]));
    expect(plan(needs, ids).steps["shard-01"]?.join()).toBe(ids.toReversed().join());
  });
});

test("a cost is as stated, else as measured, else the default", () => {
  const measured = [4200, 90_000, 5100].map((runtimeMs) => ({ runtimeMs, peakInodes: 400 }));
  const sources = {
    weights: new Map([["stated/1", 399.5]]),
    footprints: {
      default: null,
      rows: new Map([["stated", { inodes: 7, requiresRealDisk: true }]]),
    },
    history: new Map([
      ["stated/1", measured],
      ["seen/1", measured],
    ]),
  };
  expect(["stated/1", "seen/1", "new/1"].map((id) => stepCost(newStep(id), sources))).toEqual([
    { weight: 400, inodes: 7, requiresRealDisk: true },
    { weight: 6, inodes: 500, requiresRealDisk: false },
    { weight: 1, inodes: 60_000, requiresRealDisk: false },
  ]);
});

test("phases of one size are placed in order of their names", () => {
  const phases = ["shard-02", "prelude"].map((name) => ({
    name,
    kind: "shards" as const,
    footprintInodes: 5,
  }));
  const budget = { availableInodes: 10, reservedInodes: 2, marginInodes: 3 };
  expect([...placePhases(phases, budget, () => false).phases]).toEqual([
    ["prelude", { placement: "shared", decision: "fits_observed_shared_budget" }],
    ["shard-02", { placement: "shared", decision: "awaiting_shared_admission" }],
  ]);
});
