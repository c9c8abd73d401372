// Prints every figure beside its peer from the same run: `npm run bench [-- PART...]`.
import { closeSync, fsyncSync, openSync, writeSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import type { Result } from "./result.js";
import { Bench, race } from "./support.js";

type Part = () => Promise<{ measure(): Promise<Result[]> | Result[] }>;

const PARTS: Record<string, Part> = {
  local: () => import("./local.js"),
  make: () => import("./make.js"),
  packing: () => import("./packing.js"),
  curves: () => import("./curves/learned.js"),
  "first-batch": () => import("./curves/first-batch.js"),
  unchanged: () => import("./curves/unchanged.js"),
  decision: () => import("./decision.js"),
  advise: () => import("./advise.js"),
  queues: () => import("./queues.js"),
  backlog: () => import("./backlog.js"),
  names: () => import("./names.js"),
  stalls: () => import("./stalls.js"),
  fleet: () => import("./fleet.js"),
  capacity: () => import("./capacity.js"),
  slurm: () => import("./slurm.js"),
  "job-memory": () => import("./job-memory.js"),
  growth: () => import("./growth.js"),
  dashboard: () => import("./dashboard.js"),
  top: () => import("./top.js"),
};

function syncMs(bench: Bench): number {
  const file = openSync(join(bench.folder, "sync"), "w");
  const { sync } = race(200, {
    sync: () => {
      writeSync(file, Buffer.alloc(4096));
      fsyncSync(file);
    },
  });
  closeSync(file);
  return sync;
}

function printRow(cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !(name in PARTS));
if (unknown !== undefined) {
  console.error(`there is no part ${unknown}; give some of ${Object.keys(PARTS).join(", ")}`);
  process.exit(2);
}

const disk = `a disk sync takes ${(await Bench.use(syncMs)).toFixed(2)} ms`;
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}; ${disk}\n`);
printRow(["Work", "snug", "Peer", "Ratio", "Target"]);
printRow(Array(5).fill("---"));
for (const name of chosen) {
  try {
    for (const { work, snug, peer, ratio, target, met } of await (await PARTS[name]()).measure()) {
      printRow([work, snug, peer, ratio, met ? target : `${target}: **missed**`]);
    }
  } catch (error) {
    console.error(`${name} was not measured (docs/benchmarks.md lists what it needs): ${error}`);
    process.exitCode = 1;
  }
}
