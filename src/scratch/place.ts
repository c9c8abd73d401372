/** Chooses the domain for a run's scratch, and reserves there. */
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { stillToWrite, type Arithmetic } from "../core/inodes/admission.js";
import type { Domain } from "../core/inodes/domain.js";
import type { AwaitedDomain, ScratchAnswer, ScratchNeed } from "../core/inodes/scratch.js";
import { reserve, reserveBeside, type Judgement } from "../inodes/gate.js";
import { currentUid, type Holder, type InodeRequest } from "../inodes/holders.js";
import { totalInodes } from "../inodes/observe.js";

export interface Reserved {
  domain: Domain;
  /** Called `claim` because scratch records are stored with that key. */
  claim: InodeRequest;
}

export type Placement =
  /** Nothing is reserved where no domain is declared. */
  { kind: "admitted"; reserved: Reserved | null } | Exclude<ScratchAnswer, { kind: "admitted" }>;

/** The least that a job with no history accepts; half of the domain, if that is less. */
const LEAST_GUESS_INODES = 1000;
/** Even an empty domain has its folder and the ledger's two files. */
const OWN_INODES = 3;
const HOLDER_PREFIX = "scratch-";

/**
 * Tries shared domains first, then node-local ones. A run that guesses 60,000 inodes may find only
 * 5,000 in an idle domain. Waiting would free no more, so it takes those if they cover
 * `leastInodes`.
 */
export async function placeScratch(domains: Domain[], need: ScratchNeed): Promise<Placement> {
  if (domains.length === 0) return { kind: "admitted", reserved: null };
  const request: InodeRequest = {
    holder: `${HOLDER_PREFIX}${randomBytes(6).toString("hex")}@${hostname()}`,
    pid: process.pid,
    footprintInodes: need.wantInodes,
    writtenInodes: 0,
  };
  const refused = new Map<Domain, Judgement>();
  for (const domain of sharedFirst(domains)) {
    const judged = await reserveBeside(domain, request);
    if (judged.verdict.kind === "admitted") {
      return { kind: "admitted", reserved: { domain, claim: request } };
    }
    refused.set(domain, judged);
  }
  return settleForLess(refused, need, request);
}

async function settleForLess(
  refused: Map<Domain, Judgement>,
  need: ScratchNeed,
  whole: InodeRequest,
): Promise<Placement> {
  const tooSmall: string[] = [];
  const awaited: AwaitedDomain[] = [];
  for (const [domain, { verdict, others }] of refused) {
    if (verdict.kind === "unknown") continue;
    const { name, scope, marginInodes } = domain;
    const total = (await totalInodes(domain)) ?? Infinity;
    const mostInodes = total - marginInodes - OWN_INODES;
    const leastInodes = need.leastInodes ?? leastGuess(mostInodes);
    const request = { ...whole, footprintInodes: verdict.askedInodes + verdict.leftInodes };
    if (leastInodes > mostInodes) {
      tooSmall.push(`domain ${name} has ${total} in all and a margin of ${marginInodes}`);
    } else if (verdict.holders + verdict.writers === 0 && request.footprintInodes >= leastInodes) {
      const { kind } = await reserve(domain, request);
      if (kind === "admitted") return { kind, reserved: { domain, claim: request } };
    } else if (mayFitAfterScratch(verdict, others, leastInodes)) {
      awaited.push({ name, scope });
    }
  }
  if (tooSmall.length === refused.size) {
    return { kind: "never", message: neverText(need, tooSmall) };
  }
  const refusals = [...refused].map(([{ name }, { verdict }]) => ({ domain: name, verdict }));
  return { kind: "refused", refusals, awaited };
}

/**
 * Whether the run could fit once this user's other scratch folders are gone. Files that a holder
 * wrote since its last count are subtracted twice, as reserved and as used, so they may come back
 * twice.
 */
function mayFitAfterScratch(verdict: Arithmetic, others: Holder[], leastInodes: number): boolean {
  const scratch = others.filter(
    ({ holder, uid }) => uid === currentUid() && holder.startsWith(HOLDER_PREFIX),
  );
  const freedInodes = scratch.reduce(
    (sum, one) => sum + one.footprintInodes + stillToWrite(one),
    0,
  );
  const aloneThen = scratch.length === verdict.holders + verdict.writers;
  const forgoneInodes = aloneThen ? verdict.askedInodes - leastInodes : 0;
  return verdict.leftInodes + freedInodes + forgoneInodes >= 0;
}

function sharedFirst(domains: Domain[]): Domain[] {
  return domains.toSorted((a, b) => Number(b.scope === "shared") - Number(a.scope === "shared"));
}

function leastGuess(mostInodes: number): number {
  return Math.max(1, Math.min(LEAST_GUESS_INODES, Math.floor(mostInodes / 2)));
}

function neverText({ wantInodes, leastInodes }: ScratchNeed, tooSmall: string[]): string {
  const domains = tooSmall.join(", ");
  if (leastInodes === null) return `no scratch can ever fit: ${domains}; lower margin_inodes`;
  const text = `its scratch of ${leastInodes} inodes can never fit: ${domains}`;
  if (leastInodes === wantInodes) return text;
  return `${text}; that is its job's peak, which --scratch-inodes or \`snug forget\` overrides`;
}
