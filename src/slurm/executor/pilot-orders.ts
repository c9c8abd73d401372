/** Which runs may share pilots, and what a pilot asks of Slurm. */
import { assert } from "../../core/errors.js";
import { valuesOf, type Labels } from "../../core/queues/labels.js";
import { hasUnknownMemory } from "../../core/scheduler/partition.js";
import { labelsOf, type Run } from "../../core/scheduler/run.js";
import type { Settings, SlurmRequest } from "../../core/scheduler/settings.js";
import type { ExecutorParts } from "../../server/launch/executor.js";
import { packagePath } from "../../system/package-path.js";
import { sha256 } from "../../system/sha256.js";
import { siteMemoryFlags } from "../site-memory.js";
import { environmentOf } from "./orders.js";
import { PILOT_LEAVING_MS, PILOT_OWN_MIB, type PilotPlan } from "./pilot-plan.js";
import { pilotFolder, pilotPath, type PilotRecord } from "./pilot.js";

const POOL_PREFIX = "pilots:";

/** These differ from one command of a shell to the next, and each run gets its own. */
const PASSING = new Set(["PWD", "OLDPWD", "SHLVL", "_"]);

/** A pilot's runs get its environment, so only runs submitted in the same one share it. */
export function pilotPool(
  request: SlurmRequest,
  env: Record<string, string>,
  { extraEnv, gpus }: Settings,
): string {
  const lasting = Object.entries(env).filter(([name]) => !PASSING.has(name) && !(name in extraEnv));
  const { partition, account, qos, flags } = request;
  const alike = JSON.stringify([partition, account, qos, flags, gpus, lasting.sort()]);
  return POOL_PREFIX + sha256(alike).slice(0, 12);
}

/** Null for labels that are not those of pilots or their runs. */
export function pilotPoolOf(labels: Labels): string | null {
  return valuesOf(labels, "pool").find((pool) => pool.startsWith(POOL_PREFIX)) ?? null;
}

export function pilotRecord(
  { home, address: server, settings: { launcher } }: ExecutorParts,
  run: Run,
  { size, timeLimitMs, partition }: PilotPlan,
  { name, token }: { name: string; token: string },
): PilotRecord {
  const { slurm: request, extraEnv } = run.spec.settings;
  const pool = pilotPoolOf(labelsOf(run));
  assert(request && server && pool, `run ${run.id} can have pilots`);
  const shared = Object.entries(environmentOf(run)).filter(([key]) => !(key in extraEnv));
  const job = {
    name: `snug-${name}`,
    request,
    size,
    memoryFlags: siteMemoryFlags(request, size, partition),
    timeLimitMs,
    folder: pilotFolder(home),
    output: `${name}.out`,
    argv: [process.execPath, packagePath("dist/cli/slurm-pilot.cjs"), pilotPath(home, name)],
    env: Object.fromEntries(shared),
  };
  const memoryMib = hasUnknownMemory(partition) ? null : size.memoryMib - PILOT_OWN_MIB;
  const room = { cpus: size.cpus, memoryMib };
  const stayMs = timeLimitMs - PILOT_LEAVING_MS;
  const nodeOptions = job.env.NODE_OPTIONS;
  return { name, server, token, pool, launcher, nodeOptions, stayMs, ...room, job };
}
