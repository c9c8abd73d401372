import { sql, type Kysely, type RawBuilder } from "kysely";
import type { Run } from "../core/scheduler/run.js";
import { chunks } from "./chunks.js";
import { recount } from "./counts.js";
import { deleteEdges } from "./dependencies.js";
import { inOrder, matching } from "./find-runs.js";
import { pagesOf } from "./pages.js";
import { dropOldDigests, recordPruned } from "./pruned-runs.js";
import type { Meta, Tables, Transact } from "./schema.js";
import { BLOCK_RUNS } from "./summaries.js";
import { writeMeta } from "./write.js";

/** Ended runs up to this id are due, and so are those that ended before this time. */
export interface PruneRule {
  throughId: number;
  endedBefore: number;
}

/** How many rows one statement looks through. */
const SCANNED_ROWS = 5000;

/** Removes ended runs and whatever only they used. */
export class Pruning {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  /** What is due now under a server's settings, or past another age. */
  async rule(keep: { keepRuns: number; keepMs: number }, olderThanMs?: number): Promise<PruneRule> {
    return {
      throughId: await this.newestBeyond(keep.keepRuns),
      endedBefore: Date.now() - (olderThanMs ?? keep.keepMs),
    };
  }

  /** The newest ended run that is not among the newest `keep`; 0 if there is none. */
  async newestBeyond(keep: number): Promise<number> {
    let left = keep;
    for await (const within of stretches(this.db, "runs", "id")) {
      const ended = this.db.selectFrom("runs").where(within).where("ended_at", "is not", null);
      const counted = ended.select((rows) => rows.fn.countAll<number>().as("runs"));
      const { runs } = await counted.executeTakeFirstOrThrow();
      if (runs > left) {
        const newest = ended.select("id").orderBy("id", "desc").limit(1).offset(left);
        return (await newest.executeTakeFirst())?.id ?? 0;
      }
      left -= runs;
    }
    return 0;
  }

  /**
   * The runs that the rule lets go, newest first. A batch loses only its successes until all its
   * runs are due, so that it can be retried in full.
   */
  async *candidates(rule: PruneRule): AsyncGenerator<number[]> {
    const spent = new Map<number, boolean>();
    for await (const within of stretches(this.db, "runs", "id")) {
      const due = this.db.selectFrom("runs").where(within).where(isDue(rule));
      const kept: number[] = [];
      const batches = due.where("state", "<>", "succeeded").select("batch_id").distinct();
      for (const { batch_id: batch } of await batches.execute()) {
        if (batch === null) continue;
        if (!spent.has(batch)) spent.set(batch, await this.isSpent(batch, rule));
        if (!spent.get(batch)) kept.push(batch);
      }
      // No batch has the id 0.
      const goes = sql<boolean>`(batch_id is null or batch_id not in (${sql.join([0, ...kept])})
        or state = 'succeeded')`;
      const rows = await due.where(goes).select("id").orderBy("id", "desc").execute();
      yield* chunks(rows.map((row) => row.id));
    }
  }

  /** The runs that may be pruned together: no run that stays depends on one of them. */
  async withoutAwaited<Item extends { id: number }>(runs: Item[]): Promise<Item[]> {
    if (runs.length === 0) return runs;
    const ids = runs.map((run) => run.id);
    const isAwaited = sql<boolean>`exists (select 1 from dependencies
      where after_id = runs.id and run_id not in (${sql.join(ids)}))`;
    const rows = await matching(this.db, { ids }).select("id").where(isAwaited).execute();
    const awaited = new Set(rows.map((row) => row.id));
    if (awaited.size === 0) return runs;
    return this.withoutAwaited(runs.filter((run) => !awaited.has(run.id)));
  }

  async removeRuns(runs: Run[], meta: Partial<Meta>): Promise<void> {
    const ids = runs.map((run) => run.id);
    await this.transact(async (db) => {
      await db.deleteFrom("memory_traces").where("run_id", "in", ids).execute();
      await db.deleteFrom("outputs").where("run_id", "in", ids).execute();
      await db.deleteFrom("created_paths").where("run_id", "in", ids).execute();
      await db.deleteFrom("attempts").where("run_id", "in", ids).execute();
      await deleteEdges(db, { end: "run_id", ids });
      await recount(db, ids, []);
      await db.deleteFrom("runs").where("id", "in", ids).execute();
      await recordPruned(db, runs);
      await writeMeta(db, meta);
    });
  }

  async removeUnused(): Promise<void> {
    await this.removeUnless("submissions", "key", sql`id >= first_id and id < first_id + count`);
    await this.removeUnless("batches", "id", sql`batch_id = batches.id`);
    const size = sql.lit(BLOCK_RUNS);
    const inBlock = sql`id > block * ${size} and id <= (block + 1) * ${size}`;
    await this.removeUnless("run_summaries", "block", inBlock);
    await this.removeUnnamed("specs", "runs", "spec_id");
    await this.removeUnnamed("environments", "specs", "environment_id");
    await this.transact(dropOldDigests);
  }

  async stdinPaths(): Promise<Set<string | null>> {
    return this.valuesOf("specs", "stdin_path");
  }

  private async isSpent(batch: number, rule: PruneRule): Promise<boolean> {
    for await (const page of pagesOf(this.db, { batch, newestFirst: true })) {
      const staying = inOrder(this.db, { ...page, limit: 1 }).where(
        sql<boolean>`not ${isDue(rule)}`,
      );
      if (await staying.select("id").executeTakeFirst()) return false;
    }
    return true;
  }

  /** Removes the rows for which no run meets the condition. */
  private async removeUnless(
    table: keyof Tables,
    key: string,
    ofRun: RawBuilder<unknown>,
  ): Promise<void> {
    const unused = sql<boolean>`not exists (select 1 from runs where ${ofRun})`;
    for await (const within of stretches(this.db, table, key)) {
      await this.transact((db) => db.deleteFrom(table).where(within).where(unused).execute());
    }
  }

  /** Removes the rows whose id is nowhere in a column that has no index. */
  private async removeUnnamed(
    table: "specs" | "environments",
    user: "runs" | "specs",
    column: string,
  ): Promise<void> {
    const named = await this.valuesOf(user, column);
    const unused = [...(await this.valuesOf(table, "id"))].filter((id) => !named.has(id));
    for (const ids of chunks(unused)) {
      await this.transact((db) => db.deleteFrom(table).where("id", "in", ids).execute());
    }
  }

  private async valuesOf(table: keyof Tables, column: string): Promise<Set<string | null>> {
    const values = new Set<string | null>();
    const value = sql.ref<string | null>(column).as("value");
    for await (const within of stretches(this.db, table, "id")) {
      const rows = await this.db.selectFrom(table).select(value).distinct().where(within).execute();
      for (const row of rows) values.add(row.value);
    }
    return values;
  }
}

function isDue({ throughId, endedBefore }: PruneRule): RawBuilder<boolean> {
  return sql`(ended_at is not null and (id <= ${throughId} or ended_at < ${endedBefore}))`;
}

/** Conditions that cover a table by its key, from the highest down, a bounded stretch each. */
async function* stretches(
  db: Kysely<Tables>,
  table: keyof Tables,
  column: string,
): AsyncGenerator<RawBuilder<boolean>> {
  const key = sql.ref<number | string>(column);
  for (let below = sql<boolean>`true`; ;) {
    const rest = db.selectFrom(table).select(key.as("key")).where(below).orderBy(key, "desc");
    const last = await rest
      .limit(1)
      .offset(SCANNED_ROWS - 1)
      .executeTakeFirst();
    yield last === undefined ? below : sql`(${below} and ${key} >= ${last.key})`;
    if (last === undefined) return;
    below = sql`${key} < ${last.key}`;
  }
}
