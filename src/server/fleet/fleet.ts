import type { AttemptQuery, Hello, Report } from "../../api/worker-protocol.js";
import type { AttemptReport } from "../../core/scheduler/attempt.js";
import { roomChanged, workerAway } from "../../core/scheduler/fleet.js";
import { attemptEnded, attemptSampled, runningAttempt } from "../../core/scheduler/lifecycle.js";
import type { Run } from "../../core/scheduler/run.js";
import { scratchAnswered } from "../../core/scheduler/scratch.js";
import type { State } from "../../core/scheduler/state.js";
import { formatDuration } from "../../core/units.js";
import type { Caller } from "../access/caller.js";
import type { Context } from "../context.js";
import { loseAttempts } from "../engine/unreported.js";
import type { Call } from "../http/route.js";
import { Refusal } from "../refusal.js";
import { factsOf, join, refuseIfNameInUse } from "./join.js";
import { Leases } from "./leases.js";
import { Session } from "./session.js";

type Parts = Pick<Context, "home" | "settings" | "log" | "engine" | "executor">;

/** The server's side of its remote workers: their sessions and their leases. */
export class Fleet {
  private readonly byId = new Map<string, Session>();
  private readonly byName = new Map<string, Session>();
  private readonly leases: Leases;

  constructor(private readonly parts: Parts) {
    this.leases = new Leases(parts.settings.leaseMs, (name) => {
      parts.engine.post(() => this.lapse(name));
    });
  }

  /** Gives each worker that was restored with attempts one lease in which to come back. */
  awaitRestored(): void {
    for (const { name, awaySince, running } of this.parts.engine.state.workers.values()) {
      if (awaySince !== null && running.size > 0) this.leases.renew(name);
    }
  }

  /** A worker's orders, for as long as its session lasts. */
  async *connect({ input, caller, incoming, signal }: Call<Hello>): AsyncGenerator<string> {
    const { engine, log } = this.parts;
    const facts = factsOf(input);
    const { socket } = incoming;
    const session = new Session(facts.name, caller.tokenId, input.protocol, this.parts, () =>
      socket.destroy(),
    );
    signal.addEventListener("abort", () => session.close());
    try {
      await engine.command(() => {
        signal.throwIfAborted();
        refuseIfNameInUse(engine.state, facts);
        this.begin(session);
        join(this.parts, facts, input);
      });
      log.info({ worker: facts.name, token: caller.tokenId }, "worker joined");
      yield* session.lines();
    } finally {
      engine.post(() => this.end(session));
    }
  }

  /** It need not wait for the commit, as a worker keeps each result until it is told to forget. */
  report(caller: Caller, report: Report): void {
    const { engine } = this.parts;
    const session = this.sessionOf(caller, report.session);
    const receivedAt = Date.now();
    this.leases.renew(session.name);
    session.pingIfQuiet();
    const { ended, samples, scratch = [], room } = report;
    if (ended.length + samples.length + scratch.length === 0 && room === undefined) return;
    engine.post(() => applyReport(engine.state, session.name, report, receivedAt));
  }

  /** The run of an attempt, if the server counts that as running on the caller's worker. */
  runOf(caller: Caller, query: AttemptQuery): Run | null {
    const { name } = this.sessionOf(caller, query.session);
    const running = runningAttempt(this.parts.engine.state, query);
    return running?.worker.name === name ? running.run : null;
  }

  stop(): void {
    this.leases.stop();
  }

  private sessionOf({ tokenId }: Caller, id: string): Session {
    const session = this.byId.get(id);
    if (session !== undefined && session.tokenId === tokenId) return session;
    throw new Refusal("not_found", "this token has no such session; connect again");
  }

  /** It replaces the same worker's earlier session, whose break this side may not have noticed. */
  private begin(session: Session): void {
    const earlier = this.byName.get(session.name);
    if (earlier !== undefined) this.byId.delete(earlier.id);
    earlier?.close();
    this.byId.set(session.id, session);
    this.byName.set(session.name, session);
    this.parts.engine.links.set(session.name, session);
    this.leases.renew(session.name);
  }

  private end(session: Session): void {
    const { engine, log } = this.parts;
    if (!this.byId.delete(session.id)) return;
    this.byName.delete(session.name);
    engine.links.delete(session.name);
    const worker = engine.state.workers.get(session.name);
    if (worker !== undefined) workerAway(engine.state, worker, Date.now());
    log.info({ worker: session.name }, "worker away");
  }

  private lapse(name: string): void {
    const { engine, settings, log } = this.parts;
    // It may have been heard from while this waited its turn.
    if (this.leases.holds(name)) return;
    const session = this.byName.get(name);
    if (session !== undefined) this.end(session);
    session?.close();

    const worker = engine.state.workers.get(name);
    if (worker === undefined || worker.running.size === 0) return;
    if (this.parts.executor.maySleep(worker)) return this.leases.renew(name);
    log.warn({ worker: name, attempts: worker.running.size }, "lease lapsed");
    const message = `${name} was not heard from for ${formatDuration(settings.leaseMs)}`;
    loseAttempts(this.parts, worker, message);
  }
}

/** Takes what a worker says of its own attempts, and nothing of any other's. */
function applyReport(state: State, name: string, report: Report, now: number): void {
  const worker = state.workers.get(name);
  if (worker === undefined) return;
  if (report.room !== undefined) roomChanged(state, worker, report.room);
  for (const sample of report.samples) {
    if (runningAttempt(state, sample.id)?.worker === worker) attemptSampled(state, sample, now);
  }
  for (const { ticket, answer } of report.scratch ?? [])
    scratchAnswered(state, name, ticket, answer);
  for (const ended of report.ended) {
    const assignedAt = runningAttempt(state, ended.id)?.attempt.startedAt ?? now;
    const times = onServerClock(ended, { assignedAt, sentAt: report.sentAt, now });
    attemptEnded(state, name, { ...ended, ...times });
  }
}

/** Keeps how long an attempt took and how long ago it ended, within what the server saw itself. */
function onServerClock(
  { startedAt, endedAt }: Pick<AttemptReport, "startedAt" | "endedAt">,
  { assignedAt, sentAt, now }: { assignedAt: number; sentAt: number; now: number },
): Pick<AttemptReport, "startedAt" | "endedAt"> {
  const before = (time: number, byMs: number): number =>
    Math.max(assignedAt, time - Math.max(0, Math.round(byMs)));
  const end = before(now, sentAt - endedAt);
  return { startedAt: before(end, endedAt - startedAt), endedAt: end };
}
