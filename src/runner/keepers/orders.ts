/** Gets an order to stop to whichever keeper has claimed an attempt. */
import { bootId, signalIfRunning } from "../../system/process-identity.js";
import { readClaim, writeOrder, type StopOrder } from "./claim.js";
import { ORDER_SIGNAL } from "./protocol.js";

/** Returns false if there is no claim to put it in yet. */
export function deliverOrder(claimPath: string, order: StopOrder): boolean {
  const claim = readClaim(claimPath);
  if (typeof claim === "string") return false;
  if (claim.result !== null || claim.terms.boot !== bootId()) return true;
  // Should the disk refuse the order, SIGTERM still stops the attempt, with its usual grace.
  signalIfRunning(claim.keeper, writeOrder(claimPath, order) ? ORDER_SIGNAL : "SIGTERM");
  return true;
}

/** A later order can hasten a stop, but the first one's reason stands. */
export function mergeOrders(earlier: StopOrder | null, later: StopOrder): StopOrder {
  if (earlier === null) return later;
  return { ...earlier, graceMs: Math.min(earlier.graceMs, later.graceMs) };
}
