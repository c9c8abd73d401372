import { count } from "../../core/units.js";
import { HISTORY_LIMITS } from "../limits.js";
import type { LostRun } from "../record.js";

type Reason = LostRun["reason"];

/** What happened to the rows, and what to do about it. */
const TEXTS: Record<Reason, [what: string, remedy: string]> = {
  narrow: ["had a field cut by sacct's fixed widths", "run sacct with -P"],
  damaged: ["could not be read", "mend the file where snug advise points"],
  cut_off: ["ended early", "copy or dump the file again, once it is whole"],
  orphan: ["had steps but no job", "give sacct's output whole, in its own order"],
  unfinished: ["had not ended, and took more than any that did", "advise again later"],
  requeued: ["was requeued after it took more than any that ended", "read that start's log"],
  unread_file: [
    "gave no runs",
    "mend the file that snug advise names, or leave it out if no run is missing",
  ],
};
/** These rows are of runs whose end may yet come. */
const OPEN: readonly Reason[] = ["unfinished", "requeued"];

/** The lost runs of one reason, with the most that any of them may have needed. */
interface Loss {
  rows: number;
  peakBytes: number;
  runtimeSeconds: number;
}

type Losses = Map<Reason, Loss>;

/** The rows that were left out though they may be runs, by the jobs that they could belong to. */
export class LostRuns {
  private readonly byJob = new Map<string, Losses>();
  private readonly ofAnyJob: Losses = new Map();
  /** Rows whose text may name a job that is yet to be read. */
  private readonly undecided: LostRun[] = [];

  add(lost: LostRun): void {
    if (lost.job !== undefined) return this.addTo(lost.job, lost);
    const canWait = lost.mentions !== undefined && this.undecided.length < HISTORY_LIMITS.lostRows;
    if (canWait) this.undecided.push(lost);
    else addLoss(this.ofAnyJob, lost);
  }

  /** Gives each undecided row to the jobs that it mentions, or else to all. */
  decide(isJob: (name: string) => boolean): void {
    for (const lost of this.undecided.splice(0)) {
      const jobs = new Set(lost.mentions?.map((name) => name.normalize()).filter(isJob));
      for (const job of jobs) this.addTo(job, lost);
      if (jobs.size === 0) addLoss(this.ofAnyJob, lost);
    }
  }

  /** The jobs that have lost a run which had ended. */
  get jobs(): string[] {
    const ended = (losses: Losses): boolean => [...losses.keys()].some((r) => !OPEN.includes(r));
    return [...this.byJob].filter(([, losses]) => ended(losses)).map(([job]) => job);
  }

  /** A row that is known to have needed no more than the job's other runs changes nothing. */
  warnings(job: string, maxPeakBytes: number, timeSeconds: number | null): string[] {
    const texts = (losses: Losses | undefined, whose: string): string[] =>
      [...(losses ?? [])].flatMap(([reason, { rows, peakBytes, runtimeSeconds }]) => {
        if (peakBytes <= maxPeakBytes && runtimeSeconds <= (timeSeconds ?? Infinity)) return [];
        const [what, remedy] = TEXTS[reason];
        const noun = reason === "unread_file" ? "file" : "record";
        const subject = OPEN.includes(reason) ? "a run" : count(rows, noun);
        return `${subject} ${whose} ${what}, so the advice may be too low; ${remedy}`;
      });
    return [
      ...texts(this.byJob.get(job), "of this job"),
      ...texts(this.ofAnyJob, "that may be of this job"),
    ];
  }

  private addTo(job: string, lost: LostRun): void {
    const losses = this.byJob.get(job) ?? new Map<Reason, Loss>();
    this.byJob.set(job, losses);
    addLoss(losses, lost);
  }
}

function addLoss(losses: Losses, { reason, peakBytes, runtimeSeconds }: LostRun): void {
  const loss = losses.get(reason);
  losses.set(reason, {
    rows: (loss?.rows ?? 0) + 1,
    peakBytes: Math.max(loss?.peakBytes ?? 0, peakBytes ?? Infinity),
    runtimeSeconds: Math.max(loss?.runtimeSeconds ?? 0, runtimeSeconds ?? 0),
  });
}
