/** The cgroup that Slurm made for this job. It holds all its steps on this node, and its files in /dev/shm. */
import { basename } from "node:path";
import { readOomKills, readUse } from "../../runner/cgroups/files.js";
import type { OwnCgroup, OwnCgroups } from "../../runner/cgroups/locate.js";
import { numberAfter, readKernelFile } from "../../runner/kernel-files.js";
import { readMemory } from "../../runner/measure/proc.js";
import type { CgroupFigures } from "../job-report.js";

const FILES = {
  1: { now: "memory.usage_in_bytes", most: "memory.max_usage_in_bytes" },
  2: { now: "memory.current", most: "memory.peak" },
} as const;

export class JobCgroup {
  /** Without the page cache, and without snug's own process, which is added to a request separately. */
  private peakBytes = 0;
  /** The most that was seen of those two and the kernel's own memory. */
  private besidesBytes = 0;
  private readonly killsBefore: number;

  /** It is the one above the batch step's: `job_N`, or in newer Slurm named by the job's SLUID. */
  static find({ memoryV1, unified }: OwnCgroups, jobId: string): JobCgroup | null {
    const own = memoryV1 ?? unified;
    const path = /^(.*)\/step_batch(\/|$)/.exec(own?.path ?? "")?.[1];
    if (own === null || path === undefined || readUse(path, own.version) === null) return null;
    // A cluster may itself run in a job of another.
    const isAnothers = /^job_\d+$/.test(basename(path)) && basename(path) !== `job_${jobId}`;
    return isAnothers ? null : new JobCgroup(path, own);
  }

  private constructor(
    private readonly path: string,
    private readonly own: OwnCgroup,
  ) {
    this.killsBefore = this.readKills();
  }

  get version(): 1 | 2 {
    return this.own.version;
  }

  sample(): void {
    const use = readUse(this.path, this.version);
    if (use === null) return;
    const ownBytes = readMemory(process.pid)?.neededBytes ?? 0;
    const neededBytes = Math.max(0, use.anonymousBytes + use.sharedBytes - ownBytes);
    this.peakBytes = Math.max(this.peakBytes, neededBytes);
    this.besidesBytes = Math.max(this.besidesBytes, this.readBytes("now") - neededBytes);
  }

  finish(): CgroupFigures {
    this.sample();
    const { version, peakBytes, besidesBytes } = this;
    const hadKill = this.readKills() > this.killsBefore;
    return { version, peakBytes, besidesBytes, mostBytes: this.readBytes("most"), hadKill };
  }

  /** Version 1 counts a kill only in its victim's own cgroup. */
  private readKills(): number {
    return readOomKills(this.version === 1 ? this.own.path : this.path, this.version) ?? 0;
  }

  private readBytes(which: "now" | "most"): number {
    return numberAfter(readKernelFile(`${this.path}/${FILES[this.version][which]}`), "") ?? 0;
  }
}
