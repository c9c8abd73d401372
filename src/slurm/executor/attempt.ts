/** Follows one attempt through Slurm, by its files first and by Slurm's word where they are silent. */
import {
  attemptKey,
  unfinishedReport,
  type Ending,
  type Leftover,
} from "../../core/scheduler/attempt.js";
import { OWN_FAILURE } from "../../core/scheduler/conclude.js";
import { expiryMessage } from "../../core/scheduler/deadlines.js";
import { attemptBegan, attemptEnded } from "../../core/scheduler/lifecycle.js";
import { cancelRun } from "../../core/scheduler/steering.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import { leftoversAt } from "../../runner/created-paths.js";
import { claimPathIn, readClaim } from "../../runner/keepers/claim.js";
import { writtenBytes } from "../../runner/kept-output.js";
import type { Engine } from "../../server/engine/engine.js";
import { errorMessage, orNull } from "../../system/system-error.js";
import type { NodeClaim, NodeReport } from "../attempt-files.js";
import { reportOfFigures } from "../figures.js";
import { lastWords, slurmEnding, timeLimitAdvice, usedBytesAtKill } from "../job-ending.js";
import { isOver, type JobRow } from "../job-states.js";
import { keeperOrder } from "../keeper-order.js";
import { SlurmJob, type JobOwner } from "./job.js";
import type { Orders } from "./orders.js";
import type { Site } from "./site.js";

/** How long a file may take to show on another host, and a job to go without a sign of life. */
const PATIENCE_MS = 60_000;
/** A job that has not stopped this long after its grace is cancelled in Slurm. */
const STOP_SLACK_MS = 15_000;

export class SlurmAttempt implements JobOwner {
  readonly job: SlurmJob;
  /** Slurm's latest word on the job. */
  row: JobRow | null = null;
  ended = false;
  /** Its job was offered the keeper, which the node could not run. */
  turnedToNode = false;
  private claim: NodeClaim | null = null;
  private report: NodeReport | null = null;
  /** Its figures are being made into its report. */
  private isConcluding = false;
  /** Why `sbatch` refused the job. */
  private refusal: Ending | null = null;
  private stopping: { graceMs: number; cancelAtMs: number } | null = null;
  private life = { atMs: performance.now(), beatMs: null as number | null };

  constructor(
    readonly run: Run,
    readonly attempt: Attempt,
    readonly orders: Orders,
    readonly site: Site,
    private readonly engine: Engine,
  ) {
    const maybeSent = orders.files.changedAtMs("launch") !== null;
    this.job = new SlurmJob(orders.job, this, maybeSent ? "unsure" : "unsent");
  }

  prepare(): void {
    const { files, node, job } = this.orders;
    if (files.changedAtMs("launch") === null) files.write("launch", node);
    if (job.preferred && files.changedAtMs("order") === null)
      files.writeOrder(keeperOrder(files, node));
  }

  refused(words: string): void {
    this.refusal = { kind: "not_started", message: words };
    this.life.atMs = performance.now();
    this.giveUp(this.refusal);
  }

  stop(graceMs: number): void {
    this.stopping = { graceMs, cancelAtMs: performance.now() + graceMs + STOP_SLACK_MS };
    if (!this.ended && !this.endUnstarted({ kind: "stopped" })) this.orderStop();
  }

  /** `listed` is the names in the folder. Says whether there was news. */
  look(listed: Pick<ReadonlySet<string>, "has">): boolean {
    const { files } = this.orders;
    const { claim, report } = this;
    if (claim === null && listed.has(files.name("claim"))) this.readClaim();
    if (report === null && this.claim && listed.has(files.name("report"))) this.readReport();
    if (report === null && listed.has(files.name("figures"))) this.readFigures();
    if (!this.ended) this.checkTimes();
    return this.claim !== claim || this.report !== report || this.isConcluding;
  }

  observed(rows: JobRow[]): void {
    const own = rows.filter((row) => this.claim === null || row.id === this.claim.job?.id);
    const live = own.find((row) => !isOver(row));
    this.row = live ?? own.at(-1) ?? null;
    if (this.claim !== null) this.cancelDuplicates(rows);
    // A job that has begun is pending again only if it was requeued, and then it runs nothing.
    if (live && (this.claim === null || live.state !== "PENDING")) {
      if (this.report === null) this.life.atMs = performance.now();
      return;
    }
    // Files written before this answer may have been too late for the last listing.
    const claimWasKnown = this.claim !== null;
    this.look({ has: () => true });
    if (this.isConcluding) return;
    if (!this.ended && claimWasKnown === (this.claim !== null)) this.concludeJob();
  }

  private readClaim(): void {
    this.claim = this.orders.files.read("claim");
    if (this.claim === null) return;
    const { job, startedAt } = this.claim;
    // An earlier server barred the start, and died before it could record why.
    if (job === null) return this.end({ kind: "lost", message: "its job was withdrawn" });
    this.site.found(this.job, job.id);
    this.life.atMs = performance.now();
    const { state } = this.engine;
    this.engine.post(() => attemptBegan(state, this.attempt.id, { startedAt, queueJob: job }));
    if (this.stopping !== null) this.orderStop();
  }

  private readReport(): void {
    const { files } = this.orders;
    const report = files.read("report");
    if (report === null) return;
    this.turnedToNode = files.changedAtMs("order") !== null;
    this.takeReport(report);
  }

  private readFigures(): void {
    const { files, node } = this.orders;
    const { claim, attempt, engine } = this;
    const figures = claim?.job && !this.isConcluding ? files.read("figures") : null;
    if (!claim?.job || figures === null) return;
    this.isConcluding = true;
    const { startedAt } = claim;
    // What an earlier server ordered may differ from what this one would, as in a learned timeout.
    const { launch } = files.read("launch") ?? node;
    const damaged = (error: unknown): NodeReport => {
      const message = `the figures of its job are damaged: ${errorMessage(error)}`;
      const begun = { id: attempt.id, startedAt };
      return {
        report: unfinishedReport(begun, { kind: "lost", message }, Date.now()),
        disturbed: true,
      };
    };
    void reportOfFigures(files, launch, figures, { id: claim.job.id, startedAt })
      .catch(damaged)
      .then((report) => engine.post(() => this.takeReport(report)));
  }

  private takeReport(report: NodeReport): void {
    this.isConcluding = false;
    if (this.ended) return;
    this.report = report;
    this.life.atMs = performance.now();
    if (report.disturbed && this.stopping === null) this.site.hurry();
    else this.end(report.report.ending, { cancel: false });
  }

  private checkTimes(): void {
    if (this.stopping !== null && performance.now() > this.stopping.cancelAtMs) {
      // Without the files the job stops by itself, so a cancel settles even if Slurm is down.
      this.end({ kind: "stopped" });
    } else if (this.claim === null && this.refusal !== null) {
      this.giveUp(this.refusal);
    } else if (this.claim === null && this.attempt.id.number === 1) {
      const message = expiryMessage(this.run, Date.now());
      if (message !== null) this.endUnstarted({ kind: "not_started", message });
    } else if (this.report !== null && this.isPatienceOver()) {
      this.concludeJob();
    }
  }

  /** The job is over, or Slurm no longer lists it, which by itself proves nothing. */
  private concludeJob(): void {
    const { row, claim, report } = this;
    const output = this.orders.files.slurmOutput();
    const ending = slurmEnding(row, output, Date.now() - (claim?.startedAt ?? Date.now()));
    if (ending?.kind === "stopped") this.cancelRun();
    if (claim === null) return this.concludeUnclaimed(ending, output);
    if (ending !== null) return this.end(ending);
    if (report !== null && (row !== null || this.isPatienceOver())) {
      return this.end(report.report.ending);
    }
    if (!this.isPatienceOver()) return this.site.hurry();
    const how = row === null ? "is gone from Slurm" : `is ${row.state}`;
    this.end({ kind: "lost", message: `its job ${how}, and left no result${lastWords(output)}` });
  }

  private concludeUnclaimed(bySlurm: Ending | null, output: string): void {
    if (bySlurm === null && this.row === null && this.job.stage === "unsure") {
      // Should the first turn up after all, only one of the two gets the claim.
      this.job.enter("unsent");
      return this.site.add(this.job);
    }
    const ending = bySlurm ?? this.unclaimedEnding(output);
    if (ending !== null) this.giveUp(ending);
  }

  /** On a full disk a claim is made and never written. Nobody can read it, or take it. */
  private giveUp(ending: Ending): void {
    if (!this.endUnstarted(ending) && this.isPatienceOver()) this.end(ending);
  }

  private unclaimedEnding(output: string): Ending | null {
    if (this.row === null) {
      const message = "its job is gone from Slurm, and never began";
      return this.isPatienceOver() ? { kind: "lost", message } : null;
    }
    const cause = lastWords(output) || "; the nodes must share snug and SNUG_HOME";
    const message = `its Slurm job ${this.row.id} ended before snug could run there${cause}`;
    return { kind: "not_started", message };
  }

  private isPatienceOver(): boolean {
    const nowMs = performance.now();
    const beatMs = this.orders.files.changedAtMs("claim");
    if (beatMs !== this.life.beatMs) this.life = { atMs: nowMs, beatMs };
    return nowMs - this.life.atMs > PATIENCE_MS;
  }

  private cancelDuplicates(rows: JobRow[]): void {
    for (const row of rows) if (row.id !== this.job.id && !isOver(row)) this.site.cancel(row.id);
  }

  private orderStop(): void {
    const graceMs = this.stopping?.graceMs ?? 0;
    orNull(() => this.orders.files.write("stop", { graceMs }));
    // A job that has not got as far as its claim looks for the file by itself.
    if (this.claim?.job) this.site.signal(this.claim.job.id);
  }

  /** Whoever cancels the job by hand does not want it started again. */
  private cancelRun(): void {
    const { run, attempt, engine } = this;
    const cancel = { message: `its Slurm job ${this.job.id} was cancelled`, graceMs: 0 };
    engine.post(() => {
      if (attempt.result === null && run.stage.kind !== "cancelling")
        cancelRun(engine.state, run, cancel, Date.now());
    });
  }

  /** Takes the claim, so that no job can begin the attempt. False if one has. */
  private endUnstarted(ending: Ending): boolean {
    const neverSent = this.orders.files.changedAtMs("launch") === null;
    const claim = { job: null, startedAt: Date.now() };
    const barred =
      neverSent || (this.claim === null && orNull(() => this.orders.files.claim(claim)));
    if (barred) this.end(ending);
    return barred === true;
  }

  /** For a job that Slurm killed before it could report. Its keeper's claim is in the shared home. */
  private findLeftovers(): Leftover[] {
    const claim = readClaim(
      claimPathIn(this.orders.files.path("work"), attemptKey(this.attempt.id)),
    );
    if (typeof claim === "string") return [];
    return leftoversAt(claim.terms.creating ?? [], claim.startedAt, Date.now());
  }

  private end(ending: Ending, how = { cancel: this.row === null || !isOver(this.row) }): void {
    const { attempt, engine } = this;
    const { files } = this.orders;
    const { id } = attempt;
    this.ended = true;
    this.site.remove(this.job, how);
    const startedAt = this.claim?.startedAt ?? Date.now();
    const report = this.report?.report ?? {
      ...unfinishedReport({ id, startedAt }, ending, Date.now()),
      exitCode: ending.kind === "not_started" ? OWN_FAILURE : null,
      leftovers: this.run.files?.creates && this.findLeftovers(),
      stdoutBytes: writtenBytes(files.home, id, "stdout"),
      stderrBytes: writtenBytes(files.home, id, "stderr"),
    };
    if (ending.kind === "out_of_memory") {
      report.usage.peakMemoryBytes ??= usedBytesAtKill(files.slurmOutput());
    }
    if (this.orders.notice) report.notices = [...(report.notices ?? []), this.orders.notice];
    if (ending.kind === "timed_out") {
      report.advice = timeLimitAdvice(this.job.order, ending.limitMs ?? 0);
    }
    engine.post(() => attemptEnded(engine.state, attempt.worker, { ...report, ending }));
  }
}
