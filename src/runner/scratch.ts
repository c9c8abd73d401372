/** The worker's side of `--scratch`. It never touches a domain, and waits only so long for one. */
import { tmpdir } from "node:os";
import { isAbsolute } from "node:path";
import type { ScratchAnswer } from "../core/inodes/scratch.js";
import { attemptKey, type AttemptReport, type ScratchOrder } from "../core/scheduler/attempt.js";
import type { Begun, Reply, Request } from "../scratch/protocol.js";
import { Records } from "../scratch/records.js";
import { WardenLink } from "../scratch/warden-link.js";
import type { Launch } from "./launch.js";

/** The scheduler keeps room for a run until its first answer, so that one must come soon. */
const FIRST_ANSWER_MS = 3000;
const CALL_MS = 60_000;
const SILENCE = "a filesystem or ledger is not answering";

type Call = Request & { request: "begin" | "finish" };

export class Scratch {
  private readonly link: WardenLink;
  private readonly asks = new Map<number, { order: ScratchOrder; silence: NodeJS.Timeout }>();
  private readonly calls = new Map<string, { call: Call; hear(reply: Reply | null): void }>();
  /** The attempts that have a record, and whether each is finished. */
  private readonly recorded = new Map<string, boolean>();

  constructor(
    home: string,
    private readonly answered: (ticket: number, answer: ScratchAnswer) => void,
    isClaimed: (key: string) => boolean,
  ) {
    this.link = new WardenLink(home, {
      hear: (reply) => this.hear(reply),
      isIdle: () => this.asks.size + this.recorded.size === 0,
      unanswered: () => [
        ...[...this.asks.values()].map(({ order }) => ({ request: "ask", order }) as const),
        ...[...this.calls.values()].map(({ call }) => call),
      ],
    });
    for (const key of new Records(home).keys()) {
      this.recorded.set(key, false);
      if (isClaimed(key)) this.link.wake();
      else this.forget(key);
    }
  }

  ask(order: ScratchOrder): void {
    const { ticket, domains } = order;
    if (ticket === null) return;
    const verdict = { kind: "unknown", cause: SILENCE } as const;
    const domain = domains?.map(({ name }) => name).join(" or ") || "of the worker";
    const refuse = (): void =>
      this.answered(ticket, { kind: "refused", refusals: [{ domain, verdict }] });
    this.asks.set(ticket, { order, silence: setTimeout(refuse, FIRST_ANSWER_MS).unref() });
    this.link.send({ request: "ask", order });
  }

  withdraw(ticket: number): void {
    if (this.dropAsk(ticket)) this.link.send({ request: "withdraw", ticket });
  }

  withdrawAll(): void {
    for (const ticket of this.asks.keys()) this.withdraw(ticket);
  }

  async begin({ id, env }: Launch, order: ScratchOrder): Promise<Begun> {
    const key = attemptKey(id);
    this.recorded.set(key, false);
    if (order.ticket !== null) this.dropAsk(order.ticket);
    const reply = await this.call({ request: "begin", key, order, temporary: temporaryOf(env) });
    if (reply?.reply === "begin") return reply.begun;
    return { kind: "lost", message: `cannot make its scratch: ${SILENCE}` };
  }

  isUnfinished(key: string): boolean {
    return this.recorded.get(key) === false;
  }

  /** Frees an ended attempt's folder, and adds its use to the report. */
  async finish(report: AttemptReport): Promise<AttemptReport> {
    const key = attemptKey(report.id);
    const reply = await this.call({ request: "finish", key });
    this.recorded.set(key, true);
    const { use = null, trouble } =
      reply?.reply === "finish" ? reply : { trouble: "its scratch is still being removed" };
    const warning = [report.warning, trouble].filter(Boolean).join("; ") || undefined;
    return { ...report, warning, scratch: use ?? undefined };
  }

  forget(key: string): void {
    if (this.recorded.delete(key)) this.link.send({ request: "forget", key });
  }

  close(): void {
    for (const ticket of this.asks.keys()) this.dropAsk(ticket);
    this.link.close();
  }

  private dropAsk(ticket: number): boolean {
    clearTimeout(this.asks.get(ticket)?.silence);
    return this.asks.delete(ticket);
  }

  /** Null if no answer comes in time. */
  private call(call: Call): Promise<Reply | null> {
    const name = `${call.request} ${call.key}`;
    return new Promise((resolve) => {
      const hear = (reply: Reply | null): void => {
        clearTimeout(timer);
        this.calls.delete(name);
        resolve(reply);
      };
      const timer = setTimeout(() => hear(null), CALL_MS).unref();
      this.calls.set(name, { call, hear });
      this.link.send(call);
    });
  }

  private hear(reply: Reply): void {
    if (reply.reply !== "ask") return this.calls.get(`${reply.reply} ${reply.key}`)?.hear(reply);
    const ask = this.asks.get(reply.ticket);
    if (ask === undefined) return;
    clearTimeout(ask.silence);
    this.answered(reply.ticket, reply.answer);
  }
}

export function withScratch(launch: Launch, path: string): Launch {
  return { ...launch, attemptEnv: { ...launch.attemptEnv, TMPDIR: path, SNUG_SCRATCH: path } };
}

/** The scratch of the run that submitted this one may be removed before this one ends. */
function temporaryOf({ TMPDIR = "", SNUG_SCRATCH }: Launch["env"]): string {
  return isAbsolute(TMPDIR) && TMPDIR !== SNUG_SCRATCH ? TMPDIR : tmpdir();
}
