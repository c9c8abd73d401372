import type { TokenRole } from "../../api/access.js";
import { Refusal } from "../refusal.js";

export interface Caller {
  /** Whoever can open the Unix socket is the owner, and may do everything. */
  role: "owner" | TokenRole;
  tokenId: string | null;
}

export const OWNER: Caller = { role: "owner", tokenId: null };

/** Refuses a read token the options of a looking call that change something, or show secrets. */
export function refuseIfReader(caller: Caller, options: Record<string, unknown>): void {
  const used = Object.keys(options).find((name) => options[name]);
  if (caller.role !== "read" || used === undefined) return;
  throw new Refusal(
    "forbidden",
    `a read token may not ask for "${used}"; that takes a submit token`,
  );
}
