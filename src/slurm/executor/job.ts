import type { JobRow } from "../job-states.js";
import type { JobOrder } from "../sbatch.js";

/** `unsure` means that Slurm may have the job, so it must be looked for before it is sent again. */
export type Stage = "unsent" | "sending" | "unsure" | "sent";

/** What a job is for: an attempt or a pilot. */
export interface JobOwner {
  /** Called before each `sbatch`. It may throw, as on a full disk, and is then tried again. */
  prepare(): void;
  refused(words: string): void;
  /** The jobs of its name, in an answer that Slurm gave after it was sent. */
  observed(rows: JobRow[]): void;
}

/** One job that snug has, or wants to have, in Slurm. */
export class SlurmJob {
  id: string | null = null;
  stageSinceMs = performance.now();
  /** It may have waited its turn, so a limit that holds it back now is new, and may be lifted. */
  hasQueued: boolean;
  /** When the slack was taken off its time. */
  shortenedAtMs: number | null = null;

  constructor(
    readonly order: JobOrder,
    readonly owner: JobOwner,
    public stage: Stage,
  ) {
    this.hasQueued = stage !== "unsent";
  }

  enter(stage: Stage): void {
    this.stage = stage;
    this.stageSinceMs = performance.now();
  }
}
