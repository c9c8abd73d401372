/** A plan that was run on this server, and the receipt of a phase, as the API shows them. */
import { z } from "zod";
import { DECISIONS, PLACEMENTS } from "../../core/plans/placement.js";
import { run } from "./answers.js";

const text = z.string();
const number = z.number();
const figure = number.nullable();

export const phase = z.object({
  name: text,
  /** Stages run one after another, and the phases of one stage side by side. From 1. */
  stage: number,
  steps: number,
  /** Null if the phase has not said, as after an earlier release ran it. */
  finished_steps: figure,
  /** The step that its run is at, or stopped at. */
  step: text.nullable(),
  inode_footprint: number,
  /** These two are null without a storage policy. */
  placement: z.enum(PLACEMENTS).nullable(),
  decision: z.enum(DECISIONS).nullable(),
  /** Its latest run. */
  run: run
    .pick({ id: true, state: true, paused_by_hand: true })
    .extend({ started: z.boolean() })
    .nullable(),
});

export const budget = z.object({
  available_inodes: number,
  /** What others had reserved when the plan was made. */
  reserved_inodes: number,
  margin_inodes: number,
  /** The most that the plan takes of the shared disk. */
  planned_inodes: number,
});

export const plan = z.object({
  path: text,
  sha256: text,
  /** Why it has no phases: its file has been replaced, or the server cannot read it. */
  problem: text.nullable(),
  submitted_at: z.iso.datetime(),
  max_concurrent_shards: figure,
  budget: budget.nullable(),
  phases: z.array(phase),
  /** Shell text that resumes it; null if it is finished, or can finish by itself. */
  resume_command: text.nullable(),
});

/** The parts of a phase's receipt that are read back. `snug plan exec` writes these and more. */
export const receiptView = z.object({
  plan: text,
  plan_sha256: text,
  phase_id: text,
  placement: text.nullable(),
  run: figure,
  attempt: figure,
  host: text,
  roots: z.array(
    z.object({ role: text, path: text, filesystem: text, backing: text, evidence: text }),
  ),
  admissions: z.array(
    z.object({
      domain: text,
      available_inodes: figure,
      footprint_inodes: figure,
      margin_inodes: figure,
      left_inodes: figure,
    }),
  ),
  steps: z.array(
    z.object({ id: text, exit_code: number, duration_ms: number, peak_inodes: figure }),
  ),
  /** The phase's private home, if that was kept as it holds an install. */
  kept_home: text.nullish(),
});
