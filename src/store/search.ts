/** Pages through runs by id, so that a page costs the same wherever it is. */
import { sql, type Kysely, type RawBuilder } from "kysely";
import type { RunState } from "../core/states.js";
import { inOrder } from "./find-runs.js";
import type { Tables } from "./schema.js";

/** The database's operator for a pattern that ignores case. */
export type CaselessLike = "like" | "ilike";

export interface Search {
  state?: RunState;
  jobId?: string;
  batch?: number;
  text?: string;
  /** Only runs that had not ended before this time. */
  openSince?: number;
  before?: number;
  limit: number;
  /** How many ids to look through, where no one index answers the search. */
  scan: number;
}

export interface Found {
  /** Newest first. */
  ids: number[];
  nextBefore: number | null;
}

export class RunFinder {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly like: CaselessLike,
  ) {}

  async page(search: Search): Promise<Found> {
    const { state, jobId, batch, text, openSince, before, limit } = search;
    const conditions = [state, jobId, batch].filter((given) => given !== undefined).length;
    const indexed = text === undefined && openSince === undefined && conditions <= 1;
    const above = indexed ? 0 : Math.max(0, (await this.newestId(before)) - search.scan);
    const states = state && [state];
    const range = { above, below: before, newestFirst: true, limit: limit + 1 };
    let query = inOrder(this.db, { states, batch, jobId, ...range });
    if (openSince !== undefined) {
      query = query.where(sql<boolean>`(ended_at is null or ended_at >= ${openSince})`);
    }
    if (text !== undefined) query = query.where(mentions(text, this.like));

    const ids = (await query.select("id").execute()).map((row) => row.id);
    if (ids.length <= limit) return { ids, nextBefore: above === 0 ? null : above + 1 };
    return { ids: ids.slice(0, limit), nextBefore: ids[limit - 1] ?? null };
  }

  async jobIdsStartingWith(prefix: string): Promise<string[]> {
    const named = sql<boolean>`name like ${`${literally(prefix)}%`} escape '!'`;
    const rows = await this.db.selectFrom("jobs").select("id").where(named).execute();
    return rows.map((row) => row.id);
  }

  private async newestId(below: number | undefined): Promise<number> {
    const newest = inOrder(this.db, { below, newestFirst: true, limit: 1 });
    return (await newest.select("id").executeTakeFirst())?.id ?? 0;
  }
}

/** Arguments are stored as JSON, so the text is escaped alike and may span two of them. */
function mentions(text: string, like: CaselessLike): RawBuilder<boolean> {
  const matches = (value: RawBuilder<unknown>, part: string): RawBuilder<boolean> =>
    sql`${value} ${sql.raw(like)} ${`%${literally(part)}%`} escape '!'`;
  // Joining them is a third of the work, and matters only to a text with a space or a comma.
  const command = /[ ,]/.test(text) ? sql`replace(argv_json, '","', ' ')` : sql`argv_json`;
  return sql<boolean>`(${matches(command, JSON.stringify(text).slice(1, -1))}
    or job_id in (select id from jobs where ${matches(sql`name`, text)}))`;
}

function literally(text: string): string {
  return text.replace(/[!%_]/g, "!$&");
}
