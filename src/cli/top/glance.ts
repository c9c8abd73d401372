/** What `snug top` asks the server. */
import { LIMITS } from "../../api/limits.js";
import type { BatchView, RunView, WaitingView, WorkerView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { errorCode } from "../../system/system-error.js";
import { batchOf, idOf, type Kind, type Row } from "./rows.js";

/** One look at the queue, as `--json` prints it. */
export interface Glance {
  paused: boolean;
  /** Of all runs, whether they are listed or not. */
  counts: { running: number; waiting: number };
  workers: WorkerView[];
  running: RunView[];
  batches: BatchView[];
  waiting: WaitingView[];
  /** Whether a list stops short of all that there is. */
  has_more: { running: boolean; batches: boolean; waiting: boolean };
}

/** `wanted` gives how many of a list's oldest rows to ask for. */
export async function takeGlance(client: Client, wanted: (kind: Kind) => number): Promise<Glance> {
  const most = {
    running: Math.min(wanted("running"), LIMITS.listedRuns),
    batches: Math.min(wanted("batch"), LIMITS.glancedRows),
    waiting: Math.min(wanted("waiting"), LIMITS.glancedRows),
  };
  const [overview, running, batches, waiting] = await Promise.all([
    client.overview(),
    client.runs({ states: ["running"], above: 0, limit: most.running }),
    client.callRepeatably("GET /v1/batches", { limit: most.batches }),
    client.callRepeatably("GET /v1/waiting", { why: true, limit: most.waiting }),
  ]);
  // A run may start between two of the answers.
  const started = new Set(running.map(({ id }) => id));
  return {
    paused: overview.paused,
    counts: { running: overview.running, waiting: overview.waiting },
    workers: overview.workers,
    running,
    batches,
    waiting: waiting.filter(({ run, count }) => count > 1 || !started.has(run.id)),
    has_more: {
      running: running.length === most.running && overview.running > running.length,
      batches: batches.length === most.batches,
      waiting: waiting.length === most.waiting,
    },
  };
}

export function rowsOf({ workers, running, batches, waiting }: Glance): Row[] {
  return [
    ...workers.map((worker): Row => ({ kind: "worker", worker })),
    ...running.map((run): Row => ({ kind: "running", run })),
    ...batches.map((batch): Row => ({ kind: "batch", batch })),
    ...waiting.map((entry): Row => ({ kind: "waiting", ...entry })),
  ];
}

/** What has become of a row that is no longer listed. Null if it has been removed. */
export async function lookUp(client: Client, row: Row): Promise<Row | null> {
  if (row.kind === "worker") return null;
  try {
    const batch = batchOf(row);
    if (batch !== null) return { kind: "batch", batch: await client.batch(batch) };
    const run = await client.run(idOf(row));
    const hasBegun = run.state !== "waiting" && run.attempts.length > 0;
    if (hasBegun || run.batch !== null) return { kind: "running", run };
    return { kind: "waiting", run, count: 1, first_id: run.id, last_id: run.id, why: null };
  } catch (error) {
    if (errorCode(error) === "not_found") return null;
    throw error;
  }
}

/** False with a token that may only read. */
export async function maySteer(client: Client): Promise<boolean> {
  for await (const change of client.changes()) {
    if (change.event === "opened") return change.may_steer;
  }
  return true;
}
