/** Works out a worker's room from the machine's state and snug's own use of it. */
import { totalmem } from "node:os";
import type { Resources, Room } from "../../core/scheduler/attempt.js";
import { MIB } from "../../core/units.js";
import { orNull } from "../../system/system-error.js";
import { readUse } from "../cgroups/files.js";
import { ownCgroups } from "../cgroups/locate.js";
import { detectCapacity, type Capacity } from "./capacity.js";
import {
  readAllowedCpus,
  readBusyCpus,
  readFreeDiskBytes,
  readHostMemory,
  readMemoryPressure,
  type Pressure,
} from "./host.js";
import { OutsideLoad, UsualLeast } from "./outside.js";
import { PlaceGauge, placesDiffer } from "./places.js";

export interface RoomOptions {
  home: string;
  cpus: number | null;
  memoryMib: number | null;
  /** Something else kills at the limit that this process is under, so nearing that is no distress. */
  confined?: boolean;
  launcher?: "auto" | "keeper" | "node";
}

/** The memory that attempts may use in all. */
export interface MemoryRoom {
  roomBytes: number;
  /** How far the host or an enclosing cgroup is into its last reserve; 0 if it is not. */
  distressBytes: number;
}

const FULL_DISK_BYTES = MIB;
/** A quota does not show as a lack of space, so a refused write pauses starts for this long. */
const REFUSED_WRITE_MS = 2000;

export class RoomGauge {
  readonly detected: Capacity = detectCapacity(ownCgroups(), process.env);
  readonly capacity: Resources;
  readonly places: PlaceGauge;
  private readonly reserveBytes = this.detected.reserveMib * MIB;
  private readonly allowedCpus = readAllowedCpus();
  private readonly outsideLoad = new OutsideLoad();
  private readonly usualOutsideMib = new UsualLeast();
  private serverBytes = 0;
  private writeRefusedAtMs = -Infinity;

  constructor(private readonly options: RoomOptions) {
    const { cpus, memoryMib, reserveMib } = this.detected;
    this.places = new PlaceGauge(options.launcher === "node" ? "node" : "keeper");
    this.capacity = {
      cpus: options.cpus ?? cpus.amount,
      memoryMib: options.memoryMib ?? memoryMib.amount - reserveMib,
    };
  }

  /**
   * Takes the memory that attempts use now, all the CPU time of them and their keepers, and how
   * many of them have been seen to run.
   */
  read(attemptBytes: number, attemptCpuMs: number, begun = 0): Room {
    // The reserve is there for snug itself, as far as it goes. Even this reading needs a descriptor.
    const ownBytes = orNull(() => process.memoryUsage.rss()) ?? this.serverBytes;
    this.serverBytes = Math.min(ownBytes, this.reserveBytes / 2);
    const memory = this.readMemory(attemptBytes);
    const memoryMib = this.capacity.memoryMib - Math.floor(memory.roomBytes / MIB);
    return {
      capacity: this.capacity,
      outside: { cpus: this.readOutsideCpus(attemptCpuMs), memoryMib },
      usualOutsideMemoryMib: Math.min(this.usualOutsideMib.least(), memoryMib),
      places: this.places.read(begun),
      pause: this.readDiskPause() ?? this.readMemoryPause(memory),
    };
  }

  /** Counts a reading that proved sound towards the usual outside use. */
  confirm(room: Room): void {
    this.usualOutsideMib.add(performance.now(), room.outside.memoryMib);
  }

  /** `comingBytes` is growth that is under way, and that could not be stopped in time. */
  readMemory(attemptBytes: number, comingBytes = 0): MemoryRoom {
    const capacityBytes = this.capacity.memoryMib * MIB;
    if (this.options.confined) return { roomBytes: capacityBytes, distressBytes: 0 };
    const availableBytes = this.readAvailableBytes();
    const distressBytes = Math.max(0, this.reserveBytes / 2 + comingBytes - availableBytes);
    if (this.options.memoryMib !== null) return { roomBytes: capacityBytes, distressBytes };
    const leftBytes = attemptBytes + this.serverBytes + availableBytes - this.reserveBytes;
    return { roomBytes: Math.max(0, Math.min(capacityBytes, leftBytes)), distressBytes };
  }

  /** Whether a second of fast growth could use up what the host has left. */
  isTight(hostAvailableBytes: number): boolean {
    const secondOfGrowthBytes = 2048 * MIB * this.detected.cpus.amount;
    return Math.min(hostAvailableBytes, this.readCgroupsLeftBytes()) < secondOfGrowthBytes;
  }

  noteRefusedWrite(): void {
    this.writeRefusedAtMs = performance.now();
  }

  private readAvailableBytes(): number {
    return Math.min(readHostMemory()?.availableBytes ?? Infinity, this.readCgroupsLeftBytes());
  }

  private readCgroupsLeftBytes(): number {
    const left = this.detected.limitedCgroups.map(({ path, version, limitBytes }) => {
      const use = readUse(path, version);
      return use === null ? Infinity : limitBytes - use.anonymousBytes - use.sharedBytes;
    });
    return Math.min(...left);
  }

  private readOutsideCpus(attemptCpuMs: number): number {
    if (this.options.cpus !== null || this.allowedCpus === null) return 0;
    const host = readBusyCpus(this.allowedCpus);
    if (host === null) return 0;
    const { user, system } = process.cpuUsage();
    this.outsideLoad.add(performance.now(), host.busyMs, attemptCpuMs + (user + system) / 1000);
    const freeCpus = Math.max(1, host.cpus - this.outsideLoad.cpus());
    return Math.max(0, this.capacity.cpus - freeCpus);
  }

  private readDiskPause(): Room["pause"] {
    const freeBytes = readFreeDiskBytes(this.options.home);
    const refused = performance.now() - this.writeRefusedAtMs < REFUSED_WRITE_MS;
    const full = refused || (freeBytes !== null && freeBytes < FULL_DISK_BYTES);
    return full ? { kind: "disk_full", freeBytes: freeBytes ?? 0 } : null;
  }

  private readMemoryPause(memory: MemoryRoom): Room["pause"] {
    const pressure = readMemoryPressure();
    const availableShare = (readHostMemory()?.availableBytes ?? Infinity) / totalmem();
    const memoryIsSet = this.options.memoryMib !== null;
    const pressed = pressure !== null && isPressed(pressure, availableShare, memoryIsSet);
    if (!pressed && memory.distressBytes === 0) return null;
    return { kind: "memory_pressure", stalledPercent: pressure?.some ?? 0 };
  }
}

/**
 * Work that strains against a limit of its own stalls too, so stalls count only while the host is
 * low. A worker whose memory was set by hand heeds only a host that has all but stopped.
 */
export function isPressed(
  pressure: Pressure,
  availableShare: number,
  memoryIsSet: boolean,
): boolean {
  if (memoryIsSet) return pressure.full >= 25 && availableShare < 0.1;
  return pressure.some >= 10 && availableShare < 0.25;
}

/** Whether a scheduler should hear of the new room. */
export function differs(before: Room, after: Room): boolean {
  const stepMib = Math.min(256, Math.max(16, after.capacity.memoryMib / 100));
  return (
    before.pause?.kind !== after.pause?.kind ||
    placesDiffer(before.places, after.places) ||
    before.gpuDevices?.busy.join() !== after.gpuDevices?.busy.join() ||
    before.outside.cpus !== after.outside.cpus ||
    Math.abs(before.outside.memoryMib - after.outside.memoryMib) >= stepMib ||
    Math.abs(before.usualOutsideMemoryMib - after.usualOutsideMemoryMib) >= stepMib
  );
}
