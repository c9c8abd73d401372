/** The API's limits that no row of run-options.ts holds. docs/input-limits.md lists them all. */
export const LIMITS = {
  bodyBytes: 32 * 1024 * 1024,
  /** Its objects, arrays and keys together. */
  bodyParts: 500_000,
  /** These five hold on a TCP port. */
  connections: 30_000,
  headerBytes: 32 * 1024,
  headersMs: 10_000,
  bodyMs: 60_000,
  idleConnectionMs: 65_000,
  tokens: 100_000,
  commandsPerSubmission: 10_000,
  runsPerBatch: 10_000_000,
  importedRunsPerCall: 10_000,
  idsPerCall: 100_000,
  rangesPerCall: 1000,
  listedRuns: 100_000,
  /** Of the batches that have not ended, or of what waits. */
  glancedRows: 500,
  tailLines: 1_000_000_000,
  /** Linux refuses a longer argument or variable. The figure includes the closing zero byte. */
  argumentBytes: 128 * 1024,
  /** Arguments and environment together. */
  commandBytes: 2_000_000,
  storedStdinBytes: 4 * 1024 ** 3,
  nameLength: 512,
  keyLength: 600,
  pathLength: 4096,
  /** How often one command may hold `{%}`. */
  slotPlaces: 100,
  createdPaths: 100,
  /** By which one run is told from others: the sizes of its files, its numbers and the like. */
  amounts: 32,
  /** A client keeps this much of a pipe that is still open, for a rerun to read again. */
  replayedStdinBytes: 64 * 1024 * 1024,
  dependencies: 10_000,
  /** Its runs times the runs that they come after. */
  edgesPerSubmission: 1_000_000,
  /** The most that Linux lets a process be in. */
  groups: 65_537,
  cpuListLength: 32 * 1024,
  gpus: 1024,
  fallbacks: 8,
  maxRunning: 1_000_000,
  timeoutMs: 3650 * 24 * 3600 * 1000,
  /** Of `wait --timeout`. One timer holds no more. */
  waitMs: 24 * 24 * 3600 * 1000,
  graceMs: 3600 * 1000,
  slurmNameLength: 256,
  sbatchFlags: 100,
  slurmTasks: 1_000_000,
} as const;
