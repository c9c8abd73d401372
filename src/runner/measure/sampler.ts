/** Decides when each attempt is sampled. It has no timer while nothing runs. */
import { clamp } from "../../core/clamp.js";
import { MIB } from "../../core/units.js";
import { readPids } from "../cgroups/files.js";
import { pausesOf } from "../pauses.js";
import { readHostMemory } from "../room/host.js";
import type { RunningAttempt } from "../running-attempt.js";
import type { ProcessReading } from "./proc.js";
import { ProcessTable } from "./process-table.js";

interface Pace {
  intervalMs: number;
  dueAtMs: number;
}

const SHORTEST_MS = process.platform === "linux" ? 10 : 100;
const NEAR_LIMIT_MS = 200;
const STEADY_MS = 1000;
/** After a round the sampler rests this many times as long as the round took. */
const REST_FACTOR = 3;

/** A steady attempt can burst. One read of the host's figure, this often, notices that. */
const HOST_WATCH_MS = 100;
const HOST_BURST_BYTES = 48 * MIB;
/** The host's figure moves for others' reasons too, so bursts get a small share of the time. */
const BURST_REST_FACTOR = 100;

/** Where little growth would call for a pause, the host is watched for growth at this rate. */
const FASTEST_BYTES_PER_MS = 4 * MIB;
const LEAST_BURST_BYTES = 6 * MIB;

export class Sampler {
  private readonly paces = new Map<RunningAttempt, Pace>();
  private readonly table = new ProcessTable();
  private timer: NodeJS.Timeout | null = null;
  private wakeAtMs = Infinity;
  private restUntilMs = 0;
  private hostWatchedAtMs = -Infinity;
  private hostLowBytes = Infinity;
  private burstRestUntilMs = 0;

  constructor(
    private readonly onRound: (sampled: RunningAttempt[]) => void,
    /** Whether the host has so little memory left that no burst may be missed. */
    private readonly isTight: (availableBytes: number) => boolean,
    /** How far the attempts can grow together before one must be paused. */
    private readonly leewayBytes: () => number,
  ) {}

  /** An attempt that it already has is sampled as closely as a new one again. */
  add(attempt: RunningAttempt): void {
    const dueAtMs = performance.now() + SHORTEST_MS;
    this.paces.set(attempt, { intervalMs: SHORTEST_MS, dueAtMs });
    this.wakeBy(dueAtMs);
  }

  remove(attempt: RunningAttempt): void {
    this.paces.delete(attempt);
  }

  /** Samples every attempt now, and tells nobody. */
  sampleAll(): void {
    this.sample([...this.paces.keys()]);
  }

  close(): void {
    this.paces.clear();
    if (this.timer !== null) clearTimeout(this.timer);
  }

  private wakeBy(wantedMs: number): void {
    const atMs = Math.max(wantedMs, this.restUntilMs);
    if (atMs >= this.wakeAtMs) return;
    if (this.timer !== null) clearTimeout(this.timer);
    this.wakeAtMs = atMs;
    this.timer = setTimeout(() => this.tick(), Math.ceil(atMs - performance.now()));
  }

  private tick(): void {
    this.timer = null;
    this.wakeAtMs = Infinity;
    if (this.paces.size === 0) return;
    const startMs = performance.now();
    const startCpu = process.cpuUsage();
    const burst = this.noticesBurst(startMs);
    const due: RunningAttempt[] = [];
    for (const [attempt, pace] of this.paces) {
      if (burst || pace.dueAtMs <= startMs + 2) due.push(attempt);
    }
    if (due.length > 0) {
      this.sample(due);
      // CPU time, because on a busy machine wall time would count waiting as work.
      const { user, system } = process.cpuUsage(startCpu);
      const costMs = Math.min((user + system) / 1000, performance.now() - startMs);
      this.restUntilMs = performance.now() + Math.min(STEADY_MS, costMs * REST_FACTOR);
      if (burst) this.burstRestUntilMs = startMs + costMs * BURST_REST_FACTOR;
      this.onRound(due);
    }
    let nextMs = this.nextHostWatchMs();
    for (const pace of this.paces.values()) nextMs = Math.min(nextMs, pace.dueAtMs);
    if (this.paces.size > 0) this.wakeBy(nextMs);
  }

  private nextHostWatchMs(): number {
    const everyMs = clamp(this.leewayBytes() / FASTEST_BYTES_PER_MS, SHORTEST_MS, HOST_WATCH_MS);
    const atMs = this.hostWatchedAtMs + everyMs;
    return everyMs === HOST_WATCH_MS ? onGrid(atMs, HOST_WATCH_MS) : atMs;
  }

  private noticesBurst(nowMs: number): boolean {
    if (nowMs + 2 < this.nextHostWatchMs()) return false;
    this.hostWatchedAtMs = nowMs;
    const host = readHostMemory();
    if (host === null) return false;
    this.hostLowBytes = Math.min(this.hostLowBytes, host.neededBytes);
    const grownBytes = host.neededBytes - this.hostLowBytes;
    const isDue = grownBytes >= Math.max(LEAST_BURST_BYTES, this.leewayBytes() / 2);
    if (!isDue && grownBytes < HOST_BURST_BYTES) return false;
    if (!isDue && nowMs < this.burstRestUntilMs && !this.isTight(host.availableBytes)) return false;
    this.hostLowBytes = host.neededBytes;
    return true;
  }

  private sample(attempts: RunningAttempt[]): void {
    if (attempts.some((attempt) => attempt.terms.cgroup === null)) this.table.scan();
    for (const attempt of attempts) {
      const { meter, keeperPid, terms } = attempt;
      const keeper = keeperPid === null ? null : this.table.read(keeperPid);
      const members = keeper === null ? [] : this.membersOf(attempt, keeper);
      const nowMs = performance.now();
      meter.watched(nowMs);
      attempt.hadCompany = this.paces.size > 1;
      const unpausedAtMs = nowMs - (pausesOf(attempt)?.totalMs ?? 0);
      if (members.length > 0) meter.sample(unpausedAtMs, keeper, members, terms.cgroup);
      const pace = this.paces.get(attempt);
      if (pace !== undefined) setPace(pace, attempt, nowMs, this.leewayBytes());
    }
  }

  private membersOf(attempt: RunningAttempt, keeper: ProcessReading): ProcessReading[] {
    const { cgroup } = attempt.terms;
    const members =
      cgroup === null
        ? this.table.tree(keeper.pid, attempt.meter.members)
        : (readPids(cgroup.path) ?? []).flatMap((pid) => this.table.read(pid) ?? []);
    // Until it execs, the keeper's child has the keeper's memory.
    const isStillKeeper = (member: ProcessReading): boolean =>
      member.forkedOnly && member.parent === keeper.pid && member.name === keeper.name;
    return members.filter((member) => member.pid !== keeper.pid && !isStillKeeper(member));
  }
}

/** Intervals lengthen while an attempt is steady, and shorten when it grows. */
function setPace(
  pace: Pace,
  { meter, terms }: RunningAttempt,
  nowMs: number,
  leewayBytes: number,
): void {
  let intervalMs = pace.intervalMs * 1.5;
  const grewBytes = Math.max(meter.grewBytes, meter.mappedGrewBytes);
  if (meter.memoryBytes === null) intervalMs = pace.intervalMs * 1.1;
  else if (grewBytes > 16 * MIB) intervalMs = SHORTEST_MS;
  else if (grewBytes > MIB) intervalMs = pace.intervalMs / 2;

  const watchedLimitBytes = terms.cgroup === null ? (terms.limitMib ?? Infinity) * MIB : Infinity;
  const useBytes = meter.memoryBytes ?? 0;
  // The host's figure hides an attempt's growth while other programs shrink.
  const isNear = useBytes > watchedLimitBytes * 0.9 || useBytes > leewayBytes;
  const longestMs = isNear ? NEAR_LIMIT_MS : STEADY_MS;
  pace.intervalMs = Math.max(SHORTEST_MS, Math.min(longestMs, intervalMs));
  const dueAtMs = nowMs + pace.intervalMs;
  pace.dueAtMs = pace.intervalMs === longestMs ? onGrid(dueAtMs, longestMs) : dueAtMs;
}

/** Steady attempts fall due together, and so share one wake-up and one scan. */
function onGrid(atMs: number, stepMs: number): number {
  return Math.round(atMs / stepMs) * stepMs;
}
