/** What the keys of `snug top` ask of the server, and what is said of each answer. */
import type { Changed } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { count } from "../../core/units.js";
import { batchOf, idOf, runOf, selectionOf, type WorkRow } from "./rows.js";

/** It resolves to what the user is told. */
export type Action = (client: Client, row: WorkRow) => Promise<string>;

export const cancel: Action = async (client, row) =>
  report(await client.cancel(selectionOf(row)), "cancelled", row);

export const pause: Action = async (client, row) =>
  report(await client.call("POST /v1/runs/pause", selectionOf(row)), "paused", row);

export const resume: Action = async (client, row) =>
  report(await client.call("POST /v1/runs/resume", selectionOf(row)), "resumed", row);

export function changePriority(step: number): Action {
  return async (client, row) => {
    // The row may not show the last press yet.
    const batch = batchOf(row);
    const run = batch === null ? await client.run(idOf(row)) : (await client.batch(batch)).run;
    const priority = ((run ?? runOf(row))?.priority ?? 0) + step;
    const request = { ...selectionOf(row), options: { priority } };
    const result = await client.call("POST /v1/update", request);
    const text = report(result, "changed", row);
    return result.changed > 0 ? `${text}: priority ${priority}` : text;
  };
}

function report({ changed, skipped: [skip] }: Changed, verb: string, row: WorkRow): string {
  if (skip !== undefined) return `run ${skip.id} was not ${verb}: ${skip.why}`;
  const batch = batchOf(row);
  if (batch !== null) return `${verb} ${count(changed, "run")} of b${batch}`;
  return changed > 0 ? `${verb} run ${idOf(row)}` : `run ${idOf(row)} was ${verb} already`;
}
