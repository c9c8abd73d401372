/** Nodes, from `scontrol show nodes` as text or JSON, or from `sinfo --json` before 23.02. */
import { isLiteralFeature, type SnapshotNode } from "../../core/capacity/index.js";
import { InputError } from "../../core/errors.js";
import { numberAt } from "../../input/json-values.js";
import { gpusOf } from "./gres.js";
import { nameOf, readOutput, refusal, type TextRecord } from "./output.js";
import { amountOf, nodeCpusOf, times, wordsOf } from "./values.js";

/** Before 21.08, text output shows some flags as a mark after the state: `DOWN*`. */
const MARKS: Record<string, string> = {
  "*": "NOT_RESPONDING",
  "~": "POWERED_DOWN",
  "#": "POWERING_UP",
  "%": "POWERING_DOWN",
  "!": "POWER_DOWN",
  $: "MAINTENANCE",
  "@": "REBOOT_REQUESTED",
  "^": "REBOOT_ISSUED",
  "-": "PLANNED",
};

const OLD_NAMES = new Map([
  ["POWER", "POWERED_DOWN"],
  ["POWER_SAVE", "POWERED_DOWN"],
  ["MAINT", "MAINTENANCE"],
]);

export interface SlurmNode {
  node: Omit<SnapshotNode, "target">;
  /** Above 1 where each thread of a core counts as a CPU. */
  cpusPerCore: number | null;
  /** As `uname -m` gives it. Absent until the node has been up. */
  architecture?: string;
}

/** A node's fields under the names of Slurm's JSON. */
type Fields = Record<string, unknown>;

const JSON_NAMES = {
  Arch: "architecture",
  Partitions: "partitions",
  AvailableFeatures: "features",
  ActiveFeatures: "active_features",
  State: "state",
  CPUTot: "cpus",
  CPUEfctv: "effective_cpus",
  CPUAlloc: "alloc_cpus",
  Sockets: "sockets",
  CoresPerSocket: "cores",
  RealMemory: "real_memory",
  MemSpecLimit: "specialized_memory",
  AllocMem: "alloc_memory",
  Gres: "gres",
  GresUsed: "gres_used",
  GresDrain: "gres_drained",
};

export function readNodes(text: string): SlurmNode[] {
  const output = readOutput(text, "nodes");
  if (output.form === "other") {
    const cause = output.lines.some((line) => /\b(idle|mix|alloc|down|drain|nodelist)/i.test(line))
      ? "a table of sinfo gives no full per-node view, as it lacks the memory kept for the system"
      : "holds no nodes";
    throw refusal("nodes", cause);
  }
  const records =
    output.form === "text" ? Array.from(output.records, asJsonFields) : output.records;
  return records.map((fields, index) => nodeOf(nameOf(fields, "name", index), fields));
}

function asJsonFields(record: TextRecord): Fields {
  const fields: Fields = { name: record.get("NodeName") };
  for (const [key, jsonName] of Object.entries(JSON_NAMES)) fields[jsonName] = record.get(key);
  const load = numberAt(record.get("CPULoad"));
  fields.cpu_load = load === null ? null : Math.round(load * 100);
  return fields;
}

function nodeOf(name: string, fields: Fields): SlurmNode {
  if (fields.state === undefined) throw new InputError(`node ${name} has no state`);
  const cpus = nodeCpusOf(fields.cpus);
  const memoryMib = amountOf(fields.real_memory);
  const systemMib =
    fields.specialized_memory === undefined ? 0 : amountOf(fields.specialized_memory);
  const gpus = gpusOf(fields.gres);
  const loadHundredths = amountOf(fields.cpu_load);
  const cores = times(nodeCpusOf(fields.sockets), nodeCpusOf(fields.cores));
  const node = {
    name,
    partitions: wordsOf(fields.partitions) ?? [],
    available_features: featuresOf(fields.features),
    active_features: featuresOf(fields.active_features),
    state_flags: stateFlagsOf(fields.state, fields.state_flags),
    gpu_type: gpus.type,
    cpu_load: loadHundredths === null ? null : loadHundredths / 100,
    cpus_total: cpus,
    cpus_allocatable:
      fields.effective_cpus === undefined ? cpus : nodeCpusOf(fields.effective_cpus),
    cpus_allocated: nodeCpusOf(fields.alloc_cpus),
    memory_mib_total: memoryMib,
    memory_mib_allocatable: less(memoryMib, systemMib),
    memory_mib_allocated: amountOf(fields.alloc_memory),
    gpus_total: gpus.count,
    gpus_allocatable: less(gpus.count, gpusOf(fields.gres_drained ?? "").count),
    // Only `scontrol -d` tells the use.
    gpus_allocated: gpus.count === 0 ? 0 : gpusOf(fields.gres_used).count,
  };
  const cpusPerCore = cpus && cores ? Math.ceil(cpus / cores) : null;
  return { node, cpusPerCore, architecture: wordsOf(fields.architecture)?.[0] };
}

/** A feature that is not a literal name cannot be asked for, so nothing is lost with it. */
function featuresOf(value: unknown): string[] | null {
  return wordsOf(value)?.filter(isLiteralFeature) ?? null;
}

function less(amount: number | null, part: number | null): number | null {
  return amount === null || part === null || part > amount ? null : amount - part;
}

/** A node's state and flags, in today's names. A flag that snug does not know is kept as it is. */
export function stateFlagsOf(...values: unknown[]): string[] {
  const states = values.flatMap((value) => wordsOf(value) ?? []);
  const words = states.flatMap((state) => state.replace(/\+$/, "+COMPLETING").split("+"));
  const flags = words.flatMap((word) => {
    const name = word.toUpperCase().replace(/[^A-Z0-9_]/g, "");
    const marked = [...word].flatMap((character) => MARKS[character] ?? []);
    return name === "" ? marked : [OLD_NAMES.get(name) ?? name, ...marked];
  });
  return flags.length === 0 ? ["UNKNOWN"] : [...new Set(flags)];
}
