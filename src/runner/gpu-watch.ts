/**
 * Looks for GPUs until it finds them, and then follows who holds each: an attempt that was granted
 * it, one that was not, or a stranger.
 */
import type { Room } from "../core/scheduler/attempt.js";
import { readGpuProcesses, searchGpus, type Gpu, type GpuProcess, type GpuSearch } from "./gpus.js";
import { readProcess } from "./measure/proc.js";
import type { RunningAttempt } from "./running-attempt.js";

const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 60_000;

export class GpuWatch {
  /** The devices last seen in use by a process that they were not granted to. */
  private held = new Set<string>();
  private looking = false;
  private pauseMs = FIRST_PAUSE_MS;
  private searchAtMs = performance.now() + FIRST_PAUSE_MS;

  constructor(
    private search: GpuSearch,
    private readonly attempts: ReadonlyMap<string, RunningAttempt>,
  ) {}

  get gpus(): Gpu[] {
    return this.search.kind === "listed" ? this.search.gpus : [];
  }

  /** Why it does not know yet which GPUs there are. */
  get trouble(): string | null {
    if (this.search.kind !== "failed") return null;
    return `${this.search.cause}, so runs that need a GPU wait while snug keeps asking it`;
  }

  get hasDriver(): boolean {
    return this.search.kind !== "absent";
  }

  /**
   * Asks the driver again, and says whether that changed which GPUs there are. A driver that does
   * not answer leaves things as they were.
   */
  async look(): Promise<boolean> {
    if (this.looking) return false;
    this.looking = true;
    const before = this.search;
    const search = this.gpus.length === 0 ? await this.searchIfDue() : before;
    const hasGpus = search.kind === "listed" && search.gpus.length > 0;
    // New GPUs are kept back until it is known who is on them.
    const processes = hasGpus ? await readGpuProcesses() : null;
    this.looking = false;
    this.search = search;
    if (processes !== null) this.attribute(processes);
    return search !== before && (hasGpus || search.kind !== before.kind);
  }

  addTo(room: Room): Room {
    if (this.gpus.length === 0 && this.search.kind !== "failed") return room;
    const all = this.gpus.map(({ device }) => device);
    // A granted device already counts against the room, whoever else is on it.
    const busy = all.filter((device) => this.held.has(device) && !this.holderOf(device));
    return {
      ...room,
      capacity: { ...room.capacity, gpus: all.length },
      outside: { ...room.outside, gpus: busy.length },
      gpuDevices: { all, busy },
    };
  }

  private async searchIfDue(): Promise<GpuSearch> {
    if (performance.now() < this.searchAtMs) return this.search;
    this.pauseMs = Math.min(2 * this.pauseMs, LONGEST_PAUSE_MS);
    this.searchAtMs = performance.now() + this.pauseMs;
    const search = await searchGpus();
    // The program is away while its driver is installed anew.
    return search.kind === "absent" ? this.search : search;
  }

  private attribute(processes: GpuProcess[]): void {
    this.held = new Set();
    for (const { pid, uuid } of processes) {
      // Where the driver names only the card, the process may be on any of its slices.
      const suspects = this.gpus.filter((gpu) => gpu.uuid === uuid || gpu.card.uuid === uuid);
      const attempt = pid === null ? undefined : this.attemptOf(pid);
      const granted = attempt?.terms.gpuDevices;
      if (suspects.some(({ device }) => granted?.includes(device))) continue;
      const exact = suspects.find((gpu) => gpu.uuid === uuid)?.device;
      if (exact !== undefined) this.held.add(exact);
      // An attempt that Slurm started has no list of GPUs if the driver was silent then.
      if (attempt === undefined || granted === undefined) continue;
      const name = exact ?? suspects[0]?.card.index ?? uuid;
      const holder = suspects.map(({ device }) => this.holderOf(device)).find(Boolean);
      attempt.ungrantedGpus.set(name, holder?.id.run ?? attempt.ungrantedGpus.get(name) ?? null);
    }
  }

  private holderOf(device: string): RunningAttempt | undefined {
    return [...this.attempts.values()].find(({ terms }) => terms.gpuDevices?.includes(device));
  }

  /** A process may be newer than the last sample, so its ancestors are tried too. */
  private attemptOf(pid: number): RunningAttempt | undefined {
    const lineage = new Set<number>();
    for (let next = pid; next > 1 && !lineage.has(next); next = readProcess(next)?.parent ?? 0) {
      lineage.add(next);
    }
    return [...this.attempts.values()].find(
      ({ keeperPid, meter }) =>
        (keeperPid !== null && lineage.has(keeperPid)) ||
        meter.members.some((member) => lineage.has(member.pid)),
    );
  }
}

export function gpuWarning({ ungrantedGpus }: RunningAttempt): string | undefined {
  if (ungrantedGpus.size === 0) return undefined;
  const devices = [...ungrantedGpus.keys()].sort().join(", ");
  const holders = [...new Set(ungrantedGpus.values())].filter((run) => run !== null);
  const others = holders.length === 0 ? "" : `, beside run ${holders.join(" and run ")}`;
  return `it used GPU ${devices}, which it was not granted${others}; ask for GPUs with --gpus`;
}
