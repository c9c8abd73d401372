/** Pages through runs by id, so that a page costs the same wherever it is. */
import { sql, type Kysely, type SelectQueryBuilder } from "kysely";
import { fellShort, RUN_STATES, type RunState } from "../core/states.js";
import { inOrder, type RunQuery } from "./find-runs.js";
import { literally, mentions, soughtBy, type CaselessLike } from "./mentions.js";
import type { Tables } from "./schema.js";
import type { Stretch, SummaryTable } from "./summaries.js";

export interface Filter {
  state?: RunState;
  jobId?: string;
  batch?: number;
  text?: string;
  /** Only runs that had not ended before this time. */
  openSince?: number;
  /** Only runs that failed or were cancelled. */
  fellShort?: boolean;
  before?: number;
}

export interface Search extends Filter {
  limit: number;
  /** How many ids to look through, where no one index answers. Those that a summary rules out are free. */
  scan: number;
}

export interface Found {
  /** Newest first. */
  ids: number[];
  nextBefore: number | null;
}

/** Where one call looks. */
interface Plan {
  /** Newest first. */
  stretches: Stretch[];
  /** The id above which nothing is left to look at. It is 0 if no run is left at all. */
  floor: number;
}

type Runs = ReturnType<typeof inOrder>;

export class RunFinder {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly like: CaselessLike,
    private readonly summaries: SummaryTable,
  ) {}

  async page({ limit, scan, ...filter }: Search): Promise<Found> {
    const { stretches, floor } = await this.planOf(filter, scan);
    const ids: number[] = [];
    for (const runs of await this.matchesIn(stretches, filter)) {
      const rows = await runs
        .select("id")
        .limit(limit + 1 - ids.length)
        .execute();
      ids.push(...rows.map((row) => row.id));
      if (ids.length > limit)
        return { ids: ids.slice(0, limit), nextBefore: ids[limit - 1] ?? null };
    }
    return { ids, nextBefore: floor === 0 ? null : floor + 1 };
  }

  /** Counts the matches by state, and reads at most `scan` runs for it. A state may have several rows. */
  async count(
    filter: Filter,
    scan: number,
  ): Promise<{ rows: { state: RunState; runs: number }[]; isExact: boolean }> {
    const { stretches, floor } = await this.planOf(filter, scan);
    const rows: { state: RunState; runs: number }[] = [];
    for (const runs of await this.matchesIn(stretches, filter)) {
      const counted = this.db
        .selectFrom(runs.select("state").limit(scan).as("found"))
        .select((found) => ["state", found.fn.countAll<number>().as("runs")])
        .groupBy("state");
      rows.push(...(await counted.execute()));
    }
    return { rows, isExact: floor === 0 && rows.reduce((sum, row) => sum + row.runs, 0) < scan };
  }

  async jobIdsStartingWith(prefix: string): Promise<string[]> {
    const named = sql<boolean>`name like ${`${literally(prefix)}%`} escape '!'`;
    const rows = await this.db.selectFrom("jobs").select("id").where(named).execute();
    return rows.map((row) => row.id);
  }

  /** A query for each stretch, newest first. */
  private async matchesIn(stretches: Stretch[], filter: Filter): Promise<Runs[]> {
    if (stretches.length === 0) return [];
    const { state, jobId, batch, text, openSince } = filter;
    let runs = inOrder(this.db, { states: state && [state], batch, jobId, newestFirst: true });
    if (filter.fellShort) runs = runs.where("state", "in", RUN_STATES.filter(fellShort));
    if (openSince !== undefined) {
      runs = runs.where(sql<boolean>`(ended_at is null or ended_at >= ${openSince})`);
    }
    if (text !== undefined) runs = runs.where(await mentions(this.db, text, this.like));
    return stretches.map(({ above, through }) =>
      runs.where("id", ">", above).where("id", "<=", through),
    );
  }

  private async planOf(filter: Filter, scan: number): Promise<Plan> {
    const { state, jobId, batch, text, openSince, before = Number.MAX_SAFE_INTEGER } = filter;
    const conditions = [state, jobId, batch].filter((given) => given !== undefined).length;
    if ((text ?? openSince ?? filter.fellShort) === undefined && conditions <= 1) {
      return { stretches: [{ above: 0, through: before - 1 }], floor: 0 };
    }
    const all = await this.spanOf({
      ...(batch === undefined ? { jobId } : { batch }),
      below: before,
    });
    if (all === null) return { stretches: [], floor: 0 };

    const stretches: Stretch[] = [];
    let left = scan;
    const candidates = text === undefined ? [all] : this.summaries.candidates(soughtBy(text), all);
    for await (const { above, through } of candidates) {
      const floor = Math.max(above, through - left);
      const last = stretches.at(-1);
      if (last?.above === through) last.above = floor;
      else stretches.push({ above: floor, through });
      left -= through - floor;
      if (left === 0) return { stretches, floor: floor > all.above ? floor : 0 };
    }
    return { stretches, floor: 0 };
  }

  /** From the oldest to the newest of these runs; null if there are none. */
  private async spanOf(query: RunQuery): Promise<Stretch | null> {
    const end = (newestFirst: boolean): SelectQueryBuilder<Tables, "runs", { id: number }> =>
      inOrder(this.db, { ...query, newestFirst, limit: 1 }).select("id");
    const { oldest, newest } = await this.db
      .selectNoFrom([end(false).as("oldest"), end(true).as("newest")])
      .executeTakeFirstOrThrow();
    return oldest === null || newest === null ? null : { above: oldest - 1, through: newest };
  }
}
