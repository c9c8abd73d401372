/** Cuts a query for any number of runs into pages that each cost little, however few of them match. */
import type { Kysely } from "kysely";
import { ROWS_PER_STATEMENT } from "./chunks.js";
import { inOrder, type RunQuery } from "./find-runs.js";
import type { Tables } from "./schema.js";

/** The queries that make up one condition. An index gives the ids of each in order. */
type Condition = RunQuery[];

/** Each page is the query, narrowed to some ids. A page may match nothing. `limit` is ignored. */
export async function* pagesOf(db: Kysely<Tables>, query: RunQuery): AsyncGenerator<RunQuery> {
  if (query.ids !== undefined) {
    yield query;
    return;
  }
  const conditions = await conditionsOf(db, query);
  const { newestFirst } = query;
  for (let { above, below } = query; ;) {
    const ids = await farthestIds(db, conditions, { above, below, newestFirst });
    if (ids.length > 0) yield { ...query, above: undefined, below: undefined, ids };
    if (ids.length < ROWS_PER_STATEMENT) return;
    if (newestFirst) below = ids.at(-1);
    else above = ids.at(-1);
  }
}

async function conditionsOf(db: Kysely<Tables>, query: RunQuery): Promise<Condition[]> {
  const { batch, waitingIn, tiedTo, states, jobName } = query;
  const conditions: Condition[] = [];
  if (batch !== undefined) conditions.push([{ batch }]);
  if (waitingIn !== undefined) conditions.push([{ waitingIn }]);
  if (tiedTo !== undefined) conditions.push([{ tiedTo }]);
  if (states !== undefined) conditions.push([...new Set(states)].map((one) => ({ states: [one] })));
  if (jobName !== undefined) {
    const jobs = await db.selectFrom("jobs").select("id").where("name", "=", jobName).execute();
    conditions.push(jobs.map(({ id }) => ({ jobId: id })));
  }
  return conditions.length > 0 ? conditions : [[{}]];
}

/** Every match meets every condition, so the page follows the one that rules out most here. */
async function farthestIds(
  db: Kysely<Tables>,
  conditions: Condition[],
  range: RunQuery,
): Promise<number[]> {
  const inTurn = (a: number, b: number): number => (range.newestFirst ? b - a : a - b);
  let farthest: number[] = [];
  for (const condition of conditions) {
    const found = new Set<number>();
    for (const part of condition) {
      const next = inOrder(db, { ...part, ...range, limit: ROWS_PER_STATEMENT });
      for (const { id } of await next.select("id").execute()) found.add(id);
    }
    const ids = [...found].sort(inTurn).slice(0, ROWS_PER_STATEMENT);
    if (ids.length < ROWS_PER_STATEMENT) return ids;
    if (farthest.length === 0 || inTurn(ids.at(-1) ?? 0, farthest.at(-1) ?? 0) > 0) farthest = ids;
  }
  return farthest;
}
