import { errorCode, errorMessage } from "./system-error.js";

/** The end of every message about a full home, by which `snug gc` knows one from a server. */
export const DISK_FULL_REMEDY = "; free some space, or run `snug gc --older-than 1h`";

export function isDiskFull(error: unknown): boolean {
  return errorCode(error) === "ENOSPC" || errorCode(error) === "EDQUOT";
}

/** `cause` is a figure, or the error of a write. */
export function diskFullText(home: string, cause: unknown): string {
  if (errorCode(cause) === "EDQUOT")
    return `your disk quota for ${home} is used up${DISK_FULL_REMEDY}`;
  const detail = isDiskFull(cause) ? "no space or no inodes left" : errorMessage(cause);
  return `the disk of ${home} is full (${detail})${DISK_FULL_REMEDY}`;
}
