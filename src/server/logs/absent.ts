import { existsSync } from "node:fs";
import type { AttemptView } from "../../api/views.js";
import type { Attempt } from "../../core/scheduler/run.js";
import { laterOffsets, missingBytes } from "../../runner/kept-output.js";
import { segmentPath, type LogStream } from "../../system/log-files.js";
import type { Context } from "../context.js";
import { STREAMS } from "./segments.js";

type Parts = Pick<Context, "home" | "homeId" | "engine" | "store" | "local">;

/** Whether an attempt's output went to another home of the same database, and none of it here. */
export async function isElsewhere(
  { home, homeId, engine, store, local }: Parts,
  { id, worker, result }: Attempt,
  { stream, offset, whole }: { stream: LogStream; offset: number; whole: boolean },
): Promise<boolean> {
  if (homeId === null) return false;
  const here =
    existsSync(segmentPath(home, id, stream, 0)) || laterOffsets(home, id, stream).length > 0;
  if (here || worker === local?.name) return false;
  if (await store.outputs.read({ id, stream })) return false;
  if (result !== null && result.outcome !== "lost") return result[`${stream}Bytes`] > offset;
  // The attempt is lost, or will be, and an attached reader goes on to the next one.
  if (whole) return false;
  return engine.state.workers.get(worker)?.embedded === true;
}

type Missing = Pick<AttemptView, "stdout_missing_bytes" | "stderr_missing_bytes">;

/** How much of an attempt's output its log lacks. Nothing is known of a log in another home. */
export async function missingOutput(parts: Parts, attempt: Attempt): Promise<Missing> {
  const missing: Missing = {};
  for (const stream of STREAMS) {
    if (await isElsewhere(parts, attempt, { stream, offset: 0, whole: false })) continue;
    const totalBytes = attempt.result?.[`${stream}Bytes`] ?? null;
    const bytes = totalBytes === 0 ? 0 : missingBytes(parts.home, attempt.id, stream, totalBytes);
    if (bytes === 0 || (await parts.store.outputs.read({ id: attempt.id, stream }))) continue;
    missing[`${stream}_missing_bytes`] = bytes;
  }
  return missing;
}
