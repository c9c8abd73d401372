import { sql, type Kysely } from "kysely";
import { inOrder, OPEN_STATES } from "./find-runs.js";
import type { Tables } from "./schema.js";
import type { Transact } from "./transact.js";

export interface PruneRule {
  /** Ended runs up to this id go, and so do those that ended before this time. */
  throughId: number;
  endedBefore: number;
}

/** Removes ended runs and whatever only they used. */
export class Pruning {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  /** The newest ended run that is not among the newest `keep`; 0 if there is none. */
  async newestBeyond(keep: number): Promise<number> {
    const ended = inOrder(this.db, { newestFirst: true, limit: 1 }).where(
      "ended_at",
      "is not",
      null,
    );
    return (await ended.select("id").offset(keep).executeTakeFirst())?.id ?? 0;
  }

  /** The next runs that the rule lets go. One that an open run comes after stays. */
  async candidates(rule: PruneRule, above: number, limit: number): Promise<number[]> {
    const awaited = this.db
      .selectFrom("dependencies")
      .innerJoin("runs as dependant", "dependant.id", "run_id")
      .select("after_id")
      .where("dependant.state", "in", OPEN_STATES);
    const rows = await inOrder(this.db, { above, limit })
      .select("id")
      .where("ended_at", "is not", null)
      .where((run) =>
        run.or([run("id", "<=", rule.throughId), run("ended_at", "<", rule.endedBefore)]),
      )
      .where("id", "not in", awaited)
      .execute();
    return rows.map((row) => row.id);
  }

  async removeRuns(ids: number[]): Promise<void> {
    await this.transact(async (db) => {
      await db.deleteFrom("memory_traces").where("run_id", "in", ids).execute();
      await db.deleteFrom("created_paths").where("run_id", "in", ids).execute();
      await db.deleteFrom("attempts").where("run_id", "in", ids).execute();
      await db.deleteFrom("dependencies").where("run_id", "in", ids).execute();
      await db.deleteFrom("dependencies").where("after_id", "in", ids).execute();
      await db.deleteFrom("runs").where("id", "in", ids).execute();
    });
  }

  async removeUnused(): Promise<void> {
    await this.transact(async (db) => {
      await sql`delete from submissions
        where not exists (select 1 from runs where id >= first_id and id < first_id + count)`.execute(
        db,
      );
      await sql`delete from batches
        where not exists (select 1 from runs where batch_id = batches.id)`.execute(db);
      await sql`delete from specs where id not in (select distinct spec_id from runs)`.execute(db);
      await sql`delete from environments
        where id not in (select distinct environment_id from specs)`.execute(db);
    });
  }

  async stdinPaths(): Promise<Set<string | null>> {
    const rows = await this.db.selectFrom("specs").select("stdin_path").distinct().execute();
    return new Set(rows.map((row) => row.stdin_path));
  }
}
