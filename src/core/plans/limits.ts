/** The limit on every input of planning and admission. docs/plans.md lists them for users. */
export const STORAGE_LIMITS = {
  inputBytes: 256 * 1024 * 1024,
  steps: 1_000_000,
  edges: 10_000_000,
  lines: 1_000_000,
  lineLength: 16_384,
  idLength: 1024,
  shards: 1000,
  /** In the closures of all lines together, beyond which a plan leaves them out. */
  recordedNames: 1_000_000,
  easyBuildMs: 30 * 60_000,
  /** Small enough that the sum over all steps is exact. */
  weight: 1_000_000_000,
  inodes: 1_000_000_000_000,
  dotDepth: 64,
  holders: 100_000,
  scratchDomains: 100,
  shortestLeaseMs: 1000,
  leaseMs: 24 * 3_600_000,
} as const;

export const DEFAULT_WEIGHT = 1;
export const DEFAULT_STEP_INODES = 60_000;
export const INODES_PER_LINE = 1000;
export const DEFAULT_MARGIN_INODES = 100_000;
