/** snug's workers as Slurm's nodes. Every partition, whatever its name, has them all. */
import type { WorkerView } from "../../api/views.js";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { isMachine } from "../../core/scheduler/partition.js";
import { connect } from "../../shell/connect.js";
import { itemsOf } from "./call.js";

const MAX_HOSTS = 65_536;

/** Each state's short and long name. */
export const NODE_STATES = {
  idle: "idle",
  mix: "mixed",
  alloc: "allocated",
  drng: "draining",
  drain: "drained",
  down: "down",
} as const;
export type NodeState = keyof typeof NODE_STATES;

export async function listNodes(): Promise<WorkerView[]> {
  return (await connect().workers()).filter(isMachine);
}

export function nodeStateOf(worker: WorkerView): NodeState {
  if (worker.state === "away") return "down";
  if (worker.state !== "ready") return worker.running > 0 ? "drng" : "drain";
  if (worker.running === 0) return "idle";
  return allocatedCpus(worker) < worker.cpus ? "mix" : "alloc";
}

export function allocatedCpus({ granted_cpus, cpus }: WorkerView): number {
  return Math.min(cpus, Math.ceil(granted_cpus));
}

/** Packed attempts may be granted more than there is, which no node of Slurm's would show. */
export function allocatedMib({ granted_memory_mib, memory_mib }: WorkerView): number {
  return Math.min(memory_mib, granted_memory_mib);
}

export function gresOf({ gpus }: WorkerView): string {
  return gpus > 0 ? `gpu:${gpus}` : "(null)";
}

/** The names in a list such as `cn[01-03,7],login`. */
export function hostsOf(list: string): string[] {
  const refuse = (remedy: string): never => {
    throw new InputError(`Invalid hostlist: ${excerpt(list)}; ${remedy}`);
  };
  const hosts: string[] = [];
  const pending = list.split(/\s+/).flatMap(itemsOf).reverse();
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (!/[[\]]/.test(name)) {
      hosts.push(name);
      continue;
    }
    const [, before, ranges = "", after] = /^([^[\]]*)\[([^[\]]*)\](.*)$/.exec(name) ?? [];
    for (const range of ranges.split(",").reverse()) {
      const [, low = "", high = low] = /^(\d{1,15})(?:-(\d{1,15}))?$/.exec(range) ?? [];
      if (low === "" || Number(low) > Number(high)) refuse("give one like cn[01-03,7],login");
      const count = hosts.length + pending.length + Number(high) - Number(low);
      if (count >= MAX_HOSTS) refuse(`give at most ${MAX_HOSTS} hosts`);
      for (let number = Number(high); number >= Number(low); number -= 1) {
        pending.push(`${before}${String(number).padStart(low.length, "0")}${after}`);
      }
    }
  }
  return hosts;
}
