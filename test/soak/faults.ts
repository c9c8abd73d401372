import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { signalIfRunning } from "../../src/system/process-identity.js";
import type { Random } from "../simulation/random.js";
import { stoppedProcesses } from "./leftovers.js";
import type { Load } from "./load.js";
import { LEASE_MS, WORKERS, type Site } from "./site.js";

/** The last runs are left in peace, so that a leak has processes in which to show. */
const LAST_FAULT_AT = 0.85;
const FULL_DISK_MS = 4000;
/** The lease of a pause is 10 s. */
const PAST_PAUSE_LEASE_MS = 13_000;
/** So many runs are acknowledged between two kills, at most. */
const MOST_RUNS_BETWEEN = 150;

/** Kills only the site's own processes: its children, and the keepers that its claims name. */
export class Faults {
  readonly counts = new Map<string, number>();

  constructor(
    private readonly site: Site,
    private readonly load: Load,
    private readonly random: Random,
  ) {}

  async inflictAll() {
    const { site, load, random } = this;
    const once = [
      { at: 0.3, inflict: () => this.fillDisk() },
      { at: 0.45, inflict: () => this.abandonPause() },
      { at: 0.6, inflict: () => this.pauseWorker() },
    ];
    const kills = [
      () => this.restart("server"),
      () => this.restart(random.pick(WORKERS)),
      () => this.killKeeper(),
    ];
    while (load.progress < LAST_FAULT_AT || once.length > 0) {
      if (once[0] && load.progress >= once[0].at) await once.shift()!.inflict();
      await random.pick(kills)();
      const next = load.acknowledged.size + random.between(0, MOST_RUNS_BETWEEN);
      const isDue = () => load.acknowledged.size >= Math.min(next, load.total);
      await this.killInPause(isDue);
      await site.until(isDue);
      await site.wait(random.between(0, 200));
    }
  }

  private async restart(name: string) {
    await this.site.end(name, "SIGKILL");
    this.count(name === "server" ? "server killed" : "worker killed");
    await this.site.wait(this.random.between(0, 300));
    await this.site.start(name);
  }

  private async killKeeper() {
    const { site, random } = this;
    for (let tries = 0; tries < 50; tries++) {
      for (const { keeper } of site.openClaims(random.pick([...site.homes.keys()]))) {
        if (signalIfRunning(keeper, "SIGKILL")) return this.count("keeper killed");
      }
      await site.wait(10);
    }
  }

  /** Pauses are too short for the other kills to meet many. */
  private async killInPause(isTooLate: () => boolean) {
    const pause = await this.nextPause(isTooLate);
    if (pause === undefined) return;
    this.count("kill aimed at a pause");
    if (this.random.chance(0.5)) await this.restart(pause.name);
    else if (signalIfRunning(pause.keeper, "SIGKILL")) this.count("keeper killed");
  }

  /** A worker dies in a pause and stays dead, so its keepers must let their commands go on. */
  private async abandonPause() {
    const { site } = this;
    for (let isAbandoned = false; !isAbandoned;) {
      const name = (await this.nextPause(() => this.load.progress === 1))?.name;
      if (name === undefined) return;
      await site.end(name, "SIGKILL");
      await site.wait(100);
      // The worker may have ended the pause just before it died.
      const keepers = site.openClaims(name).map(({ keeper }) => keeper.pid);
      isAbandoned = stoppedProcesses(site, keepers).length > 0;
      if (isAbandoned) {
        this.count("worker left dead past the lease of a pause");
        await site.wait(PAST_PAUSE_LEASE_MS);
        const stopped = stoppedProcesses(site, keepers);
        if (stopped.length > 0) throw new Error(`${name} is dead, and leaves ${stopped}`);
      }
      await site.start(name);
    }
  }

  private async nextPause(isTooLate: () => boolean) {
    const { site } = this;
    while (!isTooLate()) {
      for (const name of site.homes.keys()) {
        const claim = site.openClaims(name).find(({ hold }) => hold?.state === "held");
        if (claim) return { name, keeper: claim.keeper };
      }
      await site.wait(20);
    }
  }

  /** The server is also killed meanwhile, and must come back on the full disk. */
  private async fillDisk() {
    const { site } = this;
    if (!site.mounted) return;
    const filler = join(site.disk, "filler");
    const { blocks, bsize } = statfsSync(site.disk);
    try {
      writeFileSync(filler, Buffer.alloc(blocks * bsize));
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
    this.count("disk filled");
    await site.wait(FULL_DISK_MS / 2);
    await this.restart("server");
    await site.wait(FULL_DISK_MS / 2);
    rmSync(filler);
  }

  private async pauseWorker() {
    const { site } = this;
    const name = this.random.pick(WORKERS);
    const state = async () => (await site.client.workers()).find((one) => one.name === name)!;
    await site.untilAllJoined();
    await site.until(async () => (await state()).granted_cpus > 0 || this.load.progress === 1);
    site.processes.get(name)!.kill("SIGSTOP");
    this.count("worker paused past its lease");
    await site.wait(LEASE_MS);
    await site.until(async () => (await state()).granted_cpus === 0);
    site.processes.get(name)!.kill("SIGCONT");
  }

  private count(kind: string) {
    this.counts.set(kind, (this.counts.get(kind) ?? 0) + 1);
  }
}
