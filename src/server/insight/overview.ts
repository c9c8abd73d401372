import type { OverviewView, TotalsView } from "../../api/insight.js";
import type { Sums } from "../../core/sizing/totals.js";
import type { Context } from "../context.js";
import { listWorkers } from "../operations/fleet.js";
import { jobView } from "../views.js";

const WASTEFUL_JOBS = 8;
const MIB_MS_PER_GIB_HOUR = 1024 * 3600 * 1000;

export async function overview({
  engine,
  store,
}: Pick<Context, "engine" | "store">): Promise<OverviewView> {
  const wasteful: OverviewView["wasteful"] = [];
  for (const [jobId, totals] of await store.totals.mostUnused(WASTEFUL_JOBS)) {
    const job = await store.catalog.job(jobId);
    if (job) wasteful.push({ job: jobView(job, job.rules), totals: totalsView(totals) });
  }
  return {
    paused: engine.meta.paused,
    waiting: await store.counts.inState("waiting"),
    running: engine.countRunning(),
    totals: totalsView(await store.totals.overall()),
    wasteful,
    workers: listWorkers(engine.state),
  };
}

export function totalsView(sums: Sums): TotalsView {
  return {
    attempts: sums.attempts,
    memory_kills: sums.memoryKills,
    granted_gib_hours: sums.grantedMibMs / MIB_MS_PER_GIB_HOUR,
    unused_gib_hours: sums.unusedMibMs / MIB_MS_PER_GIB_HOUR,
    saved_gib_hours: sums.savedMibMs === null ? null : sums.savedMibMs / MIB_MS_PER_GIB_HOUR,
  };
}
