import { z } from "zod";
import { LIMITS } from "../../api/limits.js";
import { OVERLAP_RULES, SCHEDULE_LIMITS } from "../../api/schedules.js";
import type * as Api from "../../api/schedules.js";
import { LOOKERS, SUBMITTERS } from "../access/caller.js";
import type { Context } from "../context.js";
import { route, type Route } from "../http/route.js";
import { noInput } from "../../api/schemas/requests.js";
import { jobRef, submission } from "../../api/schemas/submission.js";
import { fill } from "./fill.js";

const { job, commands, options, cwd, env, extra_env, umask, surroundings, stdin } =
  submission.shape;

const periodRun = z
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
  ) satisfies z.ZodType<Api.PeriodRun>;

const timing = z.strictObject({
  schedule: z.string().max(SCHEDULE_LIMITS.patternLength),
  timezone: z.string().max(SCHEDULE_LIMITS.zoneLength),
  overlap: z.enum(OVERLAP_RULES),
  catch_up: z.int().min(0).max(SCHEDULE_LIMITS.catchUp),
  revision: z.string().max(LIMITS.nameLength),
});

const applyRequest = z
  .strictObject({
    project: jobRef.shape.project,
    schedules: z.array(timing.extend({ run: periodRun })).max(SCHEDULE_LIMITS.schedules),
  })
  .refine(
    ({ project, schedules }) => schedules.every(({ run }) => run.job.project === project),
    "every schedule's job must be of that project",
  ) satisfies z.ZodType<Api.ApplyRequest>;

const fillRequest = z.strictObject({
  run: periodRun,
  timezone: timing.shape.timezone,
  periods: z.array(z.iso.datetime({ offset: true })).max(SCHEDULE_LIMITS.periodsPerFill),
  again: z.boolean().optional(),
}) satisfies z.ZodType<Api.FillRequest>;

const view = timing.extend({
  job: z.string(),
  project: z.string(),
  command: z.array(z.string()),
  next_at: z.string().nullable(),
  last: z
    .object({ period: z.string(), run: z.number().nullable(), skipped: z.string().nullable() })
    .nullable(),
}) satisfies z.ZodType<Api.ScheduleView>;

const filled = z.object({
  batch: z.string().nullable(),
  submitted: z.number(),
  existing: z.array(z.object({ period: z.string(), run: z.number() })),
}) satisfies z.ZodType<Api.Filled>;

export function scheduleRoutes(context: Context): Route[] {
  const { schedules } = context;
  return [
    route({
      method: "GET",
      path: "/v1/schedules",
      summary: "List the schedules",
      roles: LOOKERS,
      input: noInput,
      answer: view.array(),
      json: () => schedules.list(),
    }),
    route({
      method: "POST",
      path: "/v1/schedules",
      summary: "Replace a project's schedules",
      roles: SUBMITTERS,
      input: applyRequest,
      answer: z.object({ schedules: view.array(), removed: jobRef.array() }),
      json: ({ input }) => schedules.apply(input),
    }),
    route({
      method: "POST",
      path: "/v1/schedules/remove",
      summary: "Remove a job's schedule",
      roles: SUBMITTERS,
      input: jobRef,
      answer: view,
      json: ({ input }) => schedules.remove(input),
    }),
    route({
      method: "POST",
      path: "/v1/fill",
      summary: "Submit a run for each of some periods",
      roles: SUBMITTERS,
      input: fillRequest,
      answer: filled,
      json: ({ input }) => fill(context, input),
    }),
  ];
}
