import { LIMITS } from "../api/limits.js";

/** The limit on everything that a history file can hold. docs/history.md lists them for users. */
export const HISTORY_LIMITS = {
  lineLength: 1024 * 1024,
  /** Lines above the header, and lines of one row whose text has line breaks. */
  titleLines: 100,
  linesPerRow: 1000,
  /** What comes before the tasks in a Nextflow report, which is about 3 MB of scripts. */
  pageLength: 64 * 1024 * 1024,
  /** One job of `sacct --json` with all its steps, or one task of a Nextflow report. */
  jsonJobLength: 64 * 1024 * 1024,
  jsonDepth: 64,
  nameLength: LIMITS.nameLength,
  jobs: 100_000,
  files: 1_000_000,
  rows: 50_000_000,
  runs: 10_000_000,
  /** `import` and `replay` put runs in order of time, so they hold them all. */
  heldRuns: 2_000_000,
  /** Failures that wait for a retry: names of tasks, tasks of one name, and attempts of one task. */
  failedTasks: 20_000,
  failedNamesakes: 256,
  attempts: 20,
  /** Damaged rows that wait for the job which they name. Any more count against every job. */
  lostRows: 1000,
  /** Larger values are taken for damage. */
  memoryBytes: 64 * 1024 ** 4,
  runtimeSeconds: 3650 * 24 * 3600,
  cpus: 1_000_000,
} as const;

export function limitText(limit: number): string {
  return limit.toLocaleString("en-US");
}
