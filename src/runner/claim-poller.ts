/** Learns the fate of attempts whose keepers cannot tell this worker, by reading their claims. */
import { lacksDescriptors } from "../system/descriptors.js";
import { isKept, readClaim, type Claim } from "./keepers/claim.js";
import type { RunningAttempt } from "./running-attempt.js";

const SHORTEST_POLL_MS = 50;
const POLL_MS_PER_ATTEMPT = 10;

export class ClaimPoller {
  private readonly polled = new Map<RunningAttempt, Claim>();
  private timer: NodeJS.Timeout | null = null;

  /** `over` gets the claim's last state, in which the result is null if the attempt is lost. */
  constructor(private readonly over: (attempt: RunningAttempt, claim: Claim) => void) {}

  add(attempt: RunningAttempt, claim: Claim): void {
    this.polled.set(attempt, claim);
    this.timer ??= setTimeout(() => this.poll(), 0);
  }

  close(): void {
    this.polled.clear();
    if (this.timer !== null) clearTimeout(this.timer);
  }

  private poll(): void {
    this.timer = null;
    for (const [attempt, first] of this.polled) {
      // In this order, a keeper that writes its result and exits in between is not taken for dead.
      const keeperRuns = isKept(first);
      const latest = readClaim(attempt.claimPath);
      const claim = typeof latest === "string" ? first : latest;
      if (keeperRuns && claim.result === null) continue;
      // Without a descriptor, a keeper looks dead and its claim damaged.
      if (claim.result === null && (lacksDescriptors() || isKept(first))) continue;
      this.polled.delete(attempt);
      this.over(attempt, claim);
    }
    if (this.polled.size === 0) return;
    const pollMs = Math.max(SHORTEST_POLL_MS, this.polled.size * POLL_MS_PER_ATTEMPT);
    this.timer ??= setTimeout(() => this.poll(), pollMs);
  }
}
