/** What the calls about schedules hold and answer. */
import { z } from "zod";
import { LIMITS } from "../limits.js";
import { OVERLAP_RULES, SCHEDULE_LIMITS, type PeriodRun } from "../schedules.js";
import * as answers from "./answers.js";
import { jobRef, submission } from "./submission.js";

const { job, commands, options, cwd, env, extra_env, umask, surroundings, stdin } =
  submission.shape;

const periodRun: z.ZodType<PeriodRun> = z
  .strictObject({
    job,
    commands: commands.max(1),
    options,
    cwd,
    env,
    extra_env,
    umask,
    surroundings,
    stdin,
  })
  .refine(
    (run) => submission.safeParse(run).success,
    "a command and its environment are too large together",
  );

export const timing = z.strictObject({
  /** A cron pattern. */
  schedule: z.string().max(SCHEDULE_LIMITS.patternLength),
  timezone: z.string().max(SCHEDULE_LIMITS.zoneLength),
  overlap: z.enum(OVERLAP_RULES),
  /** How many of the periods that passed without a server are run, the newest ones. */
  catch_up: z.int().min(0).max(SCHEDULE_LIMITS.catchUp),
});

const revised = timing.extend({
  /** The caller's name for this version, by which it can tell later that its own has changed. */
  revision: z.string().max(LIMITS.nameLength),
});

export const schedule = revised.extend({ run: periodRun });

export const applyRequest = z
  .strictObject({
    project: jobRef.shape.project,
    schedules: z.array(schedule).max(SCHEDULE_LIMITS.schedules),
  })
  .refine(
    ({ project, schedules }) => schedules.every(({ run }) => run.job.project === project),
    "every schedule's job must be of that project",
  );

export const fillRequest = z.strictObject({
  run: periodRun,
  timezone: timing.shape.timezone,
  /** RFC 3339 times, oldest first. */
  periods: z.array(z.iso.datetime({ offset: true })).max(SCHEDULE_LIMITS.periodsPerFill),
  /** Also runs the periods that already have a run. */
  again: z.boolean().optional(),
});

export const view = revised.extend({
  job: z.string(),
  project: z.string(),
  command: z.array(z.string()),
  next_at: z.string().nullable(),
  /** The latest period that came due, with its run or the reason that it has none. */
  last: z
    .object({ period: z.string(), run: z.number().nullable(), skipped: z.string().nullable() })
    .nullable(),
  /** The latest run that it submitted, as it is now. Null if there is none, or it is pruned. */
  last_run: answers.run.nullable(),
});

export const filled = z.object({
  /** Like `b7`; null if nothing was submitted. */
  batch: z.string().nullable(),
  submitted: z.number(),
  /** The periods that already had a run. */
  existing: z.array(z.object({ period: z.string(), run: z.number() })),
});

export const applied = z.object({
  schedules: view.array(),
  /** The jobs that no longer have one. */
  removed: jobRef.array(),
});
