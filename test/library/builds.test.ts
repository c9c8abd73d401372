import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  capacityReport,
  decideAdmission,
  isWorthWaiting,
  placePhases,
  planPhases,
} from "../../src/index.js";
import { publicData } from "../support/needs.js";
import { REQUEST, SNAPSHOT, TIME } from "./values.js";

const fixtures = publicData("planning");
const reportOn = (snapshot, options = {}, request = REQUEST) =>
  capacityReport(snapshot, request, { generatedAt: TIME, ...options });

describe("a capacity report", () => {
  test("is the same from bytes, text and an object, and has the digest of the bytes", () => {
    const text = JSON.stringify(SNAPSHOT);
    expect(reportOn(SNAPSHOT)).toMatchObject({ status: "known", free_slots: 4 });
    expect(reportOn(text)).toEqual(reportOn(SNAPSHOT));
    expect(reportOn(new TextEncoder().encode(text).buffer)).toEqual(reportOn(text));
    const bytes = Buffer.from(`\ufeff${text}\n`);
    expect(reportOn(bytes).snapshot.sha256).toBe(createHash("sha256").update(bytes).digest("hex"));
  });

  test("is refused for a snapshot that is stale, in the future or cut off", () => {
    const after = (seconds) => ({ generatedAt: Date.parse(TIME) + seconds * 1000 });
    expect(reportOn(SNAPSHOT, after(300)).snapshot.age_seconds).toBe(300);
    expect(() => reportOn(SNAPSHOT, after(301))).toThrow("stale");
    expect(reportOn(SNAPSHOT, { ...after(301), maxAgeSeconds: 301 }).status).toBe("known");
    expect(() => reportOn(SNAPSHOT, after(-1))).toThrow("in the future");
    expect(() => reportOn('{"nodes": [')).toThrow("not valid JSON");
  });
});

describe("planning", () => {
  test.skipIf(fixtures === null)("cuts the published fixtures as the command does", () => {
    const read = (name) => readFileSync(`${fixtures}/${name}`, "utf8");
    const names = (name) => read(name).match(/^[^#\s]\S*/gm);
    const inputOf = (name) => ({
      graph: JSON.parse(read(`${name}-graph.json`)),
      wanted: names(`${name}.list`),
      installed: names(`${name}-installed.txt`),
      shards: 4,
    });
    const wave = { ...inputOf("wave1"), footprints: JSON.parse(read("footprints.json")) };
    const { phases, maxConcurrentShards } = planPhases({ ...wave, inodeQuota: 450_000 });
    const shards = phases.slice(1).map((phase) => [phase.weight, phase.footprintInodes]);
    expect(shards.flat()).toEqual([3, 242_000, 2, 61_000, 1, 61_000]);
    expect(maxConcurrentShards).toBe(2);
    expect(() => planPhases({ ...wave, inodeQuota: 300_000 })).toThrow("shard-01 needs 242000");
    const lifted = planPhases({ ...inputOf("accel"), liftCpuPrerequisites: true }).phases;
    expect(lifted[0]).toMatchObject({
      name: "cpu-prerequisites",
      steps: [expect.stringMatching(/^CpuLib/)],
    });
  });

  test("takes a step's other names, its weight and its footprint", () => {
    const plan = planPhases({
      graph: { steps: { "a/1": {}, "b/1": { file: "b.mk" }, "c/1": {} } },
      wanted: ["a-1.eb", "b.mk", "c/1"],
      installed: ["c-1.eb"],
      shards: 2,
      weights: { "b.mk": 9.5 },
      footprints: { footprints: { a: { inodes: 5, requires_real_disk: true } } },
    });
    expect(plan).toMatchObject({ alreadyInstalled: ["c/1"], maxConcurrentShards: null });
    expect(plan.phases).toMatchObject([
      { roots: ["b/1"], weight: 10, footprintInodes: 61_000, requiresRealDisk: false },
      { roots: ["a/1"], weight: 1, footprintInodes: 1005, requiresRealDisk: true },
    ]);
  });

  test("names every wanted step that cannot be planned", () => {
    const steps = { a: { needs: ["a"] }, b: { file: "x" }, c: { file: "x" } };
    expect(() => planPhases({ graph: { steps }, wanted: ["a", "x", "z"], shards: 1 })).toThrow(
      /^input.wanted\[1\]: x fits 2 steps.*wanted\[0\]: a cycle.*wanted\[2\]: z is not in the graph/,
    );
  });

  test("builds each step once, after its needs and never beside them", () => {
    const needs = fc.array(fc.array(fc.nat(), { maxLength: 2 }), {
      minLength: 1,
      maxLength: 20,
      size: "max",
    });
    fc.assert(
      fc.property(
        needs,
        fc.array(fc.nat()),
        fc.array(fc.nat(), { maxLength: 2 }),
        fc.integer({ min: 1, max: 4 }),
        (edges, roots, done, shards) => {
          const idOf = (number) => `s${number % edges.length}`;
          const steps = Object.fromEntries(
            edges.map((below, at) => [
              idOf(at),
              { needs: at === 0 ? [] : below.map((n) => idOf(n % at)) },
            ]),
          );
          const [wanted, installed] = [roots.map(idOf), done.map(idOf)];
          const { phases } = planPhases({ graph: { steps }, wanted, installed, shards });
          const before = [...installed];
          for (const phase of phases) {
            const built = phase.kind === "shards" ? [...before] : before;
            for (const id of phase.steps) {
              expect(built).toEqual(expect.arrayContaining(steps[id].needs));
              built.push(id);
            }
          }
          const all = [...new Set(installed), ...phases.flatMap((phase) => phase.steps)];
          expect(all).toEqual([...new Set([...all, ...wanted])]);
        },
      ),
      { seed: 2026 },
    );
  });
});

describe("placement", () => {
  const phases = [9, 2].map((inodes) => ({
    name: `of ${inodes}`,
    kind: "shards",
    footprintInodes: inodes,
  }));
  const budget = { availableInodes: 10, reservedInodes: 1, marginInodes: 1 };

  test.each([
    ["shared_budget_exhausted_queue_eligible", { shards: reportOn(SNAPSHOT) }],
    ["awaiting_shared_admission", { prelude: reportOn(SNAPSHOT) }],
    ["awaiting_shared_admission", { shards: reportOn(SNAPSHOT, {}, { ...REQUEST, cpus: 99 }) }],
    [
      "awaiting_shared_admission",
      { shards: reportOn(SNAPSHOT, {}, { ...REQUEST, exclusive_node: null }) },
    ],
  ])("decides %s for what does not fit (%#)", (decision, nodeLocal) => {
    expect(placePhases(phases, budget, nodeLocal)).toMatchObject({
      phases: [{ decision }, { placement: "shared", decision: "fits_observed_shared_budget" }],
      order: ["of 2", "of 9"],
      spendableInodes: 8,
      assignedInodes: 2,
    });
  });

  test("refuses two phases of one name", () => {
    expect(() => placePhases([phases[0], phases[0]], budget)).toThrow('two are named "of 9"');
  });
});

test("admission takes the last inode, and nothing on an unknown count", () => {
  const demand = { footprintInodes: 5, marginInodes: 2, others: [{ footprintInodes: 3 }] };
  const verdictAt = (availableInodes) =>
    decideAdmission({ kind: "known", availableInodes, source: "quota" }, demand);
  expect(verdictAt(10)).toMatchObject({ kind: "admitted", leftInodes: 0 });
  expect([verdictAt(9).kind, isWorthWaiting(verdictAt(9))]).toEqual(["short", true]);
  expect(decideAdmission({ kind: "unknown", cause: "no quota" }, demand).kind).toBe("unknown");
});
