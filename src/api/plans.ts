/** Plans that were run on this server, and their receipts. */
import type { Decision } from "../core/plans/placement.js";
import type { RunState } from "./views.js";

export interface PhaseView {
  name: string;
  /** Stages run one after another, and the phases of one stage side by side. From 1. */
  stage: number;
  steps: number;
  inode_footprint: number;
  /** These two are null without a storage policy. */
  placement: "shared" | "node-local" | null;
  decision: Decision | null;
  /** Its latest run. */
  run: { id: number; state: RunState } | null;
}

export interface InodeBudgetView {
  available_inodes: number;
  /** What others had reserved when the plan was made. */
  reserved_inodes: number;
  margin_inodes: number;
  /** The most that the plan takes of the shared disk. */
  planned_inodes: number;
}

export interface PlanView {
  path: string;
  sha256: string;
  /** Why it has no phases: its file has been replaced, or the server cannot read it. */
  problem: string | null;
  submitted_at: string;
  max_concurrent_shards: number | null;
  budget: InodeBudgetView | null;
  phases: PhaseView[];
}

/** What `snug plan exec` verified before a phase's first step, and how its steps went. */
export interface ReceiptView {
  plan: string;
  plan_sha256: string;
  phase_id: string;
  placement: string | null;
  run: number | null;
  attempt: number | null;
  host: string;
  roots: { role: string; path: string; filesystem: string; backing: string; evidence: string }[];
  admissions: {
    domain: string;
    available_inodes: number | null;
    footprint_inodes: number | null;
    margin_inodes: number | null;
    left_inodes: number | null;
  }[];
  steps: { id: string; exit_code: number; duration_ms: number; peak_inodes: number | null }[];
}
