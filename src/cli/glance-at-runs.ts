/** The runs worth a look, in a table whose size and cost do not grow with the queue. */
import type { RunView, WaitingView } from "../api/views.js";
import type { Client, RunFilter } from "../client/client.js";
import { isEnd, RUN_STATES } from "../core/states.js";
import type { RunRow } from "./text/run-table.js";

const ROWS = 40;
const LEAST_ENDED_ROWS = 10;

export interface Glance {
  /** By id. */
  rows: RunRow[];
  /** Some runs that match are in no row. */
  isPartial: boolean;
}

/** All that runs, what waits with each batch as one row, and what has ended last. */
export async function glanceAtRuns(client: Client, filter: RunFilter): Promise<Glance> {
  const states = filter.states ?? RUN_STATES;
  const mostWaiting = states.some(isEnd) ? ROWS / 2 : ROWS;
  // The reads follow a run's life, so a run that moves on meanwhile is seen twice and not missed.
  const waiting = states.includes("waiting") ? await waitingRows(client, filter, mostWaiting) : [];
  const running = states.includes("running")
    ? await client.runs({ ...filter, states: ["running"] })
    : [];
  const ended = states.some(isEnd) ? await endedRuns(client, filter) : [];

  const open = [...waiting.slice(-mostWaiting), ...running.map((run) => ({ run }))];
  const mostEnded = Math.max(LEAST_ENDED_ROWS, ROWS - open.length);
  const rows: RunRow[] = [...open, ...ended.slice(-mostEnded).map((run) => ({ run }))];
  const latest = new Map(rows.map((row) => [row.folded ? row : row.run.id, row]));
  return {
    rows: [...latest.values()].sort((a, b) => a.run.id - b.run.id),
    isPartial: waiting.length > mostWaiting || ended.length > mostEnded,
  };
}

/** One row more than `most` if some are left out. A batch that is asked for shows its next runs. */
async function waitingRows(client: Client, filter: RunFilter, most: number): Promise<RunRow[]> {
  const { job, batch } = filter;
  const query = { job, batch, newest: true, limit: most + 1 };
  const groups = await client.callRepeatably("GET /v1/waiting", query);
  const [group] = groups;
  if (batch === undefined || group === undefined) return groups.map(rowOf);
  const next = await client.runs({ batch, states: ["waiting"], above: 0, limit: most });
  return next.map((run, index) =>
    index < most - 1
      ? { run }
      : rowOf({ ...group, run, first_id: run.id, count: group.count - index }),
  );
}

function rowOf({ run, count, first_id: firstId, last_id: lastId }: WaitingView): RunRow {
  return count > 1 ? { run, folded: { count, firstId, lastId } } : { run };
}

/** In the order of their ends. Without a filter they are the last to end, and else the newest. */
async function endedRuns(client: Client, filter: RunFilter): Promise<RunView[]> {
  const { job, batch, states } = filter;
  const limit = ROWS + 1;
  const runs = await ((job ?? batch ?? states) === undefined
    ? client.callRepeatably("GET /v1/ended", { limit })
    : client.runs({ job, batch, states: (states ?? RUN_STATES).filter(isEnd), limit }));
  const endMs = (run: RunView): number => Date.parse(run.ended_at ?? "");
  return runs.sort((a, b) => endMs(a) - endMs(b) || a.id - b.id);
}
