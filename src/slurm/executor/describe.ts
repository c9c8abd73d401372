/** Why a job that snug has asked for is not running, in words and as data. */
import { amounts } from "../../core/scheduler/describe.js";
import type { ExecutorWait } from "../../server/launch/executor.js";
import type { JobRow } from "../job-states.js";
import { plainReason } from "../pending-reason.js";
import type { SlurmJob } from "./job.js";
import type { Site } from "./site.js";

export function describeWait(job: SlurmJob, row: JobRow | null, site: Site): ExecutorWait {
  const { size, request } = job.order;
  const pending = row?.state === "PENDING" ? row : null;
  const facts = {
    kind: "slurm" as const,
    partition: request.partition,
    need: size,
    slurmJob: job.id,
    slurmReason: pending?.reason ?? null,
  };
  const asks = `asks ${request.partition} for ${amounts(size)}`;
  if (job.stage !== "sent") {
    const obstacle = site.obstacle(job);
    const why = obstacle === null ? "it is being submitted" : `${obstacle}; snug keeps trying`;
    return { text: `it ${asks}; ${why}`, facts };
  }
  const stale = site.problem === null ? "" : `; that may be out of date, as ${site.problem}`;
  return { text: `Slurm job ${job.id} ${asks}; ${describeRow(row)}${stale}`, facts };
}

function describeRow(row: JobRow | null): string {
  if (row === null) return "Slurm has yet to say more";
  if (row.state !== "PENDING") return `it is ${row.state} there, and the command has yet to begin`;
  const start = row.startText === null ? "" : `; Slurm expects it to start by ${row.startText}`;
  return `${plainReason(row.reason)}${start}`;
}
