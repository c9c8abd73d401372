export const TIME = "2026-03-02T09:00:00Z";

export const SNAPSHOT = {
  schema_version: 1,
  observed_at: TIME,
  partition_inventory_complete: true,
  nodes: [
    {
      ...{ name: "n1", target: "zen4", partitions: ["build"], state_flags: ["IDLE"] },
      ...{ available_features: [], active_features: [] },
      ...{ cpus_allocatable: 16, cpus_allocated: 0 },
      ...{ memory_mib_allocatable: 65_536, memory_mib_allocated: 0 },
    },
  ],
};

export const REQUEST = {
  ...{ partition: "build", host_target: "zen4" },
  ...{ cpus: 4, memory_mib: 1024, exclusive_node: false },
};
