/** Divides this process's limit on open files, so that no one use can starve the others. */
import { closeSync, openSync } from "node:fs";
import { ownBounds } from "./surroundings.js";
import { errorCode } from "./system-error.js";

export interface DescriptorShares {
  limit: number;
  attempts: number;
  /** Descriptors for the connections of local clients. */
  connections: number;
}

/** For Node, the database and the files that are open for a moment. */
const LEAST_OWN = 40;
/** Two lead to its keeper, and two carry its output to a server or a client. */
const PER_ATTEMPT = 4;

/** Null where the limit is unknown. Node has raised the soft limit to the hard one. */
export function descriptorShares(): DescriptorShares | null {
  const limit = ownBounds(false).limits.nofile?.soft ?? null;
  if (limit === null) return null;
  const shared = limit - Math.max(LEAST_OWN, limit / 8);
  const part = (each: number): number => Math.max(1, Math.floor(shared / each));
  return { limit, attempts: part(PER_ATTEMPT), connections: part(3) };
}

/** While this is so, a file that could not be read may well be sound. */
export function lacksDescriptors(): boolean {
  try {
    closeSync(openSync("/dev/null", "r"));
    return false;
  } catch (error) {
    return errorCode(error) === "EMFILE" || errorCode(error) === "ENFILE";
  }
}
