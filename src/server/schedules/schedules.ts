import {
  SCHEDULE_LIMITS,
  type Applied,
  type ApplyRequest,
  type Schedule,
  type ScheduleView,
} from "../../api/schedules.js";
import type { JobRef } from "../../api/submission.js";
import { clamp } from "../../core/clamp.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";
import { placeOrRefuse } from "../submit/placement.js";
import { settingsOf } from "../submit/settings.js";
import { entryOf, newEntry, rowOf, viewOf, type Entry } from "./entry.js";
import { fire } from "./fire.js";

/** A timer does not follow a clock that is set, or a machine that sleeps. */
const LONGEST_WAIT_MS = 60_000;
const RETRY_MS = 10_000;

/** The schedules of one term, with one timer for the earliest. Without any, there is no timer. */
export class Schedules {
  private readonly entries = new Map<string, Entry>();
  private turns: Promise<unknown> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(private readonly context: () => Context) {}

  /** The engine must have recovered, as overdue periods are submitted at once. */
  start(): Promise<void> {
    return this.inTurn(async () => {
      const { store, log } = this.context();
      for (const row of await store.schedules.all()) {
        try {
          this.entries.set(row.id, entryOf(row));
        } catch (err) {
          // Another machine's Node may lack its time zone, and that must not keep a server down.
          log.error({ err }, "schedule not loaded");
        }
      }
    });
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  get size(): number {
    return this.entries.size;
  }

  list(): Promise<ScheduleView[]> {
    return this.inTurn(() => this.viewsOf(this.entries.values()));
  }

  apply({ project, schedules }: ApplyRequest): Promise<Applied> {
    return this.inTurn(async () => {
      const kept = new Map<string, Entry>();
      for (const schedule of schedules) {
        const entry = await this.admit(schedule);
        kept.set(entry.id, entry);
      }
      const before = this.where((job) => job.project === project);
      if (this.entries.size - before.length + kept.size > SCHEDULE_LIMITS.schedules) {
        throw new Refusal(
          "refused",
          `a server keeps at most ${SCHEDULE_LIMITS.schedules} schedules`,
        );
      }
      const removed = before.filter(({ id }) => !kept.has(id));
      await this.replace(removed, [...kept.values()]);
      return {
        schedules: await this.viewsOf(kept.values()),
        removed: removed.map(({ schedule }) => schedule.run.job),
      };
    });
  }

  remove({ project, name }: JobRef): Promise<ScheduleView> {
    return this.inTurn(async () => {
      const [entry] = this.where((job) => job.project === project && job.name === name);
      if (entry === undefined) {
        const job = `${JSON.stringify(name)} of ${project || "no project"}`;
        throw new Refusal("not_found", `${job} has no schedule; \`snug schedule ls\` lists them`);
      }
      await this.replace([entry], []);
      return viewOf(entry, this.context());
    });
  }

  /** A new or changed timing begins now, and so has nothing to catch up. */
  private async admit(schedule: Schedule): Promise<Entry> {
    const { engine, store, executor } = this.context();
    const { job, options, env } = schedule.run;
    const settings = await executor.place(settingsOf(schedule.run), env);
    placeOrRefuse(engine.state, settings, options?.wait_for_worker ?? false);
    const { id } = await store.catalog.jobNamed(job.project, job.name);
    const known = this.entries.get(id);
    const progress = { throughMs: 0, open: [], last: null, ...known?.progress };
    const sameTimes =
      known?.schedule.schedule === schedule.schedule &&
      known.schedule.timezone === schedule.timezone;
    if (!sameTimes) progress.throughMs = Date.now();
    return newEntry(id, schedule, progress);
  }

  private async viewsOf(entries: Iterable<Entry>): Promise<ScheduleView[]> {
    const views: ScheduleView[] = [];
    for (const entry of entries) views.push(await viewOf(entry, this.context()));
    return inOrder(views);
  }

  private where(matches: (job: JobRef) => boolean): Entry[] {
    return [...this.entries.values()].filter(({ schedule }) => matches(schedule.run.job));
  }

  private async replace(removed: Entry[], kept: Entry[]): Promise<void> {
    const { store, disk, log } = this.context();
    const removedIds = removed.map(({ id }) => id);
    await disk.guard(() => store.schedules.replace(removedIds, kept.map(rowOf)));
    for (const id of removedIds) this.entries.delete(id);
    for (const entry of kept) this.entries.set(entry.id, entry);
    log.info({ applied: kept.length, removed: removed.length }, "schedules changed");
  }

  private async fireDue(): Promise<void> {
    const context = this.context();
    const { store, disk, log } = context;
    for (const entry of this.entries.values()) {
      const nowMs = Date.now();
      if (this.stopped || (entry.dueMs ?? Infinity) > nowMs) continue;
      try {
        const progress = await fire(context, entry, nowMs);
        await disk.guard(() => store.schedules.setProgress(entry.id, JSON.stringify(progress)));
        entry.progress = progress;
        entry.dueMs = entry.periods.after(progress.throughMs);
      } catch (err) {
        log.warn({ err, job: entry.schedule.run.job.name }, "period not yet submitted");
        entry.dueMs = nowMs + RETRY_MS;
      }
    }
  }

  /** Work runs one piece at a time, so a schedule never changes while it fires. */
  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.turns.then(work).finally(() => this.setTimer());
    this.turns = result.catch(() => undefined);
    return result;
  }

  private setTimer(): void {
    clearTimeout(this.timer);
    const dueMs = Math.min(...[...this.entries.values()].map((entry) => entry.dueMs ?? Infinity));
    if (this.stopped || dueMs === Infinity) return;
    const waitMs = clamp(dueMs - Date.now(), 0, LONGEST_WAIT_MS);
    this.timer = setTimeout(() => void this.inTurn(() => this.fireDue()), waitMs);
  }
}

function inOrder(views: ScheduleView[]): ScheduleView[] {
  const nameOf = ({ project, job }: ScheduleView): string => `${project}\0${job}`;
  return views.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
}
