export const QUOTA_FORMATS = ["lustre", "gpfs", "linux", "plain"] as const;
export type QuotaFormat = (typeof QUOTA_FORMATS)[number];

/** A folder, and all beneath it on the same filesystem, with an inode budget. */
export interface Domain {
  name: string;
  path: string;
  scope: "shared" | "node-local";
  marginInodes: number;
  /** Null counts the filesystem's free inodes. A null `argv` is the format's usual command. */
  quota: { format: QuotaFormat; argv: string[] | null } | null;
  /** A command that names the live writers, and what each without a reservation counts for. */
  writers: { argv: string[]; inodesEach: number } | null;
  ledgerPath: string;
  /** How long a reservation made on another host outlives its last heartbeat. */
  leaseMs: number;
}

export const ROOT_ROLES = ["build", "temporary", "source_index", "home"] as const;
export type RootRole = (typeof ROOT_ROLES)[number];

/** What a site declares about the host that a phase runs on. */
export interface Execution {
  roots: Partial<Record<RootRole, string>>;
  /** Other folders that steps write to. They may be on any disk, but their domains must admit. */
  otherRoots: string[];
  hostTarget: string | null;
  route: string | null;
  compileTargetArgv: string[] | null;
  /** The host's partitions and features, for a phase that runs outside Slurm. */
  partitions: string[];
  features: string[];
  /** Mount points that the site vouches for as local disks. */
  declaredDisks: string[];
}
