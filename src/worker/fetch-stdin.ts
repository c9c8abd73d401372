import { writeFile } from "node:fs/promises";
import { ApiError } from "../client/errors.js";
import type { AttemptId, Ending } from "../core/scheduler/attempt.js";
import type { Connection } from "./connection.js";

const FULL_DISK = new Set(["ENOSPC", "EDQUOT"]);
const FILE_CALLS = new Set(["open", "close"]);

/**
 * Copies an attempt's stored input to a file, from the start again whenever the connection breaks.
 * Returns null, or how the attempt must end instead of starting.
 */
export async function fetchStdin(
  connection: Pick<Connection, "session">,
  id: AttemptId,
  path: string,
  stopped: AbortSignal,
): Promise<Ending | null> {
  while (!stopped.aborted) {
    const session = await connection.session();
    try {
      await writeFile(path, await session.readStdin(id, stopped), { mode: 0o600 });
      if (!stopped.aborted) return null;
    } catch (error) {
      if (stopped.aborted) break;
      const ending = endingFor(error as NodeJS.ErrnoException);
      if (ending !== null) return ending;
      session.close(error);
    }
  }
  return { kind: "stopped" };
}

/** Null for a fault of the connection. */
function endingFor(error: NodeJS.ErrnoException): Ending | null {
  if (error instanceof ApiError) {
    return error.code === "refused" ? { kind: "not_started", message: error.message } : null;
  }
  const message = `cannot store the command's input: ${error.message}`;
  // One input that is too large for the disk is no reason to quarantine the worker.
  if (FULL_DISK.has(error.code ?? "")) return { kind: "lost", message };
  const ofFile = FILE_CALLS.has(error.syscall ?? "") || error.code === "EIO";
  return ofFile ? { kind: "worker_fault", message } : null;
}
