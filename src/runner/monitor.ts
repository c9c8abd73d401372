/** Watches over the running attempts and the room: samples, limits, weights and room checks. */
import type { MemorySample, Room } from "../core/scheduler/attempt.js";
import type { HomeCgroup } from "./cgroups/home-cgroup.js";
import { LateWeights } from "./cgroups/weights.js";
import { GpuWatch } from "./gpu-watch.js";
import type { GpuSearch } from "./gpus.js";
import type { KeeperResult } from "./keepers/protocol.js";
import type { Launch, RunnerListener } from "./launch.js";
import { Sampler } from "./measure/sampler.js";
import { MemoryGuard, type GuardActions } from "./memory-guard.js";
import { CAN_PAUSE, claimOf, isPaused, Pauser, pausesOf } from "./pauses.js";
import type { Lack } from "./room/places.js";
import { differs, RoomGauge, type RoomOptions } from "./room/room-gauge.js";
import type { RunningAttempt } from "./running-attempt.js";

const ROOM_CHECK_MS = 3000;

export class Monitor {
  room: Room;
  readonly gpuWatch: GpuWatch;
  readonly pauser = new Pauser();
  private readonly attempts = new Map<string, RunningAttempt>();
  private readonly gauge: RoomGauge;
  private readonly sampler: Sampler;
  private readonly guard: MemoryGuard;
  private readonly weights = new LateWeights();
  private readonly roomTimer = setInterval(() => this.checkRoom(), ROOM_CHECK_MS).unref();
  private announced: Room;
  private announcement: NodeJS.Immediate | undefined;
  private endedCpuMs = 0;
  private closed = false;

  constructor(
    options: RoomOptions & { gpus: GpuSearch },
    cgroup: HomeCgroup | null,
    private readonly listener: Pick<RunnerListener, "sampled" | "roomChanged" | "gpusChanged">,
    stop: GuardActions["stop"],
  ) {
    this.gauge = new RoomGauge(options);
    this.gpuWatch = new GpuWatch(options.gpus, this.attempts);
    this.room = this.announced = this.readRoom();
    this.gauge.confirm(this.room);
    this.sampler = new Sampler(
      (sampled) => this.afterRound(sampled),
      (availableBytes) => this.gauge.isTight(availableBytes),
      () => this.guard.leewayBytes,
    );
    this.guard = new MemoryGuard(this.attempts, this.gauge, cgroup, this.pauser, {
      stop,
      sampleAll: () => this.sampler.sampleAll(),
      sampleSoon: (attempt) => this.sampler.add(attempt),
    });
  }

  /** The limit for the cgroup of an attempt that is about to start. */
  firstLimitBytes(attempt: RunningAttempt): number | null {
    return this.guard.admit(attempt);
  }

  /** The others may grow while a start is on its way. One that no pause can hold waits that out. */
  mustWait({ overlaps, pausing, grant }: Launch): boolean {
    return overlaps === true && pausing === undefined && !this.guard.canSpare(grant.memoryMib);
  }

  add(attempt: RunningAttempt): void {
    this.addUnsampled(attempt);
    this.sampler.add(attempt);
    this.pauser.adopt(attempt);
  }

  addUnsampled(attempt: RunningAttempt): void {
    this.attempts.set(attempt.key, attempt);
  }

  remove(attempt: RunningAttempt, result: KeeperResult | null): void {
    this.pauser.drop(attempt);
    if (!this.attempts.delete(attempt.key)) return;
    const { meter } = attempt;
    this.sampler.remove(attempt);
    this.weights.ended(attempt);
    meter.watched(performance.now());
    attempt.hadCompany ||= this.attempts.size > 0;
    const keeperSawMs = ((result?.cpuUs ?? 0) + (result?.keeperCpuUs ?? 0)) / 1000;
    this.endedCpuMs += Math.max(meter.cpuMs, keeperSawMs);
    if (meter.memoryBytes !== null) this.guard.release();
  }

  /** An attempt that has yet to begin is frozen once it has. */
  setFrozen(key: string, isFrozen: boolean): void {
    this.pauser.setFrozen(key, isFrozen);
    const attempt = this.attempts.get(key);
    if (attempt === undefined) return;
    this.pauser.enforce(attempt);
    this.sampler.add(attempt);
  }

  refreshRoom(): void {
    this.room = this.readRoom();
    if (differs(this.announced, this.room) && this.attempts.size > 0) {
      // What an attempt took or freed since its last sample would pass for outside use.
      this.sampler.sampleAll();
      this.room = this.readRoom();
    }
    this.gauge.confirm(this.room);
    this.guard.refresh();
    const hasNewGpus = this.announced.capacity.gpus !== this.room.capacity.gpus;
    if (!hasNewGpus && !differs(this.announced, this.room)) return;
    this.announced = this.room;
    clearImmediate(this.announcement);
    this.announcement = setImmediate(() => this.listener.roomChanged(this.room));
  }

  /** Resolves when the room reflects who holds the GPUs now. */
  async checkGpus(): Promise<void> {
    if (!this.gpuWatch.hasDriver) return;
    const changed = await this.gpuWatch.look();
    if (this.closed) return;
    this.refreshRoom();
    if (changed) this.listener.gpusChanged?.();
  }

  noteRefusedWrite(): void {
    this.gauge.noteRefusedWrite();
    this.refreshRoom();
  }

  noteLack(lack: Lack): void {
    this.gauge.places.noteRefusal(lack, this.attempts.size);
    this.refreshRoom();
  }

  lacksTasks(): boolean {
    return this.gauge.places.lacksTasks();
  }

  close(): void {
    this.closed = true;
    clearInterval(this.roomTimer);
    clearImmediate(this.announcement);
    this.sampler.close();
    this.pauser.close();
    this.attempts.clear();
  }

  private checkRoom(): void {
    this.refreshRoom();
    void this.checkGpus();
  }

  private readRoom(): Room {
    let memoryBytes = 0;
    let cpuMs = this.endedCpuMs;
    let begun = 0;
    for (const { meter } of this.attempts.values()) {
      memoryBytes += meter.memoryBytes ?? 0;
      cpuMs += meter.cpuMs;
      if (meter.memoryBytes !== null) begun += 1;
    }
    const room = this.gpuWatch.addTo(this.gauge.read(memoryBytes, cpuMs, begun));
    return { ...room, canPause: CAN_PAUSE, canFreeze: CAN_PAUSE };
  }

  private afterRound(sampled: RunningAttempt[]): void {
    for (const attempt of sampled) this.pauser.enforce(attempt);
    this.guard.check(sampled);
    for (const attempt of sampled) this.weights.sampled(attempt);
    const samples = [...this.attempts.values()].flatMap((attempt) => this.sampleOf(attempt) ?? []);
    if (samples.length > 0) this.listener.sampled(samples);
  }

  private sampleOf(attempt: RunningAttempt): MemorySample | null {
    const { memoryBytes, usedCpus } = attempt.meter;
    if (memoryBytes === null) return null;
    return {
      id: attempt.id,
      memoryBytes,
      usedCpus: isPaused(attempt) ? 0 : (usedCpus ?? undefined),
      pid: (attempt.pid ??= claimOf(attempt)?.child?.pid),
      isUnsettled: this.guard.isUnsettled(attempt) || undefined,
      pauses: pausesOf(attempt),
      freeze: this.pauser.freezeOf(attempt),
    };
  }
}
