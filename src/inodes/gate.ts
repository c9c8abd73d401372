/** Admits work to a domain. Observing, deciding and reserving happen under the ledger's lock. */
import { decideAdmission, type Verdict } from "../core/inodes/admission.js";
import type { Domain } from "../core/inodes/domain.js";
import { STORAGE_LIMITS } from "../core/plans/limits.js";
import { systemCause } from "../system/system-error.js";
import { currentUid, holderOf, writerNames, type Holder, type InodeRequest } from "./holders.js";
import { withLedger, type Ledger } from "./ledger.js";
import { liveWriters, observeDomain } from "./observe.js";

export interface Judgement {
  verdict: Verdict;
  /** The live holders that the verdict counted. */
  others: Holder[];
}

/**
 * Reserves the request if it is admitted. A refusal leaves the holder's earlier reservation as it
 * was, and any failure is a refusal.
 */
export async function reserve(domain: Domain, request: InodeRequest): Promise<Verdict> {
  return (await reserveBeside(domain, request)).verdict;
}

/** As `reserve`, and also returns the other holders. */
export function reserveBeside(domain: Domain, request: InodeRequest): Promise<Judgement> {
  return judge(domain, request, (ledger, holder) => ledger.put(holder));
}

/** What `reserve` would answer now. */
export async function wouldAdmit(domain: Domain, request: InodeRequest): Promise<Verdict> {
  return (await judge(domain, request, () => {})).verdict;
}

/**
 * A heartbeat: extends the lease of a reservation, and records its process and what it has written.
 * A reservation that had expired is restored, because its work is still going on.
 */
export function renew(domain: Domain, request: InodeRequest): Promise<void> {
  return withLedger(domain, (ledger) => ledger.put(holderOf(request, domain.leaseMs)));
}

/** A heartbeat for a reservation that `--release` may end. Returns false once it is gone. */
export function prolong(domain: Domain, holder: string, pid: number): Promise<boolean> {
  return withLedger(domain, (ledger) => {
    const held = ledger.live().find((other) => isOwn(other, holder) && other.pid === pid);
    if (held !== undefined) ledger.put({ ...held, expiresAtMs: Date.now() + domain.leaseMs });
    return held !== undefined;
  });
}

/** Says whether the holder had a reservation. */
export function release(domain: Domain, holder: string): Promise<boolean> {
  return withLedger(domain, (ledger) => ledger.remove(holder));
}

export function liveHolders(domain: Domain): Promise<Holder[]> {
  return withLedger(domain, (ledger) => ledger.live());
}

async function judge(
  domain: Domain,
  request: InodeRequest,
  onAdmitted: (ledger: Ledger, holder: Holder) => void,
): Promise<Judgement> {
  try {
    const writers = await liveWriters(domain);
    return await withLedger(domain, async (ledger) => {
      const others = ledger.live().filter((other) => !isOwn(other, request.holder));
      if (others.length >= STORAGE_LIMITS.holders) {
        throw new Error(`it is at its limit of ${STORAGE_LIMITS.holders} holders`);
      }
      const observation = await observeDomain(domain);
      const holder = holderOf(request, domain.leaseMs);
      const covered = new Set([holder, ...others].flatMap(writerNames));
      const verdict = decideAdmission(observation, {
        ...request,
        marginInodes: domain.marginInodes,
        others,
        writers: writers.filter((name) => !covered.has(name)).length,
        inodesPerWriter: domain.writers?.inodesEach ?? 0,
      });
      if (verdict.kind === "admitted") onAdmitted(ledger, holder);
      return { verdict, others };
    });
  } catch (error) {
    return { verdict: { kind: "unknown", cause: systemCause(error) }, others: [] };
  }
}

function isOwn(holder: Holder, name: string): boolean {
  return holder.holder === name && holder.uid === currentUid();
}
