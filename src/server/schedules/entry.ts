import type { Schedule, ScheduleView } from "../../api/schedules.js";
import type { ScheduleRow } from "../../store/schedules.js";
import { Periods } from "../../system/periods.js";
import { TimeZone } from "../../system/time-zone.js";
import type { Context } from "../context.js";
import { blamed } from "../refusal.js";
import { runView } from "../views.js";

/** How far a schedule has come. */
export interface Progress {
  /** Every period up to this instant has been dealt with. A clock set back cannot repeat them. */
  throughMs: number;
  /** The schedule's runs that had not ended at the last check. */
  open: number[];
  last: ScheduleView["last"];
}

/** A schedule that the server keeps. Its id is its job's. */
export interface Entry {
  readonly id: string;
  readonly schedule: Schedule;
  readonly periods: Periods;
  progress: Progress;
  /** When to look at it next; null for never. */
  dueMs: number | null;
}

export function newEntry(id: string, schedule: Schedule, progress: Progress): Entry {
  const job = `job ${JSON.stringify(schedule.run.job.name)}`;
  const zone = blamed(`the timezone of ${job}`, () => new TimeZone(schedule.timezone));
  const periods = blamed(`the schedule of ${job}`, () => new Periods(schedule.schedule, zone));
  return { id, schedule, periods, progress, dueMs: periods.after(progress.throughMs) };
}

export function entryOf(row: ScheduleRow): Entry {
  const schedule = JSON.parse(row.schedule_json) as Schedule;
  return newEntry(row.id, schedule, JSON.parse(row.progress_json) as Progress);
}

export function rowOf({ id, schedule, progress }: Entry): ScheduleRow {
  return { id, schedule_json: JSON.stringify(schedule), progress_json: JSON.stringify(progress) };
}

/** The view leaves out the environment, which may hold secrets. */
export async function viewOf(
  { schedule, periods, progress }: Entry,
  { engine, store }: Pick<Context, "engine" | "store">,
): Promise<ScheduleView> {
  const { run, ...timing } = schedule;
  const nextMs = periods.after(progress.throughMs);
  const lastId = progress.last?.run ?? progress.open.at(-1);
  const [lastRun] = lastId === undefined ? [] : await store.runs({ ids: [lastId] });
  return {
    job: run.job.name,
    project: run.job.project,
    ...timing,
    command: run.commands[0]?.argv ?? [],
    next_at: nextMs === null ? null : periods.zone.text(nextMs),
    last: progress.last,
    last_run: lastRun ? runView(lastRun, engine.state) : null,
  };
}
