/** What has been seen of one attempt's use of memory and CPU. */
import { MIB } from "../../core/units.js";
import { readUse, type MemoryCgroup } from "../cgroups/files.js";
import { runsDaemonClient } from "./daemons.js";
import { pageBytes, type ProcessReading } from "./proc.js";
import { SelfSizing } from "./self-sizing.js";
import { LIBRARY_BYTES, Spikes } from "./spikes.js";
import { readParts, readTreeMemory, type Part } from "./tree-memory.js";

/** Samples are at most a second apart unless the worker itself was held up. */
export const GAP_MS = 5000;
/** A smaller change is not worth a closer look. */
export const MOVED_BYTES = MIB;

/** What is cheap to know about a tree, and changes whenever its memory does. */
interface Outline {
  processes: number;
  residentBytes: number;
  pageFaults: number;
}

export class Meter {
  /** Both are null until the first sample. */
  memoryBytes: number | null = null;
  peakBytes: number | null = null;
  /** How much the last sample exceeded the one before. */
  grewBytes = 0;
  growthBytesPerMs = 0;
  sampleGapMs = 0;
  /** The same for the pages of mapped files, which need close samples to be told apart. */
  mappedGrewBytes = 0;
  cpuMs = 0;
  members: ProcessReading[] = [];
  readonly daemonClients = new Set<string>();
  readonly selfSizing = new SelfSizing();

  private readonly spikes: Spikes;
  private readonly cpu = new CpuPeak();
  private sampledAtMs: number | null = null;
  private outline: Outline | null = null;
  private keeperReapedBeforeMs: number | null = null;
  private keeperFaultsBefore: number | null = null;
  private pageFaults = 0;
  /** The length of the gaps between samples, beyond what each may have. */
  private unwatchedMs: number;

  /** `wasUnwatched` says that it ran before `watchedAtMs`. */
  constructor(
    private watchedAtMs: number,
    wasUnwatched: boolean,
  ) {
    this.spikes = new Spikes(wasUnwatched);
    this.unwatchedMs = wasUnwatched ? Infinity : 0;
  }

  get peakCpus(): number | null {
    return this.cpu.peakCpus;
  }

  get usedCpus(): number | null {
    return this.cpu.latestCpus;
  }

  /** Undefined where they are no more than its libraries. */
  get mappedBytes(): number | undefined {
    return this.spikes.mappedBytes < LIBRARY_BYTES ? undefined : this.spikes.mappedBytes;
  }

  /** Takes the kernel's own figures for the tree: its largest process, and all its faults. */
  ended(highWaterBytes: number, pageFaults: number): void {
    this.spikes.ended(highWaterBytes, pageFaults);
    this.notePeak(this.spikes.peakBytes);
  }

  /** Notes that the attempt was looked at, or has ended. */
  watched(atMs: number): void {
    this.unwatchedMs += Math.max(0, atMs - this.watchedAtMs - GAP_MS);
    this.watchedAtMs = atMs;
  }

  /** While the command was suspended along with its worker, there was nothing to miss. */
  hasGap(suspendedMs = 0): boolean {
    return this.unwatchedMs > suspendedMs;
  }

  sample(
    atMs: number,
    keeper: ProcessReading | null,
    members: ProcessReading[],
    cgroup: MemoryCgroup | null,
  ): void {
    this.members = members;
    for (const { name } of members.filter(runsDaemonClient)) this.daemonClients.add(name);
    this.selfSizing.sample(members);
    this.sampleCpu(atMs, keeper);
    this.countFaults(keeper);
    this.mappedGrewBytes = 0;
    const memoryBytes = cgroup === null ? this.readFromProcesses() : this.readFromCgroup(cgroup);
    if (memoryBytes === null) return;
    this.grewBytes = memoryBytes - (this.memoryBytes ?? 0);
    const sinceMs = Math.max(1, atMs - (this.sampledAtMs ?? -Infinity));
    this.growthBytesPerMs = Math.max(0, this.grewBytes) / sinceMs;
    this.sampleGapMs = atMs - (this.sampledAtMs ?? atMs);
    this.sampledAtMs = atMs;
    this.memoryBytes = memoryBytes;
    this.notePeak(memoryBytes);
  }

  private readFromCgroup(cgroup: MemoryCgroup): number | null {
    const use = readUse(cgroup.path, cgroup.version);
    const memoryBytes = use && use.anonymousBytes + use.sharedBytes;
    if (this.hasMoved()) this.noteSpikes(readParts(this.members), memoryBytes ?? 0);
    return memoryBytes;
  }

  private readFromProcesses(): number | null {
    if (!this.hasMoved()) return this.memoryBytes;
    const memory = readTreeMemory(this.members);
    if (!memory.settled) this.outline = null;
    this.noteSpikes(memory.parts, memory.neededBytes);
    return memory.neededBytes;
  }

  /** Faults count too: writing to a page shared since a fork takes memory, yet adds no RSS. */
  private hasMoved(): boolean {
    const now: Outline = { processes: this.members.length, residentBytes: 0, pageFaults: 0 };
    for (const member of this.members) {
      now.residentBytes += member.residentBytes;
      now.pageFaults += member.pageFaults;
    }
    const before = this.outline;
    const moved =
      before === null ||
      now.processes !== before.processes ||
      Math.abs(now.residentBytes - before.residentBytes) >= MOVED_BYTES ||
      Math.abs(now.pageFaults - before.pageFaults) * pageBytes() >= MOVED_BYTES;
    if (moved) this.outline = now;
    return moved;
  }

  private sampleCpu(atMs: number, keeper: ProcessReading | null): void {
    if (keeper === null || keeper.reapedCpuMs === null) return;
    // The keeper reaps the tree's orphans, and has reaped earlier attempts.
    this.keeperReapedBeforeMs ??= keeper.reapedCpuMs;
    let cpuMs = keeper.reapedCpuMs - this.keeperReapedBeforeMs;
    for (const member of this.members) cpuMs += (member.ownCpuMs ?? 0) + (member.reapedCpuMs ?? 0);
    this.cpuMs = Math.max(this.cpuMs, cpuMs);
    this.cpu.add(atMs, cpuMs);
  }

  private countFaults(keeper: ProcessReading | null): void {
    if (keeper === null) return;
    this.keeperFaultsBefore ??= keeper.reapedPageFaults;
    this.pageFaults = keeper.reapedPageFaults - this.keeperFaultsBefore;
    for (const member of this.members)
      this.pageFaults += member.pageFaults + member.reapedPageFaults;
  }

  private noteSpikes(parts: Part[], memoryBytes: number): void {
    const mappedBefore = this.spikes.mappedBytes;
    this.spikes.sample(parts, memoryBytes, this.pageFaults);
    this.mappedGrewBytes = this.spikes.mappedBytes - mappedBefore;
    this.notePeak(this.spikes.peakBytes);
  }

  private notePeak(bytes: number): void {
    if (bytes > (this.peakBytes ?? 0)) this.peakBytes = bytes;
  }
}

/** A timer may fire a little early, and that must not stretch a window to two seconds. */
export const WINDOW_MS = 950;
/** The times leave out pauses, so a long one would otherwise pile up points. */
const LEAST_STEP_MS = 5;

/** Finds the highest CPU time over wall time in any sampled second. */
export class CpuPeak {
  peakCpus: number | null = null;
  latestCpus: number | null = null;
  private points: { atMs: number; cpuMs: number }[] = [];
  private lastCpuMs = 0;

  /** `cpuMs` is all that the tree has used so far. */
  add(atMs: number, cpuMs: number): void {
    const fell = cpuMs < this.lastCpuMs;
    this.lastCpuMs = cpuMs;
    if (fell) {
      // A process ended between its parent's reading and its own. Its time returns in the next
      // sample, and would look like a burst.
      this.points = [];
      return;
    }
    const startIndex = this.points.findLastIndex((point) => atMs - point.atMs >= WINDOW_MS);
    const start = this.points[startIndex];
    if (start !== undefined) {
      const cpus = (cpuMs - start.cpuMs) / (atMs - start.atMs);
      this.peakCpus = Math.max(this.peakCpus ?? 0, cpus);
      this.latestCpus = cpus;
      this.points.splice(0, startIndex);
    }
    if (atMs - (this.points.at(-1)?.atMs ?? -Infinity) >= LEAST_STEP_MS)
      this.points.push({ atMs, cpuMs });
  }
}
