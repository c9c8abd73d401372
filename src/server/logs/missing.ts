import type { AttemptView } from "../../api/views.js";
import type { Attempt } from "../../core/scheduler/run.js";
import { missingBytes } from "../../runner/kept-output.js";
import type { Context } from "../context.js";
import { isElsewhere } from "./elsewhere.js";
import { STREAMS } from "./segments.js";

type Missing = Pick<AttemptView, "stdout_missing_bytes" | "stderr_missing_bytes">;

/** How much of an attempt's output its log lacks. Nothing is known of a log in another home. */
export function missingOutput(
  parts: Pick<Context, "home" | "homeId" | "engine" | "local">,
  attempt: Attempt,
): Missing {
  const missing: Missing = {};
  for (const stream of STREAMS) {
    if (isElsewhere(parts, attempt, { stream, offset: 0, whole: false })) continue;
    const totalBytes = attempt.result?.[`${stream}Bytes`] ?? null;
    const bytes = totalBytes === 0 ? 0 : missingBytes(parts.home, attempt.id, stream, totalBytes);
    if (bytes > 0) missing[`${stream}_missing_bytes`] = bytes;
  }
  return missing;
}
