import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { LEASE_SHARES, PROTOCOL_WITH, type Order } from "../../api/worker-protocol.js";
import {
  unfinishedReport,
  type AttemptId,
  type ScratchOrder,
} from "../../core/scheduler/attempt.js";
import { OWN_FAILURE } from "../../core/scheduler/conclude.js";
import { attemptEnded } from "../../core/scheduler/lifecycle.js";
import type { Attempt, Run } from "../../core/scheduler/run.js";
import type { SignalOrder } from "../../core/signals.js";
import type { LaunchOrder } from "../../runner/launch-order.js";
import type { Context } from "../context.js";
import { launchOf } from "../launch/order.js";
import type { WorkerLink } from "../launch/worker-link.js";
import { stdinFolder } from "../submit/stdin.js";

/** A worker that leaves this much unread is cut off. It loses nothing: it is told all anew. */
const MOST_UNREAD_LENGTH = 256 * 1024 * 1024;

/** One connection of a remote worker, and the orders that wait to go down it. */
export class Session implements WorkerLink {
  readonly startsAhead = false;
  readonly id = randomUUID();
  private unread = "";
  private orderedAtMs = 0;
  private wake: (() => void) | null = null;
  private closed = false;

  constructor(
    readonly name: string,
    readonly tokenId: string | null,
    private readonly protocol: number,
    private readonly server: Pick<Context, "home" | "settings" | "engine">,
    private readonly hangUp: () => void,
  ) {
    this.send({ order: "welcome", session: this.id, leaseMs: server.settings.leaseMs });
  }

  start(run: Run, attempt: Attempt): void {
    if (attempt.result !== null) return;
    const writesFiles = run.files?.stdout ?? run.files?.stderr ?? run.files?.creates;
    if (writesFiles && this.protocol < PROTOCOL_WITH.files) return this.refuseFiles(attempt);
    const launch = launchOf(run, attempt, { submitterEnv: false });
    launch.logMaxBytes = this.server.settings.logMaxBytes;
    if (launch.scratch) launch.scratch.domains = null;
    // Output is spooled here. The command waits for that, so its worker's disk stays bounded.
    if (launch.overflow === "keep") launch.overflow = "wait";
    this.send({ order: "start", launch, fetchStdin: storedStdin(run, this.server.home) !== null });
  }

  stop(id: AttemptId, graceMs: number): void {
    this.send({ order: "stop", id, graceMs });
  }

  setFrozen(id: AttemptId, isFrozen: boolean): void {
    this.send({ order: "freeze", id, isFrozen });
  }

  signal(id: AttemptId, order: SignalOrder): string | null {
    if (this.protocol < PROTOCOL_WITH.signals) return this.tooOldFor("signals");
    this.send({ order: "signal", id, ...order });
    return null;
  }

  forget(id: AttemptId): void {
    this.send({ order: "forget", id });
  }

  /** The submitter's domains are paths of another machine, so the worker uses its own. */
  askScratch(order: ScratchOrder): void {
    this.send({ order: "ask_scratch", scratch: { ...order, domains: null } });
  }

  withdrawScratch(ticket: number): void {
    this.send({ order: "withdraw_scratch", ticket });
  }

  pingIfQuiet(): void {
    const quietMs = (this.server.settings.leaseMs * LEASE_SHARES.renewal) / 2;
    if (performance.now() - this.orderedAtMs > quietMs) this.send({ order: "ping" });
  }

  /** The orders as lines, as many at once as have gathered, until the session is closed. */
  async *lines(): AsyncGenerator<string> {
    for (;;) {
      if (this.unread === "" && !this.closed) await new Promise<void>((wake) => (this.wake = wake));
      if (this.closed) return;
      const text = this.unread;
      this.unread = "";
      yield text;
    }
  }

  close(): void {
    this.closed = true;
    this.wake?.();
    this.hangUp();
  }

  private tooOldFor(feature: string): string {
    return `${this.name} is too old for ${feature}; upgrade snug there`;
  }

  private refuseFiles(attempt: Attempt): void {
    const { engine } = this.server;
    const message = this.tooOldFor("--stdout, --stderr and --creates");
    const report = unfinishedReport(attempt, { kind: "not_started", message }, Date.now());
    engine.post(() => attemptEnded(engine.state, this.name, { ...report, exitCode: OWN_FAILURE }));
  }

  private send(order: Order<LaunchOrder>): void {
    if (this.closed) return;
    if (this.unread.length > MOST_UNREAD_LENGTH) return this.close();
    this.unread += `${JSON.stringify(order)}\n`;
    this.orderedAtMs = performance.now();
    this.wake?.();
  }
}

/** The path of a run's input if this server stored it. Any other file is the worker's to open. */
export function storedStdin(run: Run, home: string): string | null {
  const stdinPath = run.files?.stdin === undefined ? run.spec.settings.stdinPath : null;
  return stdinPath !== null && dirname(stdinPath) === stdinFolder(home) ? stdinPath : null;
}
