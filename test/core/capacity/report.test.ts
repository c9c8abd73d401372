import { describe, expect, test } from "vitest";
import { questionOfWorkers } from "../../../src/core/capacity/workers.js";
import { freshReport } from "../../../src/input/snapshot.js";
import { node, report } from "./builders.js";

describe("the fit", () => {
  test("counts each state where it belongs, and names no node", () => {
    const result = report([
      node("IDLE"),
      node("MIXED", { cpus_allocated: 8, memory_mib_allocated: 24576, gpus_allocated: 3 }),
      ...["ALLOCATED", "IDLE+DRAIN", "DOWN", "IDLE+RESERVED", "UNKNOWN"].map((state) =>
        node(state),
      ),
    ]);
    expect(result).toMatchObject({
      status: "known",
      usable_for_placement: true,
      partition_policy_known: true,
      snapshot: { partition_inventory_complete: true },
      feature_eligible_nodes: 7,
      idle_nodes: 1,
      queue_fitting_nodes: 3,
      free_fitting_nodes: 2,
      free_slots: 3,
      known_free_resources: { cpus: 24, memory_mib: 40960, gpus: 5 },
      state_counts: { IDLE: 3, DRAIN: 1, MIXED: 1 },
      excluded: { "state:DRAIN": 1, "state:DOWN": 1, "state:RESERVED": 1, "state:UNKNOWN": 1 },
    });
    expect(JSON.stringify(result)).not.toContain("secret");
  });

  test("does not add one node's CPUs to another's memory", () => {
    const nodes = [
      node("MIXED", { memory_mib_allocated: 32767 }),
      node("MIXED", { cpus_allocated: 15 }),
    ];
    expect(report(nodes)).toMatchObject({
      queue_fitting_nodes: 2,
      known_free_resources: { cpus: 17 },
      free_slots: 0,
    });
  });

  test("needs known GPUs only for a request with GPUs", () => {
    const nodes = [
      node("IDLE", { gpus_total: null, gpus_allocatable: null, gpus_allocated: null }),
    ];
    expect(report(nodes, { asked: { gpus: 0 } })).toMatchObject({
      free_slots: 2,
      known_free_resources: { gpus: null },
      gpu_capacity_unknown_nodes: 1,
    });
    expect(report(nodes).excluded).toEqual({ resources_unknown_or_inconsistent: 1 });
  });

  test("tells a partition that was not seen from one that is empty", () => {
    expect(report([])).toMatchObject({ reason: "requested_partition_unknown", free_slots: null });
    expect(report([node()], { top: { partition_inventory_complete: undefined } })).toMatchObject({
      reason: "partition_inventory_incomplete",
      snapshot: { partition_inventory_complete: false },
      pending: { complete: false },
    });
    const top = { selected_partitions: ["main"] };
    expect(report([], { top })).toMatchObject({ status: "known", free_slots: 0 });
  });

  test.each([
    [{ available_features: null }, "features_unavailable_or_unknown"],
    [{ available_features: ["slow"], gpu_type: null }, "features_unavailable_or_unknown"],
    [{ gpu_type: null, state_flags: ["DOWN"] }, "gpu_type_unavailable_or_unknown"],
    [{ available_features: ["fast", "a|b"] }, "features_unavailable_or_unknown"],
    [{ gpu_type: "" }, "gpu_type_unavailable_or_unknown"],
    [{ state_flags: undefined }, "state:UNKNOWN"],
    [{ state_flags: ["CLOUD"] }, "state:UNKNOWN"],
    [{ state_flags: ["idle", "newer_flag"], cpus_allocated: null }, "state:NEWER_FLAG"],
    [{ cpus_allocated: 17 }, "resources_unknown_or_inconsistent"],
    [{ memory_mib_total: 100 }, "resources_unknown_or_inconsistent"],
    [{ active_features: [] }, "active_features_unavailable_or_unknown"],
    [{ state_flags: ["MIXED"] }, "exclusive_node_busy"],
  ])("stops a node with %j at %s", (changes, key) => {
    const asked = { features: ["fast"], gpu_type: "a100", exclusive_node: true };
    const result = report([node("IDLE", changes)], { asked });
    expect(result.excluded).toEqual({ [key]: 1 });
    expect(result.free_slots).toBe(0);
  });

  test.each([
    ["DYNAMIC", 2],
    ["DYNAMIC_NORM", 2],
    ["CLOUD", 2],
    ["PLANNED", 0],
    ["COMPLETING", 0],
    ["POWERED_DOWN", 0],
    ["POWERING_UP", 0],
  ])("lets a node with %s fit the queue, with %i slots", (flag, slots) => {
    const result = report([node(`IDLE+${flag}`)]);
    expect(result).toMatchObject({ queue_fitting_nodes: 1, free_slots: slots });
    expect(result.excluded).toEqual({});
  });

  test("caps slots, and gives none while exclusivity is unknown", () => {
    const ask = (asked) => report([node()], { asked: { cpus: 1, memory_mib: 1, ...asked } });
    expect(ask({}).free_slots).toBe(4);
    expect(ask({ max_slots_per_node: 3 }).free_slots).toBe(3);
    expect(ask({ exclusive_node: true }).free_slots).toBe(1);
    expect(ask({ exclusive_node: null })).toMatchObject({
      status: "known",
      usable_for_placement: false,
      partition_policy_known: false,
      queue_fitting_nodes: 1,
      free_slots: null,
      free_fitting_nodes: null,
    });
  });
});

describe("pending demand", () => {
  const job = { state: "PENDING", partitions: ["main"], cpus: 4, memory_mib: 100, gpus: 0 };

  test("counts what nothing rules out, and is never subtracted", () => {
    const pending_jobs = [
      { target: "host", features: ["fast"] },
      { target: "host", features: null },
      { features: [], cpus: null },
      { target: "other" },
      { features: ["fast", "absent"] },
      { partitions: ["other"] },
      { state: "RUNNING" },
    ].map((changes, index) => ({ ...job, id: String(index), ...changes }));
    const result = report([node()], { top: { pending_jobs, pending_complete: true } });
    expect(result.free_slots).toBe(2);
    expect(result.pending).toEqual({
      status: "complete",
      complete: true,
      demand_is_not_a_start_prediction: true,
      confirmed_matching_jobs: 1,
      possibly_competing_jobs: 2,
      jobs_with_unknown_resources: 1,
      known_demand: { cpus: 8, memory_mib: 300, gpus: 0 },
    });
  });

  test.each([
    { gpu_type: "a100" },
    { gpu_type: "h100" },
    { features: ["fast|slow"] },
    { target: "" },
  ])("is only possible for a job with %j", (changes) => {
    const pending_jobs = [{ ...job, id: "1", target: "host", features: [], gpus: 2, ...changes }];
    expect(report([node()], { top: { pending_jobs } }).pending).toMatchObject({
      complete: false,
      confirmed_matching_jobs: 0,
      possibly_competing_jobs: 1,
      known_demand: { gpus: 2 },
    });
  });

  test("is unknown when absent, and incomplete unless vouched for", () => {
    expect(report([node()]).pending).toMatchObject({ status: "unknown", known_demand: null });
    expect(report([node()], { top: { pending_jobs: [] } }).pending.status).toBe("incomplete");
  });
});

describe("the input", () => {
  const job = { id: "7", state: "PENDING", partitions: [] };

  test("may leave out or leave blank all that eb-stack lets it", () => {
    const bare = { target: "host", partitions: ["main"] };
    const blank = { target: "", partitions: [""], state_flags: [""], active_features: [""] };
    const top = { cluster: "", pending_jobs: [{ id: "1", state: "", partitions: [""] }] };
    expect(report([node(), bare, blank], { top })).toMatchObject({
      partition_target_nodes: 2,
      free_slots: 2,
      excluded: { features_unavailable_or_unknown: 1 },
      pending: { confirmed_matching_jobs: 0, possibly_competing_jobs: 0 },
    });
  });

  test("may give times in any zone", () => {
    const top = { observed_at: "2026-01-01 17:30:00+0530" };
    expect(report([node()], { top }).snapshot.observed_at).toBe("2026-01-01T12:00:00Z");
  });

  test("passes at exactly the maximum age", () => {
    expect(report([node()], { ageMs: 300_000 }).snapshot.age_seconds).toBe(300);
  });

  test.each([
    [{ ageMs: 300_001 }, /stale.* 300\.001 s old/],
    [{ ageMs: -1 }, /observed_at .* in the future/],
    [{ top: { observed_until: "2026-01-01T12:00:11Z" } }, /observed_until .* in the future/],
    [{ top: { observed_until: "2026-01-01T11:59:59Z" } }, /before observed_at/],
    [{ top: { observed_at: "2026-01-01T12:00:00" } }, /^observed_at: .* with its zone/],
    [{ top: { schema_version: 2 } }, /^schema_version: is 2/],
    [{ top: { node: [] } }, /^unknown key "node"/],
    [{ top: { nodes: undefined } }, /^nodes: is missing/],
    [{ top: { pending_complete: true } }, /without pending_jobs/],
    [{ top: { pending_jobs: [job, job] } }, /id "7" is listed twice/],
    [{ top: { pending_jobs: [{ ...job, cpu: 1 }] } }, /^pending_jobs\[0\]: unknown key "cpu"/],
    [{ top: { selected_partitions: Array(10_001).fill("p") } }, /limit of 10000/],
    [{ asked: { features: ["a|b"] } }, /^features\[0\]: .*literal/],
    [{ asked: { cpus: 0 } }, /^cpus: is 0/],
    [{ asked: { memory_mib: 0 } }, /^memory_mib: is 0/],
  ])("is refused by name (case %#)", (options, message) => {
    expect(() => report([node()], options)).toThrow(message);
  });

  test("names the node at fault", () => {
    expect(() => report([node(), node("IDLE", { cpus_total: -1 })])).toThrow(
      /^nodes\[1\]\.cpus_total: is -1/,
    );
    const twin = node("IDLE", { name: "n" });
    expect(() => report([twin, twin])).toThrow(/"n" with target "host" is listed twice/);
    expect(report([twin, { ...twin, target: "other" }]).partition_target_nodes).toBe(1);
  });
});

test("snug's own workers stand as nodes", () => {
  const worker = (name, changes = {}) => ({
    ...{ name, labels: { pool: ["main"], os: ["linux", "a b"] }, state: "ready", running: 1 },
    pause: null,
    ...{ cpus: 8, free_cpus: 6, memory_mib: 4096, free_memory_mib: 4096, gpus: 2, free_gpus: 2 },
    ...changes,
  });
  const workers = [
    worker("a"),
    worker("overcommitted", { free_memory_mib: -5 }),
    worker("leaving", { state: "draining" }),
    worker("pressed", { pause: "it is under memory pressure" }),
    worker("unlabelled", { labels: { pool: ["main"] } }),
    worker("elsewhere", { labels: { pool: ["other"] } }),
  ];
  const amounts = { cpus: 2, memory_mib: 1, gpus: 0, gpu_type: null, max_slots_per_node: 2 };
  const { snapshot, request: asked } = questionOfWorkers(
    { workers, paused: false },
    { ...amounts, exclusive_node: false, pool: "other", labels: ["os=a b|mac", "pool=main"] },
    "1970-01-01T00:00:00Z",
  );
  const options = { evaluatedAtMs: 0, maxAgeSeconds: 0, sha256: "" };
  expect(freshReport(snapshot, asked, options)).toMatchObject({
    partition_target_nodes: 5,
    queue_fitting_nodes: 3,
    free_slots: 2,
    excluded: { "state:DRAIN": 1, features_unavailable_or_unknown: 1 },
  });
});
