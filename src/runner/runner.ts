/** Launches, limits and measures attempts on this machine. */
import { existsSync, mkdirSync, readdirSync, realpathSync, statSync, unlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  attemptKey,
  type AttemptId,
  type MeasuredBy,
  type Room,
} from "../core/scheduler/attempt.js";
import type { SignalOrder } from "../core/signals.js";
import { orNull } from "../system/system-error.js";
import { openHomeCgroup, type HomeCgroup, type LimitMode } from "./cgroups/home-cgroup.js";
import { detectLabels } from "./detect-labels.js";
import { searchGpus, type GpuSearch } from "./gpus.js";
import { Inheritance } from "./inheritance.js";
import { claimPathIn, parseClaimName } from "./keepers/claim.js";
import { KeeperPool } from "./keepers/pool.js";
import { chooseKeeper, type KeeperProgram } from "./keepers/program.js";
import type { Adopted, Launch, RunnerListener } from "./launch.js";
import { Lifecycle } from "./lifecycle.js";
import { Monitor } from "./monitor.js";
import { termsOf } from "./prepare.js";
import { newAttempt } from "./running-attempt.js";
import { Scratch } from "./scratch.js";
import { StartFolders } from "./start-folders.js";
import type { Start } from "./streaks.js";

export interface RunnerOptions {
  home: string;
  /** Where logs and a compiled keeper go, if not in `home`. */
  sharedHome?: string;
  /** As in `RoomOptions`. */
  confined?: boolean;
  /** Whether the runner is inside a server. */
  embedded?: boolean;
  /** These two replace the capacity that would be detected. */
  cpus: number | null;
  memoryMib: number | null;
  limits: LimitMode;
  launcher: "auto" | "keeper" | "node";
  logMaxBytes: number;
}

export class Runner {
  readonly measuredBy: MeasuredBy;
  readonly launcher: "keeper" | "node";
  readonly scratch: Scratch;
  readonly inheritance: Inheritance;
  private readonly home: string;
  private readonly startFolders: StartFolders;
  private readonly monitor: Monitor;
  private readonly pool: KeeperPool;
  private readonly lifecycle: Lifecycle;
  /** The attempts that were started or adopted, and not yet forgotten. */
  private readonly known = new Set<string>();
  private closing: Promise<void> | null = null;

  /** Throws an `InputError` if a limit mode or launcher that was asked for cannot work here. */
  static async open(given: RunnerOptions, listener: RunnerListener): Promise<Runner> {
    const options = { ...given, home: resolve(given.home), gpus: await searchGpus() };
    mkdirSync(join(options.home, "attempts"), { recursive: true, mode: 0o700 });
    const program = await chooseKeeper(options.sharedHome ?? options.home, options.launcher);
    // A home that was moved or removed may still have commands running, under the same run ids.
    const identity = `${realpathSync(options.home)}\n${statSync(options.home).ino}`;
    const { cgroup } = openHomeCgroup(identity, options.limits);
    const worker = new Runner(options, listener, program, cgroup);
    await worker.startFolders.removeLeftovers((key) => existsSync(worker.claimPath(key)));
    await worker.monitor.checkGpus();
    return worker;
  }

  private constructor(
    options: RunnerOptions & { gpus: GpuSearch },
    listener: RunnerListener,
    program: KeeperProgram,
    private readonly cgroup: HomeCgroup | null,
  ) {
    this.measuredBy = cgroup === null ? "watchdog" : `cgroup${cgroup.version}`;
    this.launcher = program.launcher;
    this.inheritance = new Inheritance(options.embedded ?? false);
    this.home = options.home;
    this.startFolders = new StartFolders(options.home);
    this.scratch = new Scratch(
      options.home,
      (ticket, answer) => listener.scratchAnswered?.(ticket, answer),
      (key) => existsSync(this.claimPath(key)),
    );
    this.removeLeftoverCgroups();
    this.monitor = new Monitor(
      { ...options, launcher: program.launcher },
      cgroup,
      listener,
      (attempt, graceMs, cause) => {
        this.lifecycle.stop(attempt.key, graceMs, cause);
      },
    );
    this.pool = new KeeperPool(program, cgroup?.folders() ?? []);
    this.lifecycle = new Lifecycle(
      { ...options, home: options.sharedHome ?? options.home },
      this.pool,
      this.monitor,
      this.startFolders,
      this.scratch,
      listener,
    );
  }

  /** What it has found out about its machine, as `key=value`. */
  get labels(): string[] {
    return detectLabels(this.monitor.gpuWatch.gpus);
  }

  get gpuTrouble(): string | null {
    return this.monitor.gpuWatch.trouble;
  }

  get takesFollowers(): boolean {
    return this.launcher === "keeper" && this.pool.canRunStreak;
  }

  room(): Room {
    return this.monitor.room;
  }

  /** Reads the room anew, where `room` may be a few seconds old. */
  refreshRoom(): Room {
    if (this.closing === null) this.monitor.refreshRoom();
    return this.monitor.room;
  }

  /** Takes over every claim on disk, running or ended. Each is reported later, like any other. */
  adopt(): Adopted[] {
    const adopted: Adopted[] = [];
    for (const key of readdirSync(claimPathIn(this.home, ""))) {
      const id = parseClaimName(key);
      if (id === null || this.known.has(key)) continue;
      this.known.add(key);
      adopted.push(this.lifecycle.adopt(id, this.claimPath(key)));
    }
    return adopted;
  }

  /**
   * Safe to repeat until `forget`: an id that is already claimed is adopted, not run again.
   * `followers` run after it, one by one, until one is slow or they are recalled.
   */
  start(given: Launch, followers: Launch[] = []): void {
    const key = attemptKey(given.id);
    if (this.known.has(key) || this.closing !== null) return;
    this.known.add(key);
    this.lifecycle.start(
      this.prepare(given),
      followers.map((one) => this.prepare(one)),
    );
  }

  /** Before this returns, each follower has been reported as begun or as returned. */
  recall(): void {
    this.lifecycle.streaks.recallAll();
  }

  /** Sends the whole tree SIGTERM, and SIGKILL after the grace. A grace of 0 kills at once. */
  stop(id: AttemptId, graceMs?: number): void {
    this.lifecycle.stop(attemptKey(id), graceMs ?? null, null);
  }

  /** Holds it still until it is told otherwise, even while no worker runs. It may not have begun. */
  setFrozen(id: AttemptId, isFrozen: boolean): void {
    this.monitor.setFrozen(attemptKey(id), isFrozen);
  }

  signal(id: AttemptId, order: SignalOrder): void {
    this.lifecycle.signal(attemptKey(id), order);
  }

  /** Removes an ended attempt's claim. Call it once the report is durable. */
  forget(id: AttemptId): void {
    const key = attemptKey(id);
    if (this.lifecycle.isRunning(key)) return;
    this.known.delete(key);
    this.scratch.forget(key);
    this.monitor.setFrozen(key, false);
    orNull(() => unlinkSync(this.claimPath(key)));
  }

  /** Running attempts go on, and a later worker can adopt them. Nothing more is reported. */
  close(): Promise<void> {
    this.closing ??= this.closeOnce();
    return this.closing;
  }

  private async closeOnce(): Promise<void> {
    this.recall();
    this.monitor.close();
    await this.lifecycle.close();
    this.scratch.close();
    // A keeper that was killed between attempts may have left its spare.
    this.removeLeftoverCgroups();
    this.cgroup?.close();
  }

  private prepare(given: Launch): Start {
    const key = attemptKey(given.id);
    const launch = this.startFolders.place(key, given);
    const inherited = this.inheritance.settle(launch.surroundings);
    const terms = termsOf(launch, inherited, this.measuredBy, this.cgroup?.forAttempt(key) ?? null);
    return { launch, attempt: newAttempt(launch.id, this.claimPath(key), terms) };
  }

  private removeLeftoverCgroups(): void {
    this.cgroup?.removeLeftovers((key) => existsSync(this.claimPath(key)));
  }

  private claimPath(key: string): string {
    return claimPathIn(this.home, key);
  }
}
