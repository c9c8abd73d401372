/** snug's jobs on one cluster. However many there are, one call asks about all of them. */
import type { Logger } from "pino";
import { clamp } from "../../core/clamp.js";
import type { SignalOrder } from "../../core/signals.js";
import { chunks } from "../../store/chunks.js";
import { failureText, runSlurm } from "../command.js";
import { jobStates, type JobRow } from "../job-states.js";
import type { Submitted } from "../sbatch.js";
import type { SlurmJob } from "./job.js";
import { reviewPending } from "./over-limit.js";
import { Sender } from "./sender.js";

/** The gap between polls is a quarter of the time since anything happened, within these bounds. */
const POLL_MS = { least: 2000, most: 30_000, quietShare: 0.25 };
const SCANCEL_MS = 20_000;

/** The same for environments that lead to the same cluster. */
export function siteKey(env: NodeJS.ProcessEnv): string {
  return `${env.SLURM_CONF ?? ""} ${env.SLURM_CONF_SERVER ?? ""}`;
}

export class Site {
  /** Why Slurm could not be asked, until it answers again. */
  problem: string | null = null;
  private readonly jobs = new Set<SlurmJob>();
  private readonly sender = new Sender((job, answer) => this.answered(job, answer));
  private readonly toCancel = new Set<string>();
  private readonly toSignal = new Set<string>();
  private readonly calls = new Set<Promise<void>>();
  private polling = false;
  private polledAtMs = -Infinity;
  private stirredAtMs = 0;
  private failures = 0;
  private closed = false;

  constructor(
    /** That of the latest job that Slurm took, which is the likeliest still to work. */
    private env: NodeJS.ProcessEnv,
    private readonly log: Logger,
  ) {}

  /** A job that was given up while it was being sent must still be cancelled. */
  get isIdle(): boolean {
    return this.jobs.size + this.toCancel.size === 0 && !this.sender.isSending;
  }

  add(job: SlurmJob): void {
    if (this.isIdle) this.env = job.order.env;
    this.jobs.add(job);
    if (job.stage === "unsent") this.sender.add(job);
    this.hurry();
  }

  /** The job has shown itself without Slurm's word, so it must not be sent again. */
  found(job: SlurmJob, id: string): void {
    this.sender.remove(job);
    this.env = job.order.env;
    job.id = id;
    job.enter("sent");
    this.hurry();
  }

  remove(job: SlurmJob, { cancel }: { cancel: boolean }): void {
    this.jobs.delete(job);
    this.sender.remove(job);
    this.sender.shortenPauses();
    if (!cancel) return;
    if (job.id !== null) this.cancel(job.id);
    else if (job.stage === "unsure") this.cancelByName(job);
  }

  cancel(id: string): void {
    this.toCancel.add(id);
  }

  /** Has a job look for its order to stop, by a signal that would do its command no harm. */
  signal(id: string): void {
    this.toSignal.add(id);
  }

  send(id: string, { signal, to }: SignalOrder): void {
    const reach = { command: ["--batch"], all: ["--full"], steps: [] }[to];
    this.scancel([...reach, `--signal=${signal}`, id]);
  }

  /** Why a job is not known to be in Slurm, if it is more than its turn. */
  obstacle(job: SlurmJob): string | null {
    return this.sender.obstacle(job) ?? this.problem;
  }

  /** Brings the next poll as near as it may be. */
  hurry(): void {
    this.stirredAtMs = performance.now();
  }

  tick(): void {
    this.sender.send();
    this.flush();
    const asked = [...this.jobs].filter(({ stage }) => stage === "sent" || stage === "unsure");
    if (asked.length > 0 && this.isPollDue()) void this.poll(asked);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.sender.close();
    this.flush();
    await Promise.all(this.calls);
  }

  private answered(job: SlurmJob, answer: Submitted): void {
    if (!this.jobs.has(job)) return this.answeredTooLate(job, answer);
    if (job.stage !== "sending") return;
    if (answer.kind === "accepted") {
      this.found(job, answer.id);
    } else if (answer.kind === "refused") {
      job.owner.refused(answer.words);
    } else if (answer.kind === "unsure") {
      job.enter("unsure");
      this.hurry();
    }
  }

  private answeredTooLate(job: SlurmJob, answer: Submitted): void {
    if (answer.kind === "accepted") this.cancel(answer.id);
    if (answer.kind === "unsure") this.cancelByName(job);
  }

  private cancelByName(job: SlurmJob): void {
    this.scancel([`--name=${job.order.name}`]);
  }

  private isPollDue(): boolean {
    const nowMs = performance.now();
    const quietMs = (nowMs - this.stirredAtMs) * POLL_MS.quietShare;
    const gapMs = clamp(quietMs, POLL_MS.least * (1 + this.failures), POLL_MS.most);
    return !this.polling && nowMs - this.polledAtMs >= gapMs;
  }

  private async poll(asked: SlurmJob[]): Promise<void> {
    const askedAtMs = performance.now();
    this.polling = true;
    const ids = asked.flatMap((job) => job.id ?? []);
    const answer = await jobStates(this.env, ids);
    this.polling = false;
    this.polledAtMs = performance.now();
    this.failures = answer.ok ? 0 : this.failures + 1;
    this.problem = answer.ok ? null : answer.problem;
    if (this.failures === 1) this.log.warn({ problem: this.problem }, "Slurm does not answer");
    if (!answer.ok || this.closed) return;

    const byName = new Map<string, JobRow[]>();
    for (const row of answer.rows) byName.set(row.name, [...(byName.get(row.name) ?? []), row]);
    for (const job of asked) {
      if (!this.jobs.has(job) || job.stageSinceMs > askedAtMs) continue;
      const rows = byName.get(job.order.name) ?? [];
      if (job.stage === "unsure" && rows[0] !== undefined) this.found(job, rows[0].id);
      job.owner.observed(rows);
      const pending = rows.find(({ id, state }) => id === job.id && state === "PENDING");
      const hopeless = pending && this.jobs.has(job) && reviewPending(job, pending);
      if (!hopeless) continue;
      this.cancel(pending.id);
      job.owner.refused(hopeless);
    }
  }

  private flush(): void {
    for (const ids of chunks(this.toSignal)) this.scancel(["--batch", "--signal=URG", ...ids]);
    for (const ids of chunks(this.toCancel)) this.scancel(ids);
    this.toSignal.clear();
    this.toCancel.clear();
  }

  /** A failure costs only time: a job that snug has given up finds that out by itself. */
  private scancel(args: string[]): void {
    const call = { program: "scancel", args: ["--quiet", ...args], env: this.env };
    const answered = runSlurm({ ...call, timeLimitMs: SCANCEL_MS }).then((answer) => {
      this.calls.delete(answered);
      if (!answer.ok) this.log.warn({ problem: failureText(answer.failure) }, "job not cancelled");
    });
    this.calls.add(answered);
  }
}
