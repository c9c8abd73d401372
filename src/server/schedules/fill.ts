import type { Filled, FillRequest } from "../../api/schedules.js";
import { chunks } from "../../store/chunks.js";
import { TimeZone } from "../../system/time-zone.js";
import type { Context } from "../context.js";
import { blamed } from "../refusal.js";
import { submit } from "../submit/submit.js";
import { periodKey, periodSubmission } from "./period-run.js";

const PERIODS_PER_COMMIT = 100;

/** Submits a batch of one run per period. Repeating a fill that was cut short adds the rest. */
export async function fill(context: Context, request: FillRequest): Promise<Filled> {
  const { store } = context;
  const { run, again } = request;
  const zone = blamed("timezone", () => new TimeZone(request.timezone));
  const job = await store.catalog.jobNamed(run.job.project, run.job.name);
  const filled: Filled = { batch: null, submitted: 0, existing: [] };
  let batchId: number | undefined;

  const submitPeriod = async (periodMs: number, key: string | undefined): Promise<void> => {
    const batch = { id: batchId, more: true };
    const submission = { ...periodSubmission(run, periodMs, zone), key, batch };
    const receipt = await submit(context, submission);
    if (receipt.repeated) {
      filled.existing.push({ period: zone.text(periodMs), run: receipt.first_id });
      return;
    }
    filled.submitted += 1;
    batchId ??= receipt.batch_id ?? undefined;
  };

  const periods = new Set(request.periods.map((period) => Date.parse(period)));
  for (const group of chunks(periods, PERIODS_PER_COMMIT)) {
    const joining: [periodMs: number, key: string | undefined][] = [];
    for (const periodMs of group) {
      const ownKey = periodKey(job.id, periodMs);
      const key = again && (await store.submission(ownKey)) ? undefined : ownKey;
      // The first new run makes the batch that the others join.
      if (batchId === undefined) await submitPeriod(periodMs, key);
      else joining.push([periodMs, key]);
    }
    await Promise.all(joining.map(([periodMs, key]) => submitPeriod(periodMs, key)));
  }
  const batch = batchId;
  if (batch === undefined) return filled;
  await context.engine.command(() => context.followUps.setGrowing(batch, false));
  return { ...filled, batch: `b${batch}` };
}
