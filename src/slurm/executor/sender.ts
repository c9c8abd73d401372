/** Calls `sbatch` for a few jobs at a time, in order, and waits out a site's job limits. */
import { systemCause } from "../../system/system-error.js";
import { sbatch, type Submitted } from "../sbatch.js";
import type { SlurmJob } from "./job.js";

const AT_ONCE = 3;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

/** Jobs of one partition, account and QOS wait together, and one at a time tries again. */
interface Pause {
  words: string;
  untilMs: number;
  lengthMs: number;
}

export class Sender {
  private readonly unsent = new Set<SlurmJob>();
  private readonly sending = new Map<SlurmJob, Promise<void>>();
  private readonly pauses = new Map<string, Pause>();

  constructor(private readonly answered: (job: SlurmJob, answer: Submitted) => void) {}

  get isSending(): boolean {
    return this.sending.size > 0;
  }

  add(job: SlurmJob): void {
    job.enter("unsent");
    this.unsent.add(job);
    this.send();
  }

  remove(job: SlurmJob): void {
    this.unsent.delete(job);
  }

  /** Why a job has not been sent, if it is more than its turn. */
  obstacle(job: SlurmJob): string | null {
    return this.pauses.get(limitKey(job))?.words ?? null;
  }

  /** A job has left Slurm, so a limit may have room again. */
  shortenPauses(): void {
    for (const pause of this.pauses.values()) {
      pause.untilMs = Math.min(pause.untilMs, performance.now() + FIRST_PAUSE_MS);
      pause.lengthMs = FIRST_PAUSE_MS;
    }
  }

  send(): void {
    for (const job of this.unsent) {
      if (this.sending.size >= AT_ONCE) return;
      if (this.isPaused(job)) continue;
      job.enter("sending");
      this.sending.set(job, this.sendOne(job));
    }
  }

  /** Sends no more, and resolves when the calls under way have been answered. */
  async close(): Promise<void> {
    this.unsent.clear();
    await Promise.all(this.sending.values());
  }

  private isPaused(job: SlurmJob): boolean {
    if (job.stage !== "unsent") return true;
    const key = limitKey(job);
    const pause = this.pauses.get(key);
    if (pause === undefined) return false;
    const trying = [...this.sending.keys()].some((other) => limitKey(other) === key);
    return trying || performance.now() < pause.untilMs;
  }

  private async sendOne(job: SlurmJob): Promise<void> {
    const answer = await submit(job);
    this.sending.delete(job);
    if (answer.kind === "at_limit" || answer.kind === "unsure") this.pause(job, answer.words);
    else this.pauses.delete(limitKey(job));
    // At a limit it keeps its place in the order.
    if (answer.kind !== "at_limit") this.unsent.delete(job);
    else if (job.stage === "sending") job.enter("unsent");
    this.answered(job, answer);
    this.send();
  }

  private pause(job: SlurmJob, words: string): void {
    const lastMs = this.pauses.get(limitKey(job))?.lengthMs ?? FIRST_PAUSE_MS / 2;
    const lengthMs = Math.min(2 * lastMs, LONGEST_PAUSE_MS);
    this.pauses.set(limitKey(job), { words, untilMs: performance.now() + lengthMs, lengthMs });
  }
}

async function submit(job: SlurmJob): Promise<Submitted> {
  try {
    job.owner.prepare();
  } catch (error) {
    return { kind: "at_limit", words: `snug cannot write to its home: ${systemCause(error)}` };
  }
  const { order } = job;
  let answer = await sbatch(order);
  // A site's own rule may refuse the time in any words.
  if (answer.kind === "refused" && order.fallbackTimeMs !== undefined) {
    answer = await sbatch({ ...order, timeLimitMs: order.fallbackTimeMs });
  }
  if (answer.kind !== "at_limit") return answer;
  return { ...answer, words: `Slurm takes no more of your jobs until some end (${answer.words})` };
}

function limitKey({ order: { request } }: SlurmJob): string {
  return `${request.partition} ${request.account} ${request.qos}`;
}
