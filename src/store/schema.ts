/** The tables. Times are Unix milliseconds, flags are 0 or 1, and `_json` columns hold JSON text. */
import type { Kysely } from "kysely";
import type { MeasuredBy, Usage } from "../core/scheduler/attempt.js";
import type { Until } from "../core/scheduler/conditions.js";
import type { RequestSource } from "../core/scheduler/run.js";
import {
  noEnds,
  type EndCounts,
  type EndState,
  type Outcome,
  type RunState,
} from "../core/states.js";

export interface RunRow {
  id: number;
  job_id: string;
  spec_id: string;
  batch_id: number | null;
  /** The parent that it ends with. */
  tied_to: number | null;
  argv_json: string;
  slot_places_json: string | null;
  input_bytes: number | null;
  found_bytes_json: string | null;
  files_json: string | null;
  submitted_at: number;
  state: RunState;
  /** Set only while it waits for nothing but room. */
  lane: string | null;
  choice: number;
  /** When it next falls back or expires. */
  due_at: number | null;
  blocked: number;
  cancelling: number;
  floor_mib: number;
  spent_json: string | null;
  exit_code: number | null;
  message: string | null;
  ended_at: number | null;
}

export interface AttemptRow {
  run_id: number;
  number: number;
  worker: string;
  granted_cpus: number;
  /** Set where the grant is not whole CPUs. */
  cpu_share: number | null;
  granted_memory_mib: number;
  /** Separated by commas. */
  gpu_devices: string;
  slot: number | null;
  slurm_job: string | null;
  slurm_node: string | null;
  request_source: RequestSource;
  request_runs: number;
  started_at: number;
  outcome: Outcome | null;
  ended_at: number | null;
  exit_code: number | null;
  signal: number | null;
  message: string | null;
  peak_memory_bytes: number | null;
  peak_mapped_bytes: number | null;
  peak_cpus: number | null;
  cpu_ms: number | null;
  measured_by: MeasuredBy | null;
  doubt: Usage["doubt"];
  grown_to_mib: number | null;
  stdout_bytes: number;
  stderr_bytes: number;
  output_lost: number;
  notices_json: string | null;
  leftovers_json: string | null;
  scratch_json: string | null;
  pauses_json: string | null;
}

export interface JobRow {
  id: string;
  project: string;
  name: string;
  rules_json: string;
  history_json: string;
}

export interface SpecRow {
  id: string;
  environment_id: string;
  settings_json: string;
  /** These two repeat settings that queries need. */
  stdin_path: string | null;
  attached: number;
}

/** The answer that was given to a submission with a key. */
export interface SubmissionRow {
  key: string;
  first_id: number;
  count: number;
  batch_id: number | null;
}

/** An edge is deleted when the run `after_id` succeeds. */
export interface DependencyRow {
  run_id: number;
  after_id: number;
  /** Null in a plain edge, which waits for a success and does not cancel. */
  until?: Until | null;
  /** 1 if the run is cancelled once it waits in vain. */
  cancels?: number | null;
}

/** What stays of some runs of one batch that ended alike and were pruned together. */
export interface PrunedRow {
  last_id: number;
  batch_id: number;
  job_id: string;
  cwd: string;
  state: EndState;
  count: number;
  /** Of their commands, separated by commas. Only the newer rows keep them. */
  digests: string;
}

export interface TokenRow {
  id: string;
  name: string | null;
  role: "worker" | "submit" | "read";
  hash: string;
  created_at: number;
  revoked_at: number | null;
}

/** Its counts are floating point too, because PostgreSQL gives a sum of big integers as text. */
export interface TotalsRow {
  job_id: string;
  attempts: number;
  memory_kills: number;
  granted_mib_ms: number;
  unused_mib_ms: number;
  saved_mib_ms: number | null;
  baseline_json: string;
  recent_runs_json: string;
}

export interface Tables {
  meta: { name: string; value_json: string };
  jobs: JobRow;
  environments: { id: string; variables_json: string };
  specs: SpecRow;
  batches: { id: number; max_failures: number | null; failures: number };
  runs: RunRow;
  /** `runs` is floating point for the same reason as in `TotalsRow`. */
  run_counts: { state: RunState; batch_id: number; runs: number };
  /** See `summaries.ts`. */
  run_summaries: { block: number; bits: Uint8Array };
  attempts: AttemptRow;
  pruned_runs: PrunedRow;
  memory_traces: { run_id: number; number: number; trace_json: string };
  outputs: { run_id: number; number: number; stream: string; bytes: Uint8Array };
  job_totals: TotalsRow;
  dependencies: DependencyRow;
  /** Paths are kept as digests, since an index cannot hold the longest. */
  created_paths: { run_id: number; digest: string };
  queues: { id: string; labels_json: string; valid_until: number };
  workers: { name: string; record_json: string };
  tokens: TokenRow;
  schedules: { id: string; schedule_json: string; progress_json: string };
  submissions: SubmissionRow;
  imports: { job_id: string; fingerprint: string };
}

/** The children of a run that has ended, or the waiting runs of a halted batch, below an id. */
export type OwedCancel = ({ tiedTo: number } | { batch: number }) & { below: number };

/** The values in the `meta` table. */
export interface Meta {
  /** Ids are never used twice, even after their runs are pruned. */
  lastRunId: number;
  lastBatchId: number;
  /** Tells this database and its copies from any other. */
  lineage: string | null;
  /** How many there have been, which tells an older copy from the present one. */
  commits: number;
  /** Waiting runs that may begin their first attempt before it is committed. */
  cleared: number[];
  /** Cancels that were decided, and may not all be stored yet. */
  owedCancels: OwedCancel[];
  /** Batches with an `--on-end`, of which a further part is to be submitted. */
  growingBatches: number[];
  /** `wait --all` has reported every run up to this one. */
  waitedThrough: number;
  /** Since then, runs from this id on have been retried, the first of them at this time. */
  retried: { fromId: number; since: number } | null;
  /** The runs that it would report next, had they not been pruned. */
  prunedUnwaited: EndCounts;
  /** No attempt starts. */
  paused: boolean;
  /** The runs and batches that a client has paused for as long as it is stopped. */
  clientPauses: ClientPause[];
}

export type ClientPause = { runs: [number] } | { batches: [number] };

export const INITIAL_META: Meta = {
  lastRunId: 0,
  lastBatchId: 0,
  lineage: null,
  commits: 0,
  cleared: [],
  owedCancels: [],
  growingBatches: [],
  waitedThrough: 0,
  retried: null,
  prunedUnwaited: noEnds(),
  paused: false,
  clientPauses: [],
};

/** Runs work in one transaction. Every write goes through one, so that it can be fenced. */
export type Transact = <Result>(work: (db: Kysely<Tables>) => Promise<Result>) => Promise<Result>;
