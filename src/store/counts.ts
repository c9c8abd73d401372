/** How many stored runs each batch has in each state. Every write keeps it, so no reader counts rows. */
import { sql, type Kysely } from "kysely";
import { noEnds, OPEN_STATES, RUN_STATES, type RunState } from "../core/states.js";
import { chunks, evenChunks } from "./chunks.js";
import type { RunRow, Tables } from "./schema.js";

/** The runs that are in no batch are counted under this id. */
export const SINGLE_RUNS = 0;

export type RunCounts = Record<RunState, number>;
type Counted = Pick<RunRow, "batch_id" | "state">;

export class CountsTable {
  constructor(private readonly db: Kysely<Tables>) {}

  /** Of one batch, or of `SINGLE_RUNS`. Pruned runs are left out. */
  async ofBatch(batch: number): Promise<RunCounts> {
    const counts = { ...noEnds(), running: 0, waiting: 0 };
    const rows = this.db.selectFrom("run_counts").where("state", "in", RUN_STATES);
    for (const row of await rows.where("batch_id", "=", batch).selectAll().execute())
      counts[row.state] = row.runs;
    return counts;
  }

  async inState(state: RunState): Promise<number> {
    const rows = this.db.selectFrom("run_counts").where("state", "=", state);
    const sum = rows.select((counts) => counts.fn.sum<number | null>("runs").as("runs"));
    return (await sum.executeTakeFirstOrThrow()).runs ?? 0;
  }

  /** The batches that have runs in one of these states, oldest first unless asked otherwise. */
  async batches(query: {
    states?: readonly RunState[];
    newestFirst?: boolean;
    limit?: number;
  }): Promise<number[]> {
    const batches = this.db
      .selectFrom("run_counts")
      .where("state", "in", query.states ?? OPEN_STATES)
      .where("batch_id", "<>", SINGLE_RUNS)
      .select("batch_id")
      .distinct()
      .orderBy("batch_id", query.newestFirst ? "desc" : "asc");
    const rows = await (query.limit ? batches.limit(query.limit) : batches).execute();
    return rows.map((row) => row.batch_id);
  }
}

/** Call it before the runs with these ids are replaced by `next`, or are removed. */
export async function recount(db: Kysely<Tables>, ids: number[], next: Counted[]): Promise<void> {
  const changes = new Map<string, Tables["run_counts"]>();
  const add = ({ batch_id, state }: Counted, runs: number): void => {
    const key = `${batch_id} ${state}`;
    const change = changes.get(key) ?? { batch_id: batch_id ?? SINGLE_RUNS, state, runs: 0 };
    change.runs += runs;
    changes.set(key, change);
  };
  for (const run of next) add(run, 1);
  for (const some of evenChunks(ids)) {
    const stored = db.selectFrom("runs").select(["batch_id", "state"]).where("id", "in", some);
    for (const run of await stored.execute()) add(run, -1);
  }

  for (const rows of chunks([...changes.values()].filter(({ runs }) => runs !== 0))) {
    const sums = await db
      .insertInto("run_counts")
      .values(rows)
      .onConflict((taken) =>
        taken
          .columns(["state", "batch_id"])
          .doUpdateSet({ runs: sql`run_counts.runs + excluded.runs` }),
      )
      .returningAll()
      .execute();
    for (const { state, batch_id, runs } of sums) {
      if (runs > 0 || batch_id === SINGLE_RUNS) continue;
      const row = db.deleteFrom("run_counts").where("state", "=", state);
      await row.where("batch_id", "=", batch_id).execute();
    }
  }
}
