import { existsSync } from "node:fs";
import type { Attempt } from "../../core/scheduler/run.js";
import { segmentPath, type LogStream } from "../../system/log-files.js";
import { laterOffsets } from "../../runner/kept-output.js";
import type { Context } from "../context.js";

/** Whether an attempt's output went to another home of the same database, and none of it here. */
export function isElsewhere(
  { home, homeId, engine, local }: Pick<Context, "home" | "homeId" | "engine" | "local">,
  { id, worker, result }: Attempt,
  { stream, offset, whole }: { stream: LogStream; offset: number; whole: boolean },
): boolean {
  if (homeId === null) return false;
  const here =
    existsSync(segmentPath(home, id, stream, 0)) || laterOffsets(home, id, stream).length > 0;
  if (here || worker === local?.name) return false;
  if (result !== null && result.outcome !== "lost") return result[`${stream}Bytes`] > offset;
  // The attempt is lost, or will be, and an attached reader goes on to the next one.
  if (whole) return false;
  return engine.state.workers.get(worker)?.embedded === true;
}
