import { configuredJobs, resolveRunSettings } from "../config/config.js";
import { valuesOf } from "../config/setting.js";
import { InputError } from "../core/errors.js";
import { MEASURING_MIB } from "../core/scheduler/partition.js";
import { askedMemoryText } from "../core/sizing/guess.js";
import { parseCpuShares, parseMemory, type ResourceRequest } from "../core/sizing/request.js";
import { connect } from "../shell/connect.js";
import { say } from "../shell/output/print.js";
import { currentConfig } from "../shell/project.js";
import { isKnownJob, unknownJobText } from "../shell/unknown-job.js";

/** Null where nothing was learned or declared. */
export interface JobRequest {
  cpus: number | null;
  memoryMib: number | null;
  gpus: number | null;
}

/** What a job of this project was learned to need; failing that, the least that it declares. */
export async function requestOfJob(
  name: string,
  { slurm = false }: { slurm?: boolean },
): Promise<JobRequest> {
  const config = await currentConfig();
  const { cpus, memory, gpus, sizing, learn } = valuesOf(resolveRunSettings(config, name, {}));
  const job = { project: config.project.folder, name };
  const client = connect();
  const [view, known] = await Promise.all([
    client.job(job, { cpus, memory, sizing, learn }),
    client.jobs(),
  ]);
  const configured = configuredJobs(config);
  if (!isKnownJob(job, known) && !configured.includes(name)) {
    throw new InputError(unknownJobText(job, known, configured));
  }
  const { learned } = view;
  const learnedMib = Math.max(learned.memory_mb ?? 0, learned.raised_mb ?? 0) || null;
  const floorMib = view.memory_guess?.floor ? view.memory_guess.mib : null;
  const declaredMib = declaredLeast(parseMemory(view.memory)) ?? floorMib;
  if (learnedMib !== null && declaredMib !== null) {
    say(
      `${name} declares ${askedMemoryText(view)} of memory; this is for what it was learned to need`,
    );
  }
  const leastCpus = declaredLeast(parseCpuShares(view.cpus));
  const measuringMib = slurm ? MEASURING_MIB.keeper : 0;
  return {
    cpus: learned.cpus ?? (leastCpus === null ? null : Math.ceil(leastCpus)),
    memoryMib: learnedMib === null ? declaredMib : learnedMib + measuringMib,
    gpus: gpus ?? null,
  };
}

function declaredLeast(request: ResourceRequest): number | null {
  return request.kind === "range" ? request.min : null;
}
