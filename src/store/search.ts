/** Pages through runs by id, so that a page costs the same wherever it is. */
import { sql, type Kysely, type RawBuilder } from "kysely";
import { fellShort, RUN_STATES, type RunState } from "../core/states.js";
import { LAUNCHER_VARIABLE } from "../core/tool-commands.js";
import { inOrder, type RunQuery } from "./find-runs.js";
import type { Tables } from "./schema.js";

/** The database's operator for a pattern that ignores case. */
export type CaselessLike = "like" | "ilike";

/** What a list puts for the text that it leaves out. In a search it stands for any text. */
const GAP = "…";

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

  async page({ limit, scan, ...filter }: Search): Promise<Found> {
    const above = await this.floorOf(filter, scan);
    const rows = await this.newest(filter, above, limit + 1)
      .select("id")
      .execute();
    const ids = rows.map((row) => row.id);
    if (ids.length <= limit) return { ids, nextBefore: above === 0 ? null : above + 1 };
    return { ids: ids.slice(0, limit), nextBefore: ids[limit - 1] ?? null };
  }

  /** Counts the matches by state, and reads at most `scan` runs for it. */
  async count(
    filter: Filter,
    scan: number,
  ): Promise<{ rows: { state: RunState; runs: number }[]; isExact: boolean }> {
    const above = await this.floorOf(filter, scan);
    const rows = await this.db
      .selectFrom(this.newest(filter, above, scan).select("state").as("found"))
      .select((found) => ["state", found.fn.countAll<number>().as("runs")])
      .groupBy("state")
      .execute();
    return { rows, isExact: above === 0 && rows.reduce((sum, row) => sum + row.runs, 0) < scan };
  }

  async jobIdsStartingWith(prefix: string): Promise<string[]> {
    const named = sql<boolean>`name like ${`${literally(prefix)}%`} escape '!'`;
    const rows = await this.db.selectFrom("jobs").select("id").where(named).execute();
    return rows.map((row) => row.id);
  }

  private newest(filter: Filter, above: number, limit: number): ReturnType<typeof inOrder> {
    const { state, jobId, batch, text, openSince, before: below } = filter;
    const range = { above, below, newestFirst: true, limit };
    let query = inOrder(this.db, { states: state && [state], batch, jobId, ...range });
    if (filter.fellShort) query = query.where("state", "in", RUN_STATES.filter(fellShort));
    if (openSince !== undefined) {
      query = query.where(sql<boolean>`(ended_at is null or ended_at >= ${openSince})`);
    }
    return text === undefined ? query : query.where(mentions(text, this.like));
  }

  /** The id above which one call looks. It is 0 where an index answers, or no run lies lower. */
  private async floorOf(filter: Filter, scan: number): Promise<number> {
    const { state, jobId, batch, text, openSince, before } = filter;
    const conditions = [state, jobId, batch].filter((given) => given !== undefined).length;
    if ((text ?? openSince ?? filter.fellShort) === undefined && conditions <= 1) return 0;
    const among = batch === undefined ? { jobId } : { batch };
    const floor = (await this.newestId({ ...among, below: before })) - scan;
    return floor > 0 && (await this.newestId({ ...among, below: floor + 1 })) > 0 ? floor : 0;
  }

  private async newestId(query: RunQuery): Promise<number> {
    const newest = inOrder(this.db, { ...query, newestFirst: true, limit: 1 });
    return (await newest.select("id").executeTakeFirst())?.id ?? 0;
  }
}

function mentions(text: string, like: CaselessLike): RawBuilder<boolean> {
  const matches = (value: RawBuilder<unknown>, part: string): RawBuilder<boolean> =>
    sql`${value} ${sql.raw(like)} ${`%${literally(part).replaceAll(GAP, "%")}%`} escape '!'`;
  // Arguments are stored as JSON. Each `replace` is a third of the work, so only a text that needs
  // one gets it.
  let part = asStored(text);
  let command = /[ ,]/.test(part) ? sql`replace(argv_json, '","', ' ')` : sql`argv_json`;
  // A list and JSON quote differently, and agree once both have lost their quoting.
  const unquoted = part.replace(/['\\]/g, "");
  if (unquoted !== part && unquoted.trim() !== "") {
    part = unquoted;
    command = sql`replace(replace(${command}, ${"'"}, ''), ${"\\"}, '')`;
  } else part = JSON.stringify(part).slice(1, -1);
  const isId = /^\d{1,15}$/.test(text) ? sql`or id = ${Number(text)}` : sql``;
  const own = ownPathIn(text);
  const hasPath = own === null ? sql`` : sql`or ${matches(sql`files_json`, own)}`;
  return sql<boolean>`(${matches(command, part)} ${isId} ${hasPath}
    or job_id in (select id from jobs where ${matches(sql`name`, text)}))`;
}

/** The end of the stored path that a list shows as `(cd PATH && …)` or `… <PATH`: see `commandOf`. */
function ownPathIn(text: string): string | null {
  const [, cwd, stdin] = /^\(cd (.+?) && | <('[^']+'|[^\s']+)$/.exec(text) ?? [];
  const path = (cwd ?? stdin)?.replace(/^'(.*)'$/, "$1").replace(/^(?!\/)/, "/");
  return path === undefined ? null : JSON.stringify(asStored(path)).slice(1);
}

/** Leaves gaps where a list shows other than what is stored: see `safeText` and `typedCommand`. */
function asStored(text: string): string {
  return text
    .replace(/\\x[\da-f]{2}|\\u[\da-f]{4}/g, GAP)
    .replace(/^\(batch script (.*?)(?:, task (\d+))?(?:\)|$)/, (_, name: string, task?: string) =>
      [LAUNCHER_VARIABLE, ` ${name}`, task === undefined ? "" : ` ${task}@`, ""].join(GAP),
    );
}

function literally(text: string): string {
  return text.replace(/[!%_]/g, "!$&");
}
