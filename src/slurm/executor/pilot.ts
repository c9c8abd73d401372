/** One pilot: its Slurm job, its token and its file in the home. */
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { PilotOrder } from "../../api/pilot-order.js";
import type { WorkerState } from "../../core/scheduler/worker.js";
import { namesIn, replaceJson, textOrEmpty } from "../../system/files.js";
import { orNull } from "../../system/system-error.js";
import { slurmFolder } from "../attempt-files.js";
import { lastWords } from "../job-ending.js";
import { isOver, type JobRow } from "../job-states.js";
import type { JobOrder } from "../sbatch.js";
import { SlurmJob, type JobOwner, type Stage } from "./job.js";
import type { Site } from "./site.js";

/** The pilot reads its own part. The job is there for a later server, which must find it again. */
export type PilotRecord = PilotOrder & { job: JobOrder };

/** A job that Slurm has not listed for this long is taken to be gone. */
const MISSING_MS = 60_000;
const IDLE_MS = 10_000;
/** Time enough to ask Slurm about a silent pilot, and for one that was resumed to join again. */
const WAKING_MS = 15_000;

export function pilotFolder(home: string): string {
  return join(slurmFolder(home), "pilots");
}

export function pilotPath(home: string, name: string): string {
  return join(pilotFolder(home), `${name}.json`);
}

export function storedPilots(home: string): PilotRecord[] {
  const names = namesIn(pilotFolder(home));
  const read = (name: string): PilotRecord =>
    JSON.parse(readFileSync(join(pilotFolder(home), name), "utf8")) as PilotRecord;
  return names
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => orNull(() => read(name)) ?? []);
}

export class Pilot implements JobOwner {
  readonly job: SlurmJob;
  row: JobRow | null = null;
  /** Why its job is no longer there. */
  gone: string | null = null;
  hasJoined = false;
  hasWorked = false;
  dismissed = false;
  busyAtMs = performance.now();
  private listedAtMs = performance.now();
  /** When Slurm last said that it is no longer suspended. */
  private resumedAt = 0;

  constructor(
    private readonly home: string,
    readonly record: PilotRecord,
    readonly site: Site,
    stage: Stage,
  ) {
    this.job = new SlurmJob(record.job, this, stage);
    site.add(this.job);
  }

  get isIdle(): boolean {
    return performance.now() - this.busyAtMs > IDLE_MS;
  }

  seenAs(worker: WorkerState): void {
    if (!this.hasJoined) this.busyAtMs = performance.now();
    if (worker.running.size > 0) this.seenWorking();
    this.hasJoined = true;
  }

  seenWorking(): void {
    this.busyAtMs = performance.now();
    this.hasWorked = true;
  }

  private get isSuspended(): boolean {
    return this.row?.state === "SUSPENDED";
  }

  /** Whether its silence since that Unix time may be Slurm's doing, so that its attempts are not lost. */
  maySleep(silentSince: number): boolean {
    this.site.hurry();
    return this.isSuspended || Date.now() - Math.max(silentSince, this.resumedAt) < WAKING_MS;
  }

  prepare(): void {
    mkdirSync(pilotFolder(this.home), { recursive: true, mode: 0o700 });
    replaceJson(pilotPath(this.home, this.record.name), this.record, { durable: true });
    this.listedAtMs = performance.now();
  }

  refused(words: string): void {
    this.gone = words;
  }

  observed([row]: JobRow[]): void {
    if (this.isSuspended) this.resumedAt = Date.now();
    this.row = row ?? null;
    if (row !== undefined) this.listedAtMs = performance.now();
    const missing = this.job.stage === "unsure" || performance.now() - this.listedAtMs > MISSING_MS;
    if (row === undefined ? !missing : !isOver(row)) return;
    const said = lastWords(textOrEmpty(this.outputPath()));
    this.gone = `its job ${row ? `ended as ${row.state}` : "is not in Slurm"}${said}`;
  }

  remove(how: { cancel: boolean }): void {
    this.site.remove(this.job, how);
    for (const path of [pilotPath(this.home, this.record.name), this.outputPath()]) {
      orNull(() => rmSync(path, { force: true }));
    }
  }

  private outputPath(): string {
    return join(this.record.job.folder, this.record.job.output);
  }
}
