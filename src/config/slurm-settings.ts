/** Every key of `[slurm]`. */
import { SLURM_OPTIONS } from "../api/run-options.js";
import { parseNodePattern, type TargetMap } from "../core/capacity/targets.js";
import { InputError } from "../core/errors.js";
import { blaming, excerpt } from "./blame.js";
import type { Config } from "./config.js";
import * as kinds from "./kinds.js";
import { mergeLayers, valuesOf, type SettingTable } from "./setting.js";
import { SLURM_JOB_SETTINGS, slurmName } from "./slurm-job-settings.js";

export interface SlurmSettings {
  partition: string | null;
  account: string | null;
  qos: string | null;
  /** Further arguments of `sbatch`, one to an entry. */
  flags: string[];
  /** Ask with `--mem-per-cpu`, for sites that refuse `--mem`. */
  mem_per_cpu: boolean;
  max_in_flight: number;
  pilots: number;
  targets: TargetMap;
  /** In milliseconds. */
  query_timeout: number;
  /** In milliseconds. */
  cache_for: number;
}

const SLURM_DEFAULTS: SlurmSettings = {
  partition: null,
  account: null,
  qos: null,
  flags: [],
  mem_per_cpu: false,
  max_in_flight: SLURM_OPTIONS.max_in_flight.builtIn,
  pilots: 0,
  targets: {},
  query_timeout: 10_000,
  cache_for: 5000,
};

const MAX_TARGETS = 1000;
const MAX_PATTERNS = 1000;
const MAX_TEXT_LENGTH = 4096;
const MAX_QUERY_MS = 120_000;

const nodePattern: kinds.Kind<string> = {
  parse(raw, folder) {
    const pattern = kinds.text(MAX_TEXT_LENGTH).parse(raw, folder).trim();
    parseNodePattern(pattern);
    return pattern;
  },
};

const targetMap: kinds.Kind<TargetMap> = {
  show: (map) => Object.keys(map).join(", "),
  merge: (stronger, weaker) => ({ ...weaker, ...stronger }),
  parse(raw, folder) {
    if (!kinds.isTable(raw)) throw new InputError('write [slurm.targets], then NAME = "cn[1-8]"');
    const entries = Object.entries(raw);
    if (entries.length > MAX_TARGETS) throw new InputError(`give at most ${MAX_TARGETS} targets`);
    const patterns = kinds.listOf(nodePattern, MAX_PATTERNS);
    return Object.fromEntries(
      entries.map(([target, nodes]) =>
        blaming(excerpt(target), () => [
          slurmName.parse(target, folder),
          patterns.parse(nodes, folder),
        ]),
      ),
    );
  },
};

const { sbatch_flags: sbatchFlags, ...forEveryRun } = SLURM_JOB_SETTINGS;

export const SLURM_SETTINGS: SettingTable<SlurmSettings> = {
  ...forEveryRun,
  flags: sbatchFlags,
  targets: { kind: targetMap, help: "the nodes of each target" },
  query_timeout: {
    kind: kinds.duration(100, MAX_QUERY_MS),
    builtIn: SLURM_DEFAULTS.query_timeout,
    help: "how long to wait for Slurm's answer",
  },
  cache_for: {
    kind: kinds.duration(100, MAX_QUERY_MS),
    builtIn: SLURM_DEFAULTS.cache_for,
    help: "how long an observation is used again",
  },
};

/** The project's file, then the user's own, then the built-in values. */
export function slurmSettingsOf({ files }: Config): SlurmSettings {
  const layers = files.map((file) => file.slurm);
  return { ...SLURM_DEFAULTS, ...valuesOf(mergeLayers(SLURM_SETTINGS, layers)) };
}
