/** Attempts that one keeper is sent at once, and runs one after another without asking. */
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { readClaim } from "./keepers/claim.js";
import type { KeeperPool, Reply } from "./keepers/pool.js";
import type { KeeperRequest } from "./keepers/protocol.js";
import type { Launch, RunnerListener } from "./launch.js";
import type { Monitor } from "./monitor.js";
import { findFlaw } from "./prepare.js";
import type { RunningAttempt } from "./running-attempt.js";
import { needsFolder } from "./start-folders.js";

export interface Start {
  launch: Launch;
  attempt: RunningAttempt;
}

/** What is done for every attempt, in a streak or not. */
export interface AttemptSteps {
  enrol(attempt: RunningAttempt): void;
  requestFor(start: Start): KeeperRequest;
  answer(start: Start, reply: Reply): void;
}

interface Streak {
  keeper: ReturnType<KeeperPool["runStreak"]>;
  /** Those that are not known to have begun, in order. */
  waiting: Start[];
  /** Those that have, and are not known to have ended. */
  begun: Set<Start>;
}

export class Streaks {
  private readonly open = new Set<Streak>();

  constructor(
    private readonly pool: KeeperPool,
    private readonly monitor: Monitor,
    private readonly listener: Pick<RunnerListener, "began" | "returned">,
    private readonly steps: AttemptSteps,
  ) {}

  /** If they cannot form a streak it returns the followers, and the leader is left to start alone. */
  start(leader: Start, followers: Start[]): boolean {
    const members = [leader, ...followers];
    if (followers.length === 0 || !this.pool.canRunStreak || !members.every(needsNothingFirst)) {
      for (const { attempt } of followers) this.listener.returned?.(attempt.id);
      return false;
    }
    const turns = members.map((member) => ({
      request: this.steps.requestFor(member),
      onReply: (reply: Reply) => this.replied(streak, member, reply),
    }));
    const keeper = this.pool.runStreak(turns, () => this.recall(streak));
    const streak: Streak = { keeper, waiting: members, begun: new Set() };
    this.open.add(streak);
    this.takeNext(streak);
    return true;
  }

  recallAll(): void {
    for (const streak of this.open) this.recall(streak);
  }

  private replied(streak: Streak, member: Start, reply: Reply): void {
    if (reply.event === "died") this.recall(streak);
    if (streak.waiting[0] === member) {
      if (wasSkipped(reply)) this.returnRest(streak);
      else this.listener.began?.(this.takeNext(streak).id);
    }
    this.answer(streak, member, reply);
    if (streak.waiting.length === 0) this.open.delete(streak);
  }

  /**
   * Finds out at once what has begun, and makes sure that nothing more does. The keeper looks for the
   * signal after it makes a claim, and this looks for claims after it signals, so one sees the other.
   */
  private recall(streak: Streak): void {
    if (!this.open.delete(streak)) return;
    this.catchUp(streak);
    if (streak.waiting.length > 0) {
      streak.keeper.recall();
      this.catchUp(streak);
    }
    this.returnRest(streak);
    // Until now a sample might have found the next attempt's processes.
    for (const { attempt } of [...streak.begun].slice(-1)) this.monitor.add(attempt);
  }

  /** An attempt's result is in its claim before the next claim is made. */
  private catchUp(streak: Streak): void {
    while (streak.waiting[0] && existsSync(streak.waiting[0].attempt.claimPath)) {
      for (const member of streak.begun) {
        const claim = readClaim(member.attempt.claimPath);
        if (typeof claim !== "string" && claim.result) this.answer(streak, member, claim.result);
      }
      this.listener.began?.(this.takeNext(streak).id);
    }
  }

  private takeNext(streak: Streak): RunningAttempt {
    const member = streak.waiting.shift() as Start;
    const { attempt } = member;
    streak.begun.add(member);
    attempt.keeperPid = streak.keeper.pid;
    this.steps.enrol(attempt);
    this.monitor.addUnsampled(attempt);
    return attempt;
  }

  private returnRest(streak: Streak): void {
    for (const { attempt } of streak.waiting.splice(0)) this.listener.returned?.(attempt.id);
  }

  private answer(streak: Streak, member: Start, reply: Reply): void {
    if (streak.begun.delete(member)) this.steps.answer(member, reply);
  }
}

export function wasSkipped(reply: Reply): boolean {
  return reply.event === "unclaimed" && reply.errno === constants.errno.ECANCELED;
}

function needsNothingFirst({ launch }: Start): boolean {
  const { scratch, files, overlaps } = launch;
  return !scratch && !files?.creates && !overlaps && !needsFolder(launch) && !findFlaw(launch);
}
