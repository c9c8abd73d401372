import { mkdirSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../client/base-transport.js";
import { attemptKey, type AttemptId, type AttemptReport } from "../core/scheduler/attempt.js";
import { completeLaunch } from "../runner/launch-order.js";
import type { Launch } from "../runner/launch.js";
import { looksKilled } from "../runner/looks-killed.js";
import { reportWithoutResult } from "../runner/report.js";
import type { Runner } from "../runner/runner.js";
import { logFolder } from "../system/log-files.js";
import { orNull } from "../system/system-error.js";
import type { Connection } from "./connection.js";
import { fetchStdin } from "./fetch-stdin.js";
import { LogShipper } from "./log-shipper.js";
import type { WorkerOrder } from "./session.js";

type Start = Extract<WorkerOrder, { order: "start" }>;

/**
 * Slurm signals a job's processes one by one, so a command may die before its worker is told to go.
 * Its result waits this long: if the worker goes meanwhile, the attempt is lost and runs again.
 */
export const KILLED_WAIT_MS = 2000;

interface Held {
  readonly id: AttemptId;
  stdout: LogShipper;
  stderr: LogShipper;
  /** Set while its input is being fetched. */
  fetching: AbortController | null;
  /** Null until it has ended. */
  report: AttemptReport | null;
  /** The server no longer counts it, so it is being killed. */
  unwanted: boolean;
  /** A server with a new database may give its id to another attempt, which must wait for it. */
  successor: Start | null;
}

/** The attempts that a remote worker holds, from the order to start to the order to forget. */
export class Attempts {
  private readonly held = new Map<string, Held>();
  private readonly stdinFolder: string;
  private latestRun = 0;

  constructor(
    private readonly home: string,
    private readonly runner: Runner,
    private readonly connection: Connection,
    private readonly ownEnv: Launch["env"],
  ) {
    this.stdinFolder = join(home, "stdin");
    mkdirSync(this.stdinFolder, { recursive: true, mode: 0o700 });
    for (const { id } of runner.adopt()) this.hold(id);
    for (const key of readdirSync(this.stdinFolder)) if (!this.held.has(key)) this.removeStdin(key);
  }

  /** How many have not ended. */
  get running(): number {
    return [...this.held.values()].filter((held) => held.report === null).length;
  }

  ids(): AttemptId[] {
    return [...this.held.values()].flatMap((held) => (held.unwanted ? [] : [held.id]));
  }

  start(order: Start): void {
    const earlier = this.held.get(attemptKey(order.launch.id));
    if (earlier?.unwanted) earlier.successor = order;
    if (earlier !== undefined) return;
    const held = this.hold(order.launch.id);
    const launch = completeLaunch(order.launch, this.ownEnv);
    if (order.fetchStdin) void this.startWithStdin(held, launch);
    else this.runner.start(launch);
  }

  stop(id: AttemptId, graceMs: number): void {
    const held = this.held.get(attemptKey(id));
    if (held?.successor) {
      held.successor = null;
      this.connection.reporter.ended(reportWithoutResult(id, Date.now(), { kind: "stopped" }));
    }
    held?.fetching?.abort();
    this.runner.stop(id, graceMs);
  }

  forget(id: AttemptId): void {
    this.connection.reporter.forget(id);
    const held = this.held.get(attemptKey(id));
    if (held === undefined) return;
    held.unwanted = true;
    held.successor = null;
    held.stdout.abandon();
    held.stderr.abandon();
    if (held.report !== null) this.release(held);
    else this.stop(id, 0);
  }

  /** The server hears of an end only once it has the output, so that a reader misses none. */
  async ended(report: AttemptReport): Promise<void> {
    const held = this.held.get(attemptKey(report.id));
    if (held === undefined) return;
    const { stdout, stderr } = held;
    held.report = report;
    const shipped = [stdout.finish(report.stdoutBytes), stderr.finish(report.stderrBytes)];
    if (held.unwanted) return this.release(held);
    await Promise.all(shipped);
    if (looksKilled(report)) await pause(KILLED_WAIT_MS);
    const outputLost = report.outputLost || stdout.lost || stderr.lost;
    const isSuperseded = held.stdout !== stdout;
    if (held.unwanted || isSuperseded) return;
    this.connection.reporter.ended({ ...report, outputLost });
  }

  /**
   * Offers all output from its beginning, with results after it, since the server of a new session
   * may be a standby that has none. One that has it answers the first piece with where to go on.
   */
  shipAgain(): void {
    for (const held of this.held.values()) {
      if (held.unwanted) continue;
      held.stdout = held.stdout.anew();
      held.stderr = held.stderr.anew();
      if (held.report === null) continue;
      this.connection.reporter.forget(held.id);
      void this.ended(held.report);
    }
  }

  /** Stops shipping, and leaves all on disk for the next worker. */
  close(): void {
    for (const held of this.held.values()) {
      held.fetching?.abort();
      held.stdout.abandon();
      held.stderr.abandon();
    }
    this.held.clear();
  }

  private hold(id: AttemptId): Held {
    const { home, connection } = this;
    const held = {
      id,
      stdout: new LogShipper({ home, id, stream: "stdout" }, connection),
      stderr: new LogShipper({ home, id, stream: "stderr" }, connection),
      fetching: null,
      report: null,
      unwanted: false,
      successor: null,
    };
    this.held.set(attemptKey(id), held);
    const earlierFolder = logFolder(home, this.latestRun);
    this.latestRun = id.run;
    this.removeIfUnused(earlierFolder);
    return held;
  }

  private async startWithStdin(held: Held, launch: Launch): Promise<void> {
    const stdinPath = join(this.stdinFolder, attemptKey(held.id));
    held.fetching = new AbortController();
    const ending = await fetchStdin(this.connection, held.id, stdinPath, held.fetching.signal);
    held.fetching = null;
    if (ending === null) this.runner.start({ ...launch, stdinPath });
    else await this.ended(reportWithoutResult(held.id, Date.now(), ending));
  }

  /** The claim goes last, so that after a crash the rest is found again. */
  private release({ id, stdout, stderr, successor }: Held): void {
    stdout.removeFiles();
    stderr.removeFiles();
    this.removeStdin(attemptKey(id));
    this.runner.forget(id);
    this.held.delete(attemptKey(id));
    this.removeIfUnused(logFolder(this.home, id.run));
    if (successor !== null) this.start(successor);
  }

  private removeStdin(key: string): void {
    orNull(() => unlinkSync(join(this.stdinFolder, key)));
  }

  /** A keeper may be about to write in an empty folder, and the latest one will be wanted again. */
  private removeIfUnused(folder: string): void {
    if (folder === logFolder(this.home, this.latestRun)) return;
    const runs = [...this.held.values()].map(({ id }) => id.run);
    if (runs.every((run) => logFolder(this.home, run) !== folder)) orNull(() => rmdirSync(folder));
  }
}
