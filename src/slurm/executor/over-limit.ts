/** A job that asks for more than a site lets one job have, by a limit that snug could not foresee. */
import { amounts } from "../../core/scheduler/describe.js";
import { formatDuration } from "../../core/units.js";
import { runSlurm } from "../command.js";
import type { JobRow } from "../job-states.js";
import { isBeyondLimits, plainReason } from "../pending-reason.js";
import type { SlurmJob } from "./job.js";

const OVER_TIME = /MaxWall|MinutesPerJob|^PartitionTimeLimit$/;
const MINUTE_MS = 60_000;
const SCONTROL_MS = 20_000;

/** Takes the slack off a pending job's time where that may help. Else says why it can never start. */
export function reviewPending(job: SlurmJob, row: JobRow): string | null {
  const { request, size, timeoutMs, env } = job.order;
  const minutes = Math.ceil((timeoutMs ?? Infinity) / MINUTE_MS);
  const hasSlack = minutes * MINUTE_MS < (row.timeLimitMs ?? 0);
  if (OVER_TIME.test(row.reason) && hasSlack && job.shortenedAtMs === null) {
    job.shortenedAtMs = performance.now();
    const args = ["update", `JobId=${row.id}`, `TimeLimit=${minutes}`];
    void runSlurm({ program: "scontrol", args, env, timeLimitMs: SCONTROL_MS });
  }
  // The reason lags behind the change, and with several partitions it is that of only one.
  if (job.shortenedAtMs !== null && OVER_TIME.test(row.reason)) {
    if (performance.now() - job.shortenedAtMs < 2 * MINUTE_MS) return null;
  }
  if (request.partition?.includes(",")) return null;
  if (!isBeyondLimits(row.reason)) job.hasQueued ||= row.reason !== "None";
  if (!isBeyondLimits(row.reason) || job.hasQueued) return null;
  const time = row.timeLimitMs === null ? "" : `, for ${formatDuration(row.timeLimitMs)}`;
  const asked = `Slurm job ${row.id} asked ${request.partition} for ${amounts(size)}${time}`;
  return `${asked}; ${plainReason(row.reason)}`;
}
