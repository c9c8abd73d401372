/** What the calls behind the dashboard answer, for the OpenAPI document. */
import { z } from "zod";
import type * as Insight from "../../api/insight.js";
import type { PlanView } from "../../api/plans.js";
import { DECISIONS, PLACEMENTS } from "../../core/plans/placement.js";
import { receiptView } from "../../api/schemas/receipt.js";
import { job, NAMED, run, why, worker } from "../../api/schemas/answers.js";

const text = z.string();
const number = z.number();
const figure = number.nullable();

const totals = z.object({
  attempts: number,
  memory_kills: number,
  granted_gib_hours: number,
  unused_gib_hours: number,
  saved_gib_hours: figure,
}) satisfies z.ZodType<Insight.TotalsView>;

export const overview = z.object({
  paused: z.boolean(),
  waiting: number,
  running: number,
  totals,
  wasteful: z.array(z.object({ job, totals })),
  workers: z.array(worker),
}) satisfies z.ZodType<Insight.OverviewView>;

const usePoint = z.object({
  run: figure,
  attempt: figure,
  outcome: NAMED.Attempt.shape.outcome.unwrap(),
  peak_memory_bytes: figure,
  granted_memory_mib: figure,
  peak_cpus: figure,
  granted_cpus: figure,
  input_bytes: figure,
}) satisfies z.ZodType<Insight.UsePoint>;

export const resources = z.object({
  job,
  recent: z.array(usePoint),
  by_input: z.array(z.object({ input_bytes: number, peak_memory_bytes: number })),
  runs_needed: number,
  raise: z
    .object({ memory_mib: number, run: number, successes_left: number, ends_with_run: z.boolean() })
    .nullable(),
  baseline: z.object({ memory_mib: number, source: z.enum(["declared", "imported"]) }).nullable(),
  totals,
}) satisfies z.ZodType<Insight.ResourcesView>;

export const runPage = z.object({
  runs: z.array(run),
  next_before: figure,
}) satisfies z.ZodType<Insight.RunPage>;

const memory = z.object({ step_ms: number, memory_mib: z.array(figure) }).nullable();

export const runDetail = z.object({
  run,
  why,
  attempts: z.array(z.object({ number, memory, stdout_bytes: number, stderr_bytes: number })),
  receipt: receiptView.nullable(),
}) satisfies z.ZodType<Insight.RunDetail>;

export const capacity = z.object({
  verdict: z.enum(["now", "later", "never", "unknown"]),
  text,
  free_slots: figure,
  ruled_out: z.array(
    z.object({ obstacle: text, text, workers: number, worker_names: z.array(text) }),
  ),
}) satisfies z.ZodType<Insight.CapacityAnswer>;

const phase = z.object({
  name: text,
  stage: number,
  steps: number,
  inode_footprint: number,
  placement: z.enum(PLACEMENTS).nullable(),
  decision: z.enum(DECISIONS).nullable(),
  run: run.pick({ id: true, state: true }).nullable(),
});

const budget = z.object({
  available_inodes: number,
  reserved_inodes: number,
  margin_inodes: number,
  planned_inodes: number,
});

export const plan = z.object({
  path: text,
  sha256: text,
  problem: text.nullable(),
  submitted_at: z.iso.datetime(),
  max_concurrent_shards: figure,
  budget: budget.nullable(),
  phases: z.array(phase),
}) satisfies z.ZodType<PlanView>;

export const change = z.discriminatedUnion("event", [
  z.object({ event: z.literal("opened"), may_steer: z.boolean() }),
  z.object({ event: z.literal("changed") }),
  z.object({ event: z.literal("unchanged") }),
]) satisfies z.ZodType<Insight.ChangeEvent>;

export const link = z.object({ url: text, port: number });
export const closed = z.object({ closed: z.boolean() });
