/** One piece of work's reservations in all the domains that it writes to. */
import { setTimeout as sleep } from "node:timers/promises";
import { isWorthWaiting, type Verdict } from "../core/inodes/admission.js";
import type { Domain } from "../core/inodes/domain.js";
import { release, renew, reserve } from "./gate.js";
import type { InodeRequest } from "./holders.js";

const BEATS_PER_LEASE = 5;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;

export interface Answered {
  domain: Domain;
  verdict: Verdict;
}

export type Admission =
  { kind: "admitted"; answers: Answered[] } | ({ kind: "refused" } & Answered);

export interface Patience {
  /** How long to keep asking while others are at work on the domain that refuses. */
  waitMs: number;
  onWait?(refusal: Answered): void;
}

export function heartbeatMs(domain: Domain): number {
  return domain.leaseMs / BEATS_PER_LEASE;
}

/** Reserves in every domain or in none, so two waiting requests can never block each other. */
export async function reserveAll(
  domains: Domain[],
  request: InodeRequest,
  patience: Patience = { waitMs: 0 },
): Promise<Admission> {
  const deadline = performance.now() + patience.waitMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs *= 1.25) {
    const admission = await tryAll(domains, request);
    const leftMs = deadline - performance.now();
    if (admission.kind === "admitted") return admission;
    if (leftMs <= 0 || !isWorthWaiting(admission.verdict)) return admission;
    if (pauseMs === FIRST_PAUSE_MS) patience.onWait?.(admission);
    await sleep(Math.min(pauseMs, LONGEST_PAUSE_MS, leftMs) * (0.5 + Math.random() / 2));
  }
}

async function tryAll(domains: Domain[], request: InodeRequest): Promise<Admission> {
  const answers: Answered[] = [];
  for (const domain of domains) {
    const verdict = await reserve(domain, request);
    if (verdict.kind !== "admitted") {
      await Promise.allSettled(answers.map((held) => release(held.domain, request.holder)));
      return { kind: "refused", domain, verdict };
    }
    answers.push({ domain, verdict });
  }
  return { kind: "admitted", answers };
}

/** Keeps an admitted request alive until it is released. */
export class Hold {
  private readonly written = new Map<Domain, number>();
  private readonly timers: NodeJS.Timeout[];
  /** Writes go one by one, so that a late heartbeat cannot undo the release. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly domains: Domain[],
    private readonly request: InodeRequest,
    private readonly onTrouble: (error: unknown) => void,
  ) {
    this.timers = domains.map((domain) =>
      setInterval(() => void this.beat(domain), heartbeatMs(domain)).unref(),
    );
  }

  /** Lower the count before removing files, or other requests would take the freed inodes. */
  async setWritten(domain: Domain, inodes: number): Promise<void> {
    if (inodes === this.writtenIn(domain)) return;
    this.written.set(domain, inodes);
    await this.beat(domain);
  }

  async release(): Promise<void> {
    for (const timer of this.timers) clearInterval(timer);
    for (const domain of this.domains)
      await this.inTurn(() => release(domain, this.request.holder));
  }

  private writtenIn(domain: Domain): number {
    return this.written.get(domain) ?? this.request.writtenInodes;
  }

  private beat(domain: Domain): Promise<unknown> {
    return this.inTurn(() =>
      renew(domain, { ...this.request, writtenInodes: this.writtenIn(domain) }),
    );
  }

  private inTurn(write: () => Promise<unknown>): Promise<unknown> {
    this.queue = this.queue.then(write).catch(this.onTrouble);
    return this.queue;
  }
}
