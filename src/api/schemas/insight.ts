/** The calls that sum up and chart what has happened. */
import { z } from "zod";
import { MAX_CPUS } from "../../core/sizing/request.js";
import { OUTCOMES, RUN_STATES } from "../../core/states.js";
import { INSIGHT_LIMITS } from "../insight.js";
import { LIMITS } from "../limits.js";
import { job, raise, run, why, worker } from "./answers.js";
import { name, project, request } from "./fields.js";
import { receiptView } from "./plans.js";
import { queryId } from "./requests.js";

const text = z.string();
const number = z.number();
const figure = number.nullable();

export const totals = z.object({
  attempts: number,
  memory_kills: number,
  /** These two cover the attempts whose peak was measured. */
  granted_gib_hours: number,
  /** What was granted above each attempt's peak. */
  unused_gib_hours: number,
  /** Against what jobs declared or were imported with. Null where there is nothing to compare. */
  saved_gib_hours: figure,
});

export const overview = z.object({
  paused: z.boolean(),
  waiting: number,
  running: number,
  totals,
  /** The jobs with the most unused memory, the worst first. */
  wasteful: z.array(z.object({ job, totals })),
  workers: z.array(worker),
});

export const usePoint = z.object({
  run: figure,
  attempt: figure,
  outcome: z.enum(OUTCOMES),
  peak_memory_bytes: figure,
  granted_memory_mib: figure,
  peak_cpus: figure,
  granted_cpus: figure,
  /** The same before it was rounded up to whole CPUs. */
  cpu_share: figure,
  input_bytes: figure,
});

export { raise };

export const resources = z.object({
  job,
  /** The attempts of the last 20 runs, oldest first. */
  recent: z.array(usePoint),
  /** The runs that it learns from, where their input is known, the smallest input first. */
  by_input: z.array(z.object({ input_bytes: number, peak_memory_bytes: number })),
  /** How many more measured successes it takes to learn anything. */
  runs_needed: number,
  raise: raise.nullable(),
  /** What savings are counted against. */
  baseline: z.object({ memory_mib: number, source: z.enum(["declared", "imported"]) }).nullable(),
  totals,
});

export const runFilter = z.strictObject({
  state: z.enum(RUN_STATES).optional(),
  /** A job's name, within `project`. */
  job: name.optional(),
  project: project.optional(),
  batch: queryId.optional(),
  /**
   * Part of the command as a list shows it or of the job's name, or a run's id. The case of ASCII
   * letters does not matter, and `…` stands for any text.
   */
  text: name.max(INSIGHT_LIMITS.searchLength).optional(),
});

export const searchQuery = runFilter.extend({
  /** Only runs that had not ended before this time, in milliseconds since 1970. */
  open_since_ms: z.coerce.number().int().min(0).optional(),
  /** Only runs with a lower id. */
  before: queryId.optional(),
  limit: z.coerce.number().int().min(1).max(INSIGHT_LIMITS.runsPerPage).default(50),
  /** How many runs to look through, where no one index answers the search. */
  scan: z.coerce.number().int().min(1).max(INSIGHT_LIMITS.searchedRuns).default(2000),
});

export const runPage = z.object({
  /** Newest first. A search may find few or none, and still have more to look through. */
  runs: z.array(run),
  /** The `before` that goes on from here; null at the end. */
  next_before: figure,
});

export const foundCounts = z.object({
  counts: z.record(z.enum(RUN_STATES), number),
  /** False if there were too many runs to look through, so that more may match. */
  is_exact: z.boolean(),
});

export const memoryTrace = z.object({ step_ms: number, memory_mib: z.array(figure) });

export const attemptDetail = z.object({
  number,
  /** Null for an attempt too short to chart. */
  memory: memoryTrace.nullable(),
  /** How much it has written so far. */
  stdout_bytes: number,
  stderr_bytes: number,
});

export const runDetail = z.object({
  run,
  why,
  /** Of its latest attempts, oldest first. */
  attempts: z.array(attemptDetail),
  /** For a phase of a plan, the receipt of its latest attempt. */
  receipt: receiptView.nullable(),
});

export const capacityQuery = z.strictObject({
  pool: name,
  cpus: z.coerce.number().int().min(1).max(MAX_CPUS),
  /** A size, such as `4G`. */
  memory: request,
  gpus: z.coerce.number().int().min(0).max(LIMITS.gpus).optional(),
  /** Required labels as for `--on`, separated by spaces. `pool=NAME` takes the place of `pool`. */
  labels: z.string().max(INSIGHT_LIMITS.labelsLength).optional(),
});

export const capacity = z.object({
  verdict: z.enum(["now", "later", "never", "unknown"]),
  /** The verdict with its numbers, as `snug capacity` says it. */
  text,
  free_slots: figure,
  /** The server is paused, so the verdict is `later` even with free slots. */
  paused: z.boolean(),
  /** Each worker that is ruled out is under one cause. Only the first few are named. */
  ruled_out: z.array(
    z.object({ obstacle: text, text, workers: number, worker_names: z.array(text) }),
  ),
});

export const change = z.discriminatedUnion("event", [
  /** Always first. */
  z.object({ event: z.literal("opened"), may_steer: z.boolean() }),
  /** Runs, jobs, workers or their use of memory have changed. At most two come a second. */
  z.object({ event: z.literal("changed") }),
  /** Nothing has for two seconds. */
  z.object({ event: z.literal("unchanged") }),
]);

export const dashboardRequest = z
  .strictObject({ read_only: z.boolean(), port: z.int().min(1).max(65_535) })
  .partial();

export const link = z.object({
  /** Its fragment holds the secret. */
  url: text,
  port: number,
});
