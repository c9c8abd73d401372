import { constants } from "node:os";

/** Why a system call failed, in the system's words: `no such file or directory`. */
export function systemCause(error: unknown): string {
  const message = errorMessage(error);
  if (isUnnamed(error) && errorCode(error) === "EDQUOT") return "disk quota exceeded";
  return /^E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
}

export function errorCode(error: unknown): string | undefined {
  const { code, errno = 0 } = (error ?? {}) as NodeJS.ErrnoException;
  return isUnnamed(error) ? (errnoName(-errno) ?? code) : code;
}

/** Node has no names for some errors, such as EDQUOT and ESTALE. */
function isUnnamed(error: unknown): boolean {
  return /^unknown/i.test(String((error as NodeJS.ErrnoException | null)?.code));
}

export function errnoName(errno: number | undefined): string | undefined {
  return Object.entries(constants.errno).find(([, number]) => number === errno)?.[0];
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs a system call whose failure needs no remedy, and gives null if it failed. */
export function orNull<Value>(call: () => Value): Value | null {
  try {
    return call();
  } catch {
    return null;
  }
}
