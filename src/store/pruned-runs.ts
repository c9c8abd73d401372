/** What stays of a batch's pruned runs: how many ended in each way, and which commands they were. */
import type { Kysely } from "kysely";
import type { Run } from "../core/scheduler/run.js";
import { noEnds, type EndCounts } from "../core/states.js";
import { commandDigest } from "../system/sha256.js";
import type { PrunedRow, Tables } from "./schema.js";

/** A row holds up to 500 commands, so these take 85 MB at most. */
const ROWS_WITH_DIGESTS = 10_000;
const ROWS_PER_PAGE = 50;

export class PrunedRuns {
  constructor(private readonly db: Kysely<Tables>) {}

  async counts(batch: number): Promise<EndCounts> {
    const rows = this.db.selectFrom("pruned_runs").where("batch_id", "=", batch);
    const counts = noEnds();
    for (const row of await rows.select(["state", "count"]).execute())
      counts[row.state] += row.count;
    return counts;
  }

  /** The pruned runs of a job in one folder whose commands are still known, oldest first. */
  async *ofJob(jobId: string, cwd: string): AsyncGenerator<PrunedRow[]> {
    for (let above: number | undefined = 0; above !== undefined;) {
      const rows: PrunedRow[] = await this.db
        .selectFrom("pruned_runs")
        .selectAll()
        .where("job_id", "=", jobId)
        .where("last_id", ">", above)
        .orderBy("last_id")
        .limit(ROWS_PER_PAGE)
        .execute();
      yield rows.filter((row) => row.cwd === cwd && row.digests !== "");
      above = rows[ROWS_PER_PAGE - 1]?.last_id;
    }
  }
}

export async function recordPruned(db: Kysely<Tables>, runs: Run[]): Promise<void> {
  const rows = new Map<string, PrunedRow>();
  for (const { id, batch, job, spec, stage, argv, files } of runs) {
    if (batch === null || stage.kind !== "ended") continue;
    const { state } = stage;
    const shared = { batch_id: batch.id, job_id: job.id, cwd: spec.settings.cwd, state };
    const key = JSON.stringify(shared);
    const row = rows.get(key) ?? { ...shared, last_id: id, count: 0, digests: "" };
    row.last_id = Math.max(row.last_id, id);
    row.digests += `${row.count === 0 ? "" : ","}${commandDigest(argv, files)}`;
    row.count += 1;
    rows.set(key, row);
  }
  if (rows.size > 0)
    await db
      .insertInto("pruned_runs")
      .values([...rows.values()])
      .execute();
}

export async function dropOldDigests(db: Kysely<Tables>): Promise<void> {
  const newestFirst = db.selectFrom("pruned_runs").select("last_id").orderBy("last_id", "desc");
  await db
    .updateTable("pruned_runs")
    .set({ digests: "" })
    .where("last_id", "<=", newestFirst.limit(1).offset(ROWS_WITH_DIGESTS))
    .where("digests", "<>", "")
    .execute();
}
