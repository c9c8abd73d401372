/** The answers that sum up and chart what has happened. The dashboard's pages are made of them. */
import type { Outcome } from "../core/states.js";
import type { ReceiptView } from "./plans.js";
import type { JobView, RunState, RunView, WhyView, WorkerView } from "./views.js";

export const INSIGHT_LIMITS = {
  runsPerPage: 200,
  searchLength: 200,
  /** How many runs one call of a search looks through, at most. */
  searchedRuns: 50_000,
  labelsLength: 1000,
} as const;

/** Sums over ended attempts, pruned ones included. A GiB-hour is 1 GiB held for an hour. */
export interface TotalsView {
  attempts: number;
  memory_kills: number;
  /** These two cover the attempts whose peak was measured. */
  granted_gib_hours: number;
  /** What was granted above each attempt's peak. */
  unused_gib_hours: number;
  /** Against what jobs declared or were imported with. Null where there is nothing to compare. */
  saved_gib_hours: number | null;
}

export interface OverviewView {
  paused: boolean;
  waiting: number;
  running: number;
  totals: TotalsView;
  /** The jobs with the most unused memory, the worst first. */
  wasteful: { job: JobView; totals: TotalsView }[];
  workers: WorkerView[];
}

/** One ended attempt. `run` and `attempt` are null for one that was imported or has been pruned. */
export interface UsePoint {
  run: number | null;
  attempt: number | null;
  outcome: Outcome;
  peak_memory_bytes: number | null;
  granted_memory_mib: number | null;
  peak_cpus: number | null;
  granted_cpus: number | null;
  input_bytes: number | null;
}

export interface RaiseView {
  memory_mib: number;
  /** The run whose kill caused it. */
  run: number;
  /** It ends once this many more runs have succeeded. */
  successes_left: number;
  /** It ends sooner if that run succeeds with a peak that explains the kill. */
  ends_with_run: boolean;
}

export interface ResourcesView {
  job: JobView;
  /** The attempts of the last 20 runs, oldest first. */
  recent: UsePoint[];
  /** The runs that it learns from, where their input is known, the smallest input first. */
  by_input: { input_bytes: number; peak_memory_bytes: number }[];
  /** How many more measured successes it takes to learn anything. */
  runs_needed: number;
  raise: RaiseView | null;
  /** What savings are counted against. */
  baseline: { memory_mib: number; source: "declared" | "imported" } | null;
  totals: TotalsView;
}

/** Every condition given must hold. */
export interface RunSearch {
  state?: RunState;
  /** A job's name, within `project`. */
  job?: string;
  project?: string;
  batch?: number;
  /** Part of the command or of the job's name. The case of ASCII letters does not matter. */
  text?: string;
  /** Only runs with a lower id. */
  before?: number;
  limit?: number;
  /** How many runs to look through, where no one index answers the search. */
  scan?: number;
}

export interface RunPage {
  /** Newest first. A search may find few or none, and still have more to look through. */
  runs: RunView[];
  /** The `before` that goes on from here; null at the end. */
  next_before: number | null;
}

/** The most memory seen in each step since the attempt began; null where it was not sampled. */
export interface MemoryTraceView {
  step_ms: number;
  memory_mib: (number | null)[];
}

export interface AttemptDetail {
  number: number;
  /** Null for an attempt too short to chart. */
  memory: MemoryTraceView | null;
  /** How much it has written so far. */
  stdout_bytes: number;
  stderr_bytes: number;
}

export interface RunDetail {
  run: RunView;
  why: WhyView;
  /** Of its latest attempts, oldest first. */
  attempts: AttemptDetail[];
  /** For a phase of a plan, the receipt of its latest attempt. */
  receipt: ReceiptView | null;
}

export interface CapacityQuestion {
  pool: string;
  cpus: number;
  /** A size, such as `4G`. */
  memory: string;
  gpus?: number;
  /** Required labels, as `key=value`, separated by spaces. */
  labels?: string;
}

export interface CapacityAnswer {
  verdict: "now" | "later" | "never" | "unknown";
  /** The verdict with its numbers, as `snug capacity` says it. */
  text: string;
  free_slots: number | null;
  /** Each worker that is ruled out is under one cause. Only the first few are named. */
  ruled_out: { obstacle: string; text: string; workers: number; worker_names: string[] }[];
}

/** One line of the change feed. */
export type ChangeEvent =
  /** Always first. */
  | { event: "opened"; may_steer: boolean }
  /** Runs, jobs, workers or their use of memory have changed. At most two come a second. */
  | { event: "changed" }
  /** Nothing has for two seconds. */
  | { event: "unchanged" };

export interface DashboardRequest {
  read_only?: boolean;
  port?: number;
}

export interface DashboardLink {
  /** Its fragment holds the secret. */
  url: string;
  port: number;
}
