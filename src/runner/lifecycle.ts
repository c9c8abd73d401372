/** Takes each attempt from its start or adoption to its one report. */
import { rmSync } from "node:fs";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import {
  attemptKey,
  type AttemptId,
  type AttemptReport,
  type Ending,
  type MemoryKill,
  type ScratchOrder,
} from "../core/scheduler/attempt.js";
import type { SignalOrder } from "../core/signals.js";
import { lacksDescriptors } from "../system/descriptors.js";
import { errorMessage } from "../system/system-error.js";
import { ClaimPoller } from "./claim-poller.js";
import { concludeLost, finishReport } from "./conclude.js";
import { clearLeftovers } from "./created-paths.js";
import { deliverOrder, isKept, mergeOrders, readClaim, type Claim } from "./keepers/claim.js";
import type { KeeperPool, Reply } from "./keepers/pool.js";
import type { KeeperRequest, KeeperResult } from "./keepers/protocol.js";
import { LaunchLine } from "./launch-line.js";
import type { Adopted, Launch, RunnerListener } from "./launch.js";
import type { Monitor } from "./monitor.js";
import { findFlaw, requestOf } from "./prepare.js";
import { describeErrno, reportResult, reportWithoutResult } from "./report.js";
import type { Lack } from "./room/places.js";
import { adoptedAttempt, type RunningAttempt } from "./running-attempt.js";
import { withScratch, type Scratch } from "./scratch.js";
import { Signals } from "./signals.js";
import { needsFolder, type StartFolders } from "./start-folders.js";
import { Streaks, wasSkipped, type Start } from "./streaks.js";

const { EEXIST, ENOMEM, ENOSPC, EDQUOT } = constants.errno;
const LACKS: Lack[] = ["EMFILE", "ENFILE", "EAGAIN"];

/** How often a start is tried when keepers die before claiming, or a rival's claim is half made. */
const START_TRIES = 4;
const START_RETRY_MS = 100;
const FULL_DISK_RETRY_MS = 1000;
const CROWDED_WAIT_MS = 60_000;
const ORDER_RETRY_MS = 5;
const CLOSE_WAIT_MS = 5000;

const DAMAGED: Ending = { kind: "lost", message: "its claim is damaged, as after a power cut" };

export class Lifecycle {
  private readonly running = new Map<string, RunningAttempt>();
  private readonly claimPoller = new ClaimPoller((attempt, claim) =>
    this.concludeClaim(attempt, claim),
  );
  private readonly timers = new Set<NodeJS.Timeout>();
  private readonly line = new LaunchLine();
  private readonly signals = new Signals();
  readonly streaks: Streaks;
  private closed = false;

  constructor(
    private readonly logs: { home: string; logMaxBytes: number },
    private readonly pool: KeeperPool,
    private readonly monitor: Monitor,
    private readonly startFolders: StartFolders,
    private readonly scratch: Scratch,
    private readonly listener: Pick<RunnerListener, "ended" | "began" | "returned">,
  ) {
    this.streaks = new Streaks(pool, monitor, listener, {
      enrol: (attempt) => this.enrol(attempt),
      requestFor: ({ attempt, launch }) => this.requestFor(attempt, launch),
      answer: ({ attempt, launch }, reply) => this.answer(attempt, launch, START_TRIES, reply),
    });
  }

  isRunning(key: string): boolean {
    return this.running.has(key);
  }

  start(first: Start, followers: Start[]): void {
    if (this.streaks.start(first, followers)) return;
    const { launch, attempt } = first;
    this.enrol(attempt);
    const message = findFlaw(launch);
    if (message !== null) this.refuse(attempt, launch, message);
    else if (launch.files?.creates) void this.beginWhenCleared(attempt, launch);
    else this.begin(attempt, launch);
  }

  adopt(id: AttemptId, claimPath: string): Adopted {
    const claim = readClaim(claimPath);
    if (typeof claim === "string") {
      const startedAt = Date.now();
      this.later(0, () => this.report(reportWithoutResult(id, startedAt, DAMAGED)));
      return { id, note: "", startedAt };
    }
    const attempt = adoptedAttempt(id, claimPath, claim);
    this.signals.warnInTime(attempt);
    this.follow(attempt, claim);
    return { id, note: claim.terms.note, startedAt: claim.startedAt };
  }

  /** A null grace is the attempt's own. */
  stop(key: string, graceMs: number | null, cause: MemoryKill | null): void {
    const attempt = this.running.get(key);
    if (attempt === undefined || this.closed) return;
    attempt.order = mergeOrders(attempt.order, {
      graceMs: Math.ceil(graceMs ?? attempt.terms.graceMs),
      cause,
      peakBytes: attempt.meter.peakBytes,
    });
    this.deliver(attempt);
    this.monitor.pauser.drop(attempt);
    this.later(0, () => this.line.call(key));
  }

  signal(key: string, order: SignalOrder): void {
    const attempt = this.running.get(key);
    if (attempt !== undefined && !this.closed) this.signals.send(attempt, order);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.claimPoller.close();
    this.line.close();
    this.signals.close();
    this.timers.forEach(clearTimeout);
    // A keeper that is hung up on before it has begun drops its attempt, so give it time to begin.
    const giveUpAtMs = performance.now() + CLOSE_WAIT_MS;
    for (const attempt of this.running.values()) {
      while (isStarting(attempt) && performance.now() < giveUpAtMs) await sleep(ORDER_RETRY_MS);
      if (attempt.order !== null) deliverOrder(attempt.claimPath, attempt.order);
    }
    await this.pool.close();
  }

  private enrol(attempt: RunningAttempt): void {
    this.running.set(attempt.key, attempt);
    this.signals.warnInTime(attempt);
  }

  private refuse(attempt: RunningAttempt, launch: Launch, message: string): void {
    if (launch.scratch?.ticket) this.scratch.withdraw(launch.scratch.ticket);
    this.later(0, () => this.endUnstarted(attempt, { kind: "not_started", message }));
  }

  private async beginWhenCleared(attempt: RunningAttempt, launch: Launch): Promise<void> {
    const clearance = await clearLeftovers(launch).catch(errorMessage);
    if (this.closed) return;
    if (typeof clearance === "string") return this.refuse(attempt, launch, clearance);
    const { terms } = attempt;
    terms.creating = clearance.free;
    if (clearance.notices.length > 0) terms.notices = clearance.notices.concat(terms.notices ?? []);
    this.begin(attempt, launch);
  }

  private begin(attempt: RunningAttempt, launch: Launch): void {
    if (launch.scratch === undefined) this.send(attempt, launch, START_TRIES);
    else void this.sendWithScratch(attempt, launch, launch.scratch);
  }

  private send(attempt: RunningAttempt, launch: Launch, triesLeft: number): void {
    if (attempt.order !== null) return this.endUnstarted(attempt, { kind: "stopped" });
    if (this.monitor.mustWait(launch))
      return this.later(START_RETRY_MS, () => this.send(attempt, launch, triesLeft));
    const errno = needsFolder(launch) ? this.startFolders.make(attempt.key) : null;
    if (isFullDisk(errno)) return this.sendWhenDiskHasRoom(attempt, launch, triesLeft);
    if (errno !== null) {
      const message = `cannot make the directory ${this.startFolders.pathOf(attempt.key)}: ${describeErrno(errno)}`;
      return this.later(0, () => this.endUnstarted(attempt, { kind: "worker_fault", message }));
    }
    attempt.keeperPid = this.pool.run(this.requestFor(attempt, launch), (reply) =>
      this.answer(attempt, launch, triesLeft, reply),
    );
    this.monitor.add(attempt);
  }

  private requestFor(attempt: RunningAttempt, launch: Launch): KeeperRequest {
    if (attempt.terms.cgroup) attempt.cgroupLimitBytes = this.monitor.firstLimitBytes(attempt);
    return requestOf(launch, attempt, this.logs);
  }

  private answer(attempt: RunningAttempt, launch: Launch, triesLeft: number, reply: Reply): void {
    if (this.closed) attempt.keeperPid = null;
    else if (reply.event !== "ended") this.recover(attempt, launch, triesLeft, reply);
    else if (!this.wasCrowdedOut(attempt, reply)) this.conclude(attempt, reply);
    else {
      rmSync(attempt.claimPath, { force: true });
      this.sendWhenOthersLeaveRoom(attempt, launch, lackOf(reply));
    }
  }

  private async sendWithScratch(
    attempt: RunningAttempt,
    launch: Launch,
    order: ScratchOrder,
  ): Promise<void> {
    const begun = await this.scratch.begin(launch, order);
    if (this.closed) return;
    if ("path" in begun) this.send(attempt, withScratch(launch, begun.path), START_TRIES);
    else this.endUnstarted(attempt, begun);
  }

  private sendWhenDiskHasRoom(attempt: RunningAttempt, launch: Launch, triesLeft: number): void {
    this.monitor.noteRefusedWrite();
    this.later(FULL_DISK_RETRY_MS, () => this.send(attempt, launch, triesLeft));
  }

  /** A lack of memory may be the command's own, so it is waited out only beside others, for a while. */
  private wasCrowdedOut(attempt: RunningAttempt, result: KeeperResult): boolean {
    if (result.failedStep === null) return false;
    if (lackOf(result) !== undefined) return true;
    const patient = Date.now() - attempt.startedAt < CROWDED_WAIT_MS;
    return result.errno === ENOMEM && patient && this.running.size > 1;
  }

  private sendWhenOthersLeaveRoom(attempt: RunningAttempt, launch: Launch, lack?: Lack): void {
    this.monitor.remove(attempt, null);
    attempt.keeperPid = null;
    void this.pool.retireIdle();
    if (lack !== undefined) this.monitor.noteLack(lack);
    if (attempt.order !== null) return this.endUnstarted(attempt, { kind: "stopped" });
    this.line.join(attempt.key, () => this.send(attempt, launch, START_TRIES));
  }

  /** The keeper died, or could not make the claim. What is on disk decides what happens next. */
  private recover(
    attempt: RunningAttempt,
    launch: Launch,
    triesLeft: number,
    reply: Exclude<Reply, KeeperResult>,
  ): void {
    const lack = lackOf(reply);
    if (lack !== undefined) return this.sendWhenOthersLeaveRoom(attempt, launch, lack);
    const claim = readClaim(attempt.claimPath);
    if (claim === "unreadable" && lacksDescriptors()) {
      return this.later(START_RETRY_MS, () => this.recover(attempt, launch, triesLeft, reply));
    }
    // A keeper that was recalled or hung up on withdraws a claim that it has only just made.
    const mayGo = typeof claim !== "string" && claim.child === null && claim.result === null;
    if (mayGo && triesLeft > 2 && isKept(claim)) {
      return this.later(START_RETRY_MS, () => this.recover(attempt, launch, triesLeft - 1, reply));
    }
    if (typeof claim !== "string" && claim.keeper.pid === attempt.keeperPid && !isKept(claim)) {
      return this.concludeClaim(attempt, claim);
    }
    this.monitor.remove(attempt, null);
    attempt.keeperPid = null;
    if (typeof claim !== "string") {
      const adopted = adoptedAttempt(attempt.id, attempt.claimPath, claim);
      if (attempt.order !== null) adopted.order = mergeOrders(adopted.order, attempt.order);
      return this.follow(adopted, claim);
    }
    if (attempt.order !== null) return this.endUnstarted(attempt, { kind: "stopped" });

    const errno = reply.event === "unclaimed" ? reply.errno : null;
    if (isFullDisk(errno)) {
      this.sendWhenDiskHasRoom(attempt, launch, triesLeft);
    } else if (errno === null && this.monitor.lacksTasks()) {
      this.sendWhenOthersLeaveRoom(attempt, launch, "EAGAIN");
    } else if ((errno === null || errno === EEXIST || wasSkipped(reply)) && triesLeft > 1) {
      this.later(START_RETRY_MS, () => this.send(attempt, launch, triesLeft - 1));
    } else {
      const message =
        reply.event === "died"
          ? `cannot start a keeper for the command: ${reply.cause}`
          : `cannot write ${attempt.claimPath}: ${describeErrno(reply.errno)}`;
      this.endUnstarted(attempt, errno === EEXIST ? DAMAGED : { kind: "worker_fault", message });
    }
  }

  private follow(attempt: RunningAttempt, claim: Claim): void {
    this.running.set(attempt.key, attempt);
    this.claimPoller.add(attempt, claim);
    if (claim.result !== null || !isKept(claim)) return;
    attempt.keeperPid = claim.keeper.pid;
    this.monitor.add(attempt);
    // The last worker may have died between writing an order and signalling it.
    this.deliver(attempt);
  }

  private deliver(attempt: RunningAttempt): void {
    if (attempt.order === null || this.running.get(attempt.key) !== attempt) return;
    if (deliverOrder(attempt.claimPath, attempt.order)) return;
    this.later(ORDER_RETRY_MS, () => this.deliver(attempt));
  }

  private concludeClaim(attempt: RunningAttempt, claim: Claim): void {
    if (claim.result !== null) return this.conclude(attempt, claim.result);
    this.monitor.remove(attempt, null);
    void concludeLost(this.logs.home, attempt, claim).then((report) => this.report(report));
  }

  private conclude(attempt: RunningAttempt, result: KeeperResult): void {
    this.monitor.remove(attempt, result);
    if (result.outputLost) this.monitor.noteRefusedWrite();
    const report = reportResult(attempt, result);
    const finishing = finishReport(this.logs.home, attempt, report);
    if (finishing === null) return this.report(report);
    void finishing.then((finished) => this.report(finished));
  }

  private endUnstarted(attempt: RunningAttempt, ending: Ending): void {
    this.report(reportWithoutResult(attempt.id, attempt.startedAt, ending));
  }

  private report(report: AttemptReport): void {
    if (this.closed) return;
    const key = attemptKey(report.id);
    if (this.startFolders.has(key)) {
      void this.startFolders.remove(key).then(() => this.report(report));
      return;
    }
    if (this.scratch.isUnfinished(key)) {
      void this.scratch.finish(report).then((finished) => this.report(finished));
      return;
    }
    const attempt = this.running.get(key);
    if (attempt !== undefined) this.signals.ended(attempt);
    this.running.delete(key);
    this.listener.ended(report);
  }

  private later(delayMs: number, action: () => void): void {
    const timer = setTimeout(() => {
      this.timers.delete(timer);
      action();
    }, delayMs);
    this.timers.add(timer);
  }
}

/** What the kernel had none of for a launch that any command would have needed it for. */
function lackOf(reply: Reply): Lack | undefined {
  if (reply.event === "died") return LACKS.find((lack) => lack === reply.code);
  const lack = LACKS.find((name) => constants.errno[name] === reply.errno);
  const isOwnStep = reply.event === "unclaimed" || reply.failedStep === "spawn";
  return isOwnStep || lack === "ENFILE" ? lack : undefined;
}

function isFullDisk(errno: number | null): boolean {
  return errno === ENOSPC || errno === EDQUOT;
}

function isStarting(attempt: RunningAttempt): boolean {
  if (attempt.keeperPid === null) return false;
  const claim = readClaim(attempt.claimPath);
  return typeof claim === "string" || (claim.child === null && claim.result === null);
}
