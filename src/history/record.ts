import type { ReplayRow } from "../core/sizing/replay.js";

/** One run as another tool recorded it. Memory and CPUs are those of one node. */
export interface RecordedRun extends Omit<ReplayRow, "peakMemoryBytes"> {
  /** Such as `sacct`. It is part of an imported run's fingerprint, so it may never change. */
  format: string;
  nameKind: NameKind;
  outcome: "succeeded" | Unsuccessful;
  peakMemoryBytes: number | null;
  /** What it worked on: Nextflow's tag, or Snakemake's wildcards. It is read only with `times`. */
  sample: string | null;
  /** The name that all attempts at the same work share; null where the format has none. */
  task: string | null;
  /** From 1, where the record numbers attempts. */
  attempt: number | null;
  /** It is a later attempt, so its request may depend on how an earlier one ended. */
  retried: boolean;
  /** What its first attempt asked for; null for a retry whose first attempt is not in the files. */
  firstRequestBytes: number | null;
  /** The attempts before it, as far as the files hold them. */
  earlierFailures: readonly Failure[];
  /** As a shell gives it: 128 + n for signal n. It is read only for a run that did not succeed. */
  exitCode: number | null;
  timeLimitSeconds: number | null;
  requestedCpus: number | null;
  meanCpus: number | null;
  nodes: number;
  /** It ran as several tasks or steps at once, so its CPUs are not one process's to ask for. */
  parallel: boolean;
  /** Values that are the same in every record of this run, whatever file it is in. */
  identity: (string | number | null)[];
  /** Stands in for `identity` within one reading, where some records of the run are rounded. */
  roundedIdentity?: RecordedRun["identity"];
  /** Whether a like record in the same file is this run again, rather than a twin of it. */
  unique: boolean;
  /** Why the advice for its job deserves a second look. */
  warning: string | null;
  slurm?: {
    id: string;
    /** This start is over, and the job goes on in another row. */
    wasRequeued: boolean;
    /** What steps with a share of their own held at one time, or 0. */
    reservedBytes: number;
    /** For how long at a stretch Slurm could sample most of its work. */
    sampledSeconds: number;
    /** The largest share of its own memory that any step used. */
    fullestStep: number;
  };
}

/** What is kept of an attempt that did not succeed. */
export type Failure = Pick<
  RecordedRun,
  "outcome" | "exitCode" | "requestedMemoryBytes" | "peakMemoryBytes" | "runtimeSeconds" | "warning"
>;

export const NO_FAILURES: readonly Failure[] = [];

/** What a job's name is the name of, which decides whose settings can use it. */
export type NameKind =
  /** A Nextflow process, with its workflows: `RNA:ALIGN`. */
  | "process"
  /** The same as Nextflow spells it for Slurm: `nf-RNA_ALIGN`. */
  | "nextflow_job"
  | "rule"
  /** Part of a benchmark's path, which need not be its rule's name. */
  | "path"
  /** A Slurm job's whole name. */
  | "slurm_job"
  /** What is left of a Slurm job's name without its dates, hashes and counters. */
  | "stem"
  /** A Slurm job's name that is nothing but those. */
  | "stamp"
  /** The start of a longer name. */
  | "cut"
  /** Whatever the author of a plain table meant. */
  | "given";

export interface MeasuredRun extends RecordedRun {
  peakMemoryBytes: number;
}

export type Unsuccessful = "out_of_memory" | "timed_out" | "cancelled" | "failed" | "unfinished";

export const SKIP_CAUSES = {
  out_of_memory: "ran out of memory",
  timed_out: "timed out",
  cancelled: "cancelled",
  failed: "failed",
  unfinished: "not finished",
  unmeasured: "no memory peak recorded",
  repeated: "already counted",
  unnamed: "no job name",
  orphan_step: "step without its job's row",
  total: "row of totals",
  unreadable: "unreadable value",
  malformed: "not a row of the table",
  cut_off: "cut off",
} as const;

export type SkipCause = keyof typeof SKIP_CAUSES;

/** A row that was left out though it may be a run, with what is still known of it. */
export interface LostRun {
  /** `narrow` is a field that sacct cut to its column's width. */
  reason: "narrow" | "damaged" | "cut_off" | "orphan" | "unfinished" | "requeued" | "unread_file";
  job?: string;
  /** Where the job is not known: texts in the row, of which one may be its name. */
  mentions?: string[];
  peakBytes?: number | null;
  runtimeSeconds?: number | null;
}

export interface ReadOptions {
  /** Whether start and end times, and samples, are wanted. Parsing them is a large part of reading a row. */
  times: boolean;
  decimal?: "point" | "comma";
  /** Where the rule is in a classic benchmark's path, such as `benchmarks/{rule}/{sample}.tsv`. */
  ruleFrom?: string;
}

export interface InputFile {
  path: string;
  /** The folder that the user named, if the file was found in one. */
  folder: string | null;
}

/** One file being read, and where its reader reports what it finds. */
export interface Source {
  /** As the user would name it. */
  path: string;
  /** The Snakemake rule that its path suggests, by `ruleFrom` or beside the other files' paths. */
  guessRule(): string;
  options: ReadOptions;
  run(run: RecordedRun): void;
  /**
   * `example` says where and why, for rows that the user may want to mend. A row that was not
   * understood may be a run of any job, unless `lost` says more, or is null for text that is no run.
   */
  skip(cause: SkipCause, example?: string, lost?: Partial<LostRun> | null): void;
  /** Something the user should know. Only the first note on each topic is kept. */
  note: (topic: string, text: string) => void;
}

export function isMeasuredSuccess(run: RecordedRun): run is MeasuredRun {
  return run.outcome === "succeeded" && run.peakMemoryBytes !== null;
}
