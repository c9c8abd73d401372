/** Measures what Slurm charges a job for on this node, which may be more than the command's tree. */
import { clamp } from "../../core/clamp.js";
import { readKernelFile } from "../../runner/kernel-files.js";
import { Meter } from "../../runner/measure/meter.js";
import type { ProcessReading } from "../../runner/measure/proc.js";
import { ProcessTable } from "../../runner/measure/process-table.js";
import { readParts } from "../../runner/measure/tree-memory.js";
import type { JobFigures } from "../job-report.js";
import { GROWING } from "../job-terms.js";
import type { JobCgroup } from "./job-cgroup.js";
import { stepsIn } from "./steps.js";

/**
 * A look is followed by a rest of so many times its cost, within these bounds. After a new `srun` or
 * growth it is short, and lengthens with the time since.
 */
const REST_MS = { least: 100, most: 1000, factor: 20 };
const SHORT_REST_MS = { least: 20, factor: 4, quietShare: 0.25 };

export interface JobFacts {
  cgroup: JobCgroup | null;
  /** Slurm adds up the processes' resident sizes, so a page that they share counts for each. */
  sumsResident: boolean;
}

export class JobMeter {
  private readonly table = new ProcessTable();
  /** Of the command's tree and the steps together, while there are steps. */
  private readonly meter = new Meter(performance.now(), false);
  private summedBytes = 0;
  private summedPeakBytes = 0;
  /** The size of a job in whose part the fullest step would just fit. */
  private forStepsBytes = 0;
  private sruns = new Set<number>();
  private stirredAtMs = performance.now();
  /** The steps' processes at the last look, and whether they were growing. */
  private tasks = new Map<number, { residentBytes: number; isGrowing: boolean }>();
  private seen = { srun: false, step: false, endWhileGrowing: false };
  private lastLook = { atMs: -Infinity, newestPid: "" };
  private timer: NodeJS.Timeout | undefined;

  /** `findKeeper` gives null until the command has begun. */
  constructor(
    private readonly job: JobFacts,
    private readonly findKeeper: () => number | null,
  ) {
    this.lookLater(SHORT_REST_MS.least);
  }

  finish(): Omit<JobFigures, "nodes" | "givenBytes" | "sawTerm"> {
    clearTimeout(this.timer);
    this.followTasks([]);
    const { meter, summedPeakBytes, forStepsBytes, seen } = this;
    const withSteps = {
      peakBytes: meter.peakBytes ?? 0,
      mappedBytes: meter.mappedBytes ?? 0,
      cpuMs: meter.cpuMs,
      peakCpus: meter.peakCpus ?? 0,
    };
    const cgroup = this.job.cgroup?.finish() ?? null;
    return { cgroup, withSteps, summedPeakBytes, forStepsBytes, seen };
  }

  private lookLater(restMs: number): void {
    this.timer = setTimeout(() => {
      const startMs = performance.now();
      const startCpu = process.cpuUsage();
      this.job.cgroup?.sample();
      if (this.isWorthScanning(startMs)) this.readProcesses(startMs);
      const { user, system } = process.cpuUsage(startCpu);
      const costMs = Math.min((user + system) / 1000, performance.now() - startMs);
      const { least, factor, quietShare } = SHORT_REST_MS;
      const shortMs = Math.max(least, costMs * factor, (startMs - this.stirredAtMs) * quietShare);
      this.lookLater(
        Math.min(shortMs, clamp(costMs * REST_MS.factor, REST_MS.least, REST_MS.most)),
      );
    }, restMs);
  }

  /** No step begins without a new process, and the kernel tells the newest cheaply. */
  private isWorthScanning(nowMs: number): boolean {
    const { lastLook } = this;
    const newestPid = readKernelFile("/proc/loadavg")?.split(" ")[4] ?? "";
    const isQuiet =
      newestPid === lastLook.newestPid &&
      this.sruns.size === 0 &&
      this.summedBytes <= this.summedPeakBytes;
    lastLook.newestPid = newestPid;
    return !isQuiet || nowMs - lastLook.atMs >= REST_MS.most;
  }

  private readProcesses(nowMs: number): void {
    const keeperPid = this.findKeeper();
    if (keeperPid === null) return;
    this.table.scan();
    const tree = this.table.tree(keeperPid, []);
    const sruns = tree.filter(({ name }) => name === "srun").map(({ pid }) => pid);
    if (sruns.some((pid) => !this.sruns.has(pid))) this.stirredAtMs = nowMs;
    this.sruns = new Set(sruns);
    this.lastLook.atMs = nowMs;
    const steps = sruns.length > 0 ? stepsIn(this.table) : [];
    for (const step of steps.filter(({ share }) => share < 1)) {
      const bytes = step.tasks.reduce((sum, task) => sum + task.residentBytes, 0);
      this.forStepsBytes = Math.max(this.forStepsBytes, Math.ceil(bytes / step.share));
    }
    const tasks = steps.flatMap((step) => step.tasks);
    this.seen.srun ||= sruns.length > 0;
    this.seen.step ||= tasks.length > 0;
    this.followTasks(tasks);
    const members = [...tree, ...tasks];
    if (tasks.length > 0) this.meter.sample(nowMs, this.table.read(keeperPid), members, null);
    if (this.job.sumsResident) this.sumResident(members);
  }

  /** The keeper gets the kernel's mark for the command's own processes as they end, and not for these. */
  private followTasks(now: ProcessReading[]): void {
    const before = this.tasks;
    this.tasks = new Map();
    for (const { pid, residentBytes } of now.filter((task) => task.residentBytes > 0)) {
      const grewBytes = residentBytes - (before.get(pid)?.residentBytes ?? 0);
      const isGrowing = grewBytes > Math.max(GROWING.bytes, GROWING.share * residentBytes);
      if (isGrowing) this.stirredAtMs = performance.now();
      this.tasks.set(pid, { residentBytes, isGrowing });
    }
    for (const [pid, { isGrowing }] of before) {
      this.seen.endWhileGrowing ||= isGrowing && !this.tasks.has(pid);
    }
  }

  /** One process's mapped files are reported apart. A sum that lasts no longer than a fork is passed over. */
  private sumResident(members: ProcessReading[]): void {
    const parts = readParts(members);
    const mappedBytes = parts.reduce((most, part) => Math.max(most, part.fileBytes), 0);
    const summedBytes = parts.reduce((sum, part) => sum + part.neededBytes + part.fileBytes, 0);
    const lastingBytes = Math.min(summedBytes - mappedBytes, this.summedBytes);
    this.summedBytes = summedBytes - mappedBytes;
    this.summedPeakBytes = Math.max(this.summedPeakBytes, lastingBytes);
  }
}
