import { freshReport, parseCapacityRequest, parseSnapshot } from "../../../src/input/snapshot.js";

export const OBSERVED_AT = "2026-01-01T12:00:00Z";
export const OBSERVED_AT_MS = Date.parse(OBSERVED_AT);

/** 16 CPUs, 32768 MiB and 4 GPUs. */
export function node(state = "IDLE", changes = {}) {
  return {
    target: "host",
    partitions: ["main"],
    available_features: ["fast"],
    active_features: ["fast"],
    state_flags: state.split("+"),
    gpu_type: "a100",
    cpus_total: 16,
    cpus_allocatable: 16,
    cpus_allocated: 0,
    memory_mib_total: 32768,
    memory_mib_allocatable: 32768,
    memory_mib_allocated: 0,
    gpus_total: 4,
    gpus_allocatable: 4,
    gpus_allocated: 0,
    ...changes,
  };
}

export function document(nodes, changes = {}) {
  return {
    schema_version: 1,
    observed_at: OBSERVED_AT,
    partition_inventory_complete: true,
    nodes: nodes.map((one, index) => ({ name: `secret-${index}`, ...one })),
    ...changes,
  };
}

/** 8 CPUs, 8192 MiB and 1 GPU, on a shared node. */
export function request(changes = {}) {
  const amounts = { cpus: 8, memory_mib: 8192, gpus: 1 };
  const place = { partition: "main", host_target: "host", exclusive_node: false };
  return parseCapacityRequest({ ...place, ...amounts, ...changes });
}

export function report(nodes, { asked = {}, top = {}, ageMs = 10_000 } = {}) {
  const options = { evaluatedAtMs: OBSERVED_AT_MS + ageMs, maxAgeSeconds: 300, sha256: "digest" };
  return freshReport(parseSnapshot(document(nodes, top)), request(asked), options);
}
