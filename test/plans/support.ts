import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { needRoot } from "../support/needs.js";
import type { Folder } from "../support/folder.js";

export const canMount = needRoot("mount small filesystems");

/** Mounts something at a folder until the test ends. */
export function mount(home: Folder, name: string, ...args: string[]) {
  const path = home.path(name);
  mkdirSync(path, { recursive: true });
  execFileSync("mount", [...args, path]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
  return path;
}

export function tmpfs(home: Folder, name: string, inodes: number) {
  return mount(home, name, "-t", "tmpfs", "-o", `size=16m,nr_inodes=${inodes}`, "snug-test");
}

export function read(home: Folder, name: string) {
  return readFileSync(home.path(name), "utf8");
}

export function digestOf(home: Folder, name: string) {
  return createHash("sha256")
    .update(readFileSync(home.path(name)))
    .digest("hex");
}

export const SHARD = [
  "shard",
  "--build-list=list",
  "--graph=graph",
  "--shards=4",
  "--out-dir=plan",
];

export function writeBuild(home: Folder, steps: object, list: string) {
  home.write("graph", JSON.stringify({ steps }));
  home.write("list", list);
}

export const POLICY_FLAGS = [
  "--storage-policy=policy.json",
  "--inode-margin=0",
  "--generated-at=2026-05-01T08:00:05Z",
];

/** A policy whose node-local requests fit its one node. `change` may alter either document. */
export function writePolicy(home: Folder, availableInodes: number, change?: (documents) => void) {
  const observed_at = "2026-05-01T08:00:00Z";
  const features = ["scratch-node"];
  const node = {
    name: "n1",
    target: "x86/test",
    partitions: ["compute", "local"],
    state_flags: ["IDLE"],
    available_features: features,
    active_features: features,
    cpus_allocatable: 8,
    cpus_allocated: 0,
    memory_mib_allocatable: 8192,
    memory_mib_allocated: 0,
  };
  const request = { host_target: "x86/test", cpus: 1, memory_mib: 400, exclusive_node: false };
  const snapshot = {
    schema_version: 1,
    observed_at,
    partition_inventory_complete: true,
    nodes: [node],
  };
  const policy = {
    schema_version: 1,
    capacity_snapshot: "snapshot.json",
    max_age_seconds: 60,
    node_local_feature: "scratch-node",
    shared_budget: {
      observed_at,
      available_inodes: availableInodes,
      reserved_inodes: 0,
      margin_inodes: 0,
    },
    profiles: {
      shards: {
        compile_target: "znver3",
        shared_route: "native",
        node_local_route: "native",
        shared: { ...request, partition: "compute", features: [] },
        node_local: { ...request, partition: "local", features },
      },
    },
  };
  change?.({ policy, snapshot });
  home.write("snapshot.json", JSON.stringify(snapshot));
  const capacity_sha256 = digestOf(home, "snapshot.json");
  home.write("policy.json", JSON.stringify({ capacity_sha256, ...policy }));
}
