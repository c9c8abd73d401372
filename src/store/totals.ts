/** Each job's running totals. They are added to in the commit that ends an attempt. */
import type { Kysely } from "kysely";
import { runtimeMsOf, type Attempt, type Run } from "../core/scheduler/run.js";
import {
  addAttempt,
  NO_TOTALS,
  type Baseline,
  type EndedAttempt,
  type JobTotals,
  type Sums,
} from "../core/sizing/totals.js";
import { chunks } from "./chunks.js";
import type { Tables, TotalsRow, Transact } from "./schema.js";

export class TotalsTable {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  async of(jobId: string): Promise<JobTotals> {
    return (await readTotals(this.db, [jobId])).get(jobId) ?? NO_TOTALS;
  }

  async overall(): Promise<Sums> {
    const sums = await this.db
      .selectFrom("job_totals")
      .select(({ fn }) => [
        fn.sum<number | null>("attempts").as("attempts"),
        fn.sum<number | null>("memory_kills").as("kills"),
        fn.sum<number | null>("granted_mib_ms").as("granted"),
        fn.sum<number | null>("unused_mib_ms").as("unused"),
        fn.sum<number | null>("saved_mib_ms").as("saved"),
      ])
      .executeTakeFirstOrThrow();
    return {
      attempts: sums.attempts ?? 0,
      memoryKills: sums.kills ?? 0,
      grantedMibMs: sums.granted ?? 0,
      unusedMibMs: sums.unused ?? 0,
      savedMibMs: sums.saved,
    };
  }

  /** By job id, the worst first. */
  async mostUnused(limit: number): Promise<Map<string, JobTotals>> {
    const unused = this.db.selectFrom("job_totals").selectAll().where("unused_mib_ms", ">", 0);
    const rows = await unused.orderBy("unused_mib_ms", "desc").limit(limit).execute();
    return new Map(rows.map((row) => [row.job_id, totalsOf(row)]));
  }

  /** By job id. */
  async setBaselines(baselines: Map<string, Baseline>): Promise<void> {
    await this.transact(async (db) => {
      const known = await readTotals(db, baselines.keys());
      for (const [jobId, baseline] of baselines) {
        const row = totalsRow(jobId, { ...(known.get(jobId) ?? NO_TOTALS), baseline });
        const { baseline_json } = row;
        await db
          .insertInto("job_totals")
          .values(row)
          .onConflict((taken) => taken.column("job_id").doUpdateSet({ baseline_json }))
          .execute();
      }
    });
  }
}

/** The new rows of the jobs whose attempts have ended. An attempt's end is committed only once. */
export async function totalsAfter(
  db: Kysely<Tables>,
  changes: { runs: Run[]; attempts: Attempt[] },
): Promise<TotalsRow[]> {
  if (!changes.attempts.some(({ result }) => result !== null)) return [];
  const runs = new Map(changes.runs.map((run) => [run.id, run]));
  const ended = changes.attempts.flatMap((attempt) => {
    const run = runs.get(attempt.id.run);
    const end = run && endOf(run, attempt);
    return run && end ? { jobId: run.job.id, end } : [];
  });
  const totals = await readTotals(db, new Set(ended.map(({ jobId }) => jobId)));
  for (const { jobId, end } of ended) {
    totals.set(jobId, addAttempt(totals.get(jobId) ?? NO_TOTALS, end));
  }
  return [...totals].map(([jobId, sums]) => totalsRow(jobId, sums));
}

function endOf(run: Run, attempt: Attempt): EndedAttempt | null {
  const { result, grant } = attempt;
  if (result === null) return null;
  return {
    runId: run.id,
    request: run.spec.settings.rules.memory,
    guessMib: run.spec.settings.rules.guess?.mib,
    grantedMib: grant.memoryMib,
    peakBytes: result.usage.peakMemoryBytes,
    // When a lost attempt really ended is not known.
    durationMs: result.outcome === "lost" ? 0 : runtimeMsOf(attempt, result),
    killedForMemory: result.outcome === "out_of_memory",
  };
}

async function readTotals(
  db: Kysely<Tables>,
  jobIds: Iterable<string>,
): Promise<Map<string, JobTotals>> {
  const totals = new Map<string, JobTotals>();
  for (const ids of chunks(jobIds)) {
    const rows = await db.selectFrom("job_totals").selectAll().where("job_id", "in", ids).execute();
    for (const row of rows) totals.set(row.job_id, totalsOf(row));
  }
  return totals;
}

function totalsOf(row: TotalsRow): JobTotals {
  return {
    attempts: row.attempts,
    memoryKills: row.memory_kills,
    grantedMibMs: row.granted_mib_ms,
    unusedMibMs: row.unused_mib_ms,
    savedMibMs: row.saved_mib_ms,
    baseline: JSON.parse(row.baseline_json) as Baseline | null,
    recentRuns: JSON.parse(row.recent_runs_json) as number[],
  };
}

function totalsRow(jobId: string, totals: JobTotals): TotalsRow {
  return {
    job_id: jobId,
    attempts: totals.attempts,
    memory_kills: totals.memoryKills,
    granted_mib_ms: totals.grantedMibMs,
    unused_mib_ms: totals.unusedMibMs,
    saved_mib_ms: totals.savedMibMs,
    baseline_json: JSON.stringify(totals.baseline),
    recent_runs_json: JSON.stringify(totals.recentRuns),
  };
}
