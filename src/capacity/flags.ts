/** The flags of `snug capacity`. They have no twins in snug.toml, as each asks a question of its own. */
import * as kinds from "../config/kinds.js";
import type { SettingTable } from "../config/setting.js";
import { CAPACITY_LIMITS, DEFAULT_MAX_AGE_SECONDS } from "../core/capacity/index.js";
import { InputError } from "../core/errors.js";
import { parseSizeBytes } from "../core/sizing/request.js";
import { MIB } from "../core/units.js";
import { parseTime } from "../input/time.js";

export interface CapacityFlags {
  partition: string;
  target: string;
  feature: string[];
  cpus: number;
  memory_mib: number;
  /** In MiB. */
  memory: number;
  job: string;
  gpus: number;
  gpu_type: string;
  exclusive_node: boolean;
  max_slots_per_node: number;
  max_age_seconds: number;
  /** In milliseconds. */
  generated_at: number;
}

const name = kinds.text(CAPACITY_LIMITS.nameLength);
const positive = kinds.wholeNumber(1, CAPACITY_LIMITS.amount);
const zeroOrMore = kinds.wholeNumber(0, CAPACITY_LIMITS.amount);

const sizeMib: kinds.Kind<number> = {
  parse(raw) {
    const typed = kinds.scalar(raw);
    return typed === "0" ? 0 : Math.ceil(parseSizeBytes(typed) / MIB);
  },
};

export const timeMs: kinds.Kind<number> = {
  parse(raw) {
    const ms = parseTime(kinds.scalar(raw).trim());
    if (ms !== null) return ms;
    throw new InputError("give an RFC 3339 time with its zone, such as 2026-01-01T12:00:00Z");
  },
};

export const CAPACITY_FLAGS: SettingTable<CapacityFlags> = {
  partition: { kind: name, argument: "NAME", short: "-p", help: "the partition, or the pool" },
  target: { kind: name, argument: "NAME", help: "the kind of host, if there are several" },
  feature: {
    kind: kinds.listOf(name, CAPACITY_LIMITS.names),
    argument: "NAME",
    help: "a required feature, or label KEY=VALUE",
  },
  cpus: { kind: positive, argument: "N", builtIn: 1, help: "CPUs of one job" },
  memory_mib: { kind: zeroOrMore, argument: "N", help: "its memory; with --slurm, 0 is a node's" },
  memory: { kind: sizeMib, argument: "SIZE", help: "the same with a unit, such as 8G" },
  job: { kind: name, argument: "NAME", help: "ask for what this job was learned to need" },
  gpus: { kind: zeroOrMore, argument: "N", help: "GPUs of one job" },
  gpu_type: { kind: name, argument: "TYPE", help: "their type" },
  exclusive_node: {
    kind: kinds.yesOrNo,
    argument: "true|false",
    help: "whether each job takes a node of its own",
  },
  max_slots_per_node: { kind: positive, argument: "N", help: "the most such jobs on one node" },
  max_age_seconds: {
    kind: kinds.wholeNumber(0, Number.MAX_SAFE_INTEGER),
    argument: "N",
    builtIn: DEFAULT_MAX_AGE_SECONDS,
    help: "refuse an older snapshot",
  },
  generated_at: { kind: timeMs, argument: "TIME", help: "judge a snapshot file as of this time" },
};
