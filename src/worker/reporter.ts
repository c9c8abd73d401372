import { WORKER_LIMITS } from "../api/worker-protocol.js";
import type { ScratchAnswer } from "../core/inodes/scratch.js";
import {
  attemptKey,
  type AttemptId,
  type AttemptReport,
  type MemorySample,
  type Room,
} from "../core/scheduler/attempt.js";
import type { Session } from "./session.js";

/** Tells the server the news. One report is under way at a time, and the next takes all since. */
export class Reporter {
  /** The results that the server has not yet said it has stored. */
  private readonly results = new Map<string, AttemptReport>();
  private unsent: AttemptReport[] = [];
  private samples: MemorySample[] = [];
  private room: Room | undefined;
  private readonly scratch = new Map<number, ScratchAnswer>();
  private session: Session | null = null;
  private renewal: NodeJS.Timeout | undefined;
  private due = false;
  private sending = false;

  connected(session: Session, renewalMs: number): void {
    this.session = session;
    this.unsent = [...this.results.values()];
    this.scratch.clear();
    this.renewal = setTimeout(() => this.sendSoon(), renewalMs);
    // Even with no news this opens the connection for reports, before the server is busy.
    this.sendSoon();
  }

  disconnected(): void {
    this.session = null;
    clearTimeout(this.renewal);
  }

  ended(report: AttemptReport): void {
    this.results.set(attemptKey(report.id), report);
    this.unsent.push(report);
    this.sendSoon();
  }

  sampled(samples: MemorySample[]): void {
    this.samples = samples;
    this.sendSoon();
  }

  roomChanged(room: Room): void {
    this.room = room;
    this.sendSoon();
  }

  scratchAnswered(ticket: number, answer: ScratchAnswer): void {
    this.scratch.set(ticket, answer);
    this.sendSoon();
  }

  forget(id: AttemptId): void {
    const report = this.results.get(attemptKey(id));
    this.results.delete(attemptKey(id));
    this.unsent = this.unsent.filter((other) => other !== report);
  }

  private sendSoon(): void {
    this.due = true;
    if (this.sending) return;
    this.sending = true;
    setImmediate(() => void this.sendWhileDue());
  }

  private async sendWhileDue(): Promise<void> {
    while (this.due && this.session?.isOpen) {
      const { session, samples, room } = this;
      const ended = this.unsent.splice(0, WORKER_LIMITS.endedPerReport);
      this.due = this.unsent.length > 0;
      const scratch = [...this.scratch].map(([ticket, answer]) => ({ ticket, answer }));
      this.scratch.clear();
      this.samples = [];
      this.room = undefined;
      this.renewal?.refresh();
      await session
        .report({ ended, samples, room, scratch })
        .catch((error) => session.close(error));
    }
    this.sending = false;
  }
}
