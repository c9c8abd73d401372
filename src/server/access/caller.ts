import type { TokenRole } from "../../api/access.js";

export interface Caller {
  /** Whoever can open the Unix socket is the owner, and may do everything. */
  role: "owner" | TokenRole;
  tokenId: string | null;
}

export const OWNER: Caller = { role: "owner", tokenId: null };
