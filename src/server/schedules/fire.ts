/** What a schedule does when its time has come. */
import { SCHEDULE_LIMITS, withOverlap } from "../../api/schedules.js";
import { OPEN_STATES } from "../../core/states.js";
import { count } from "../../core/units.js";
import type { Context } from "../context.js";
import { submit } from "../submit/submit.js";
import type { Entry, Progress } from "./entry.js";
import { periodKey, periodSubmission } from "./period-run.js";

/** A period that is seen later than this was missed. */
const ON_TIME_MS = 60_000;

/**
 * Submits the due periods, and returns the progress to store. A crash before it is stored only
 * repeats keys, which add nothing.
 */
export async function fire(context: Context, entry: Entry, nowMs: number): Promise<Progress> {
  const { schedule, periods, progress } = entry;
  const log = context.log.child({ job: schedule.run.job.name });
  const due = periods.last(Math.max(1, schedule.catch_up), progress.throughMs, nowMs);
  const oldestMs = periods.after(progress.throughMs) ?? nowMs;
  if (due[0] !== undefined && due[0] > oldestMs) {
    const span = { from: periods.zone.text(oldestMs), before: periods.zone.text(due[0]) };
    log.warn(span, "periods missed");
  }

  const unended = await context.store.states({ ids: progress.open, states: OPEN_STATES });
  const earlier = unended.map((run) => run.id);
  const open = [...earlier];
  let { last } = progress;
  for (const periodMs of due) {
    const period = periods.zone.text(periodMs);
    const skipped = whySkipped(entry, { earlier, open: open.length, lateMs: nowMs - periodMs });
    const run = skipped === null ? await submitPeriod(context, entry, periodMs) : null;
    last = { period, run, skipped };
    if (run !== null) open.push(run);
    log.info(last, run === null ? "period skipped" : "period submitted");
  }
  return { throughMs: Math.max(nowMs, progress.throughMs), open, last };
}

/** Periods that are caught up together do not skip each other: only `earlier` runs count for that. */
function whySkipped(
  { schedule }: Entry,
  { earlier, open, lateMs }: { earlier: number[]; open: number; lateMs: number },
): string | null {
  if (schedule.catch_up === 0 && lateMs > ON_TIME_MS) return "it was missed, and catch_up is 0";
  if (schedule.overlap === "skip" && earlier.length > 0) return `run ${earlier[0]} had not ended`;
  return open < SCHEDULE_LIMITS.openRuns ? null : `${count(open, "run")} had not ended`;
}

async function submitPeriod(context: Context, entry: Entry, periodMs: number): Promise<number> {
  const { run, overlap } = entry.schedule;
  const receipt = await submit(context, {
    ...periodSubmission(run, periodMs, entry.periods.zone),
    key: periodKey(entry.id, periodMs),
    // Nobody is there to read a refusal, so it waits, and `snug why` explains.
    options: { ...withOverlap(run.options, overlap), wait_for_worker: true },
  });
  return receipt.first_id;
}
