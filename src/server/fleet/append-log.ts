/** Writes a remote attempt's output into segments, by the rules that a keeper follows. */
import { appendFileSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { laterOffsets } from "../../runner/kept-output.js";
import type { Overflow } from "../../runner/launch.js";
import { KEPT_LATER_SEGMENTS, segmentPath } from "../../system/log-files.js";
import { trim, type Log } from "../logs/segments.js";

export interface Keeping {
  segmentBytes: number;
  overflow: Overflow;
}

/**
 * Stores the part of `bytes` that is new, and returns where the log then ends. Under `wait` that
 * may be short of their end. It keeps no state and never yields, so a repeat can do no harm.
 */
export function appendLog(log: Log, offset: number, bytes: Buffer, keeping: Keeping): number {
  const later = laterOffsets(log.home, log.id, log.stream);
  let begins = later.at(-1) ?? 0;
  let end = begins + (statSync(pathOf(log, begins), { throwIfNoEntry: false })?.size ?? 0);

  for (let next = Math.max(end, offset); next < offset + bytes.length; next = end) {
    const afterGap = next > end;
    if (afterGap || end - begins >= keeping.segmentBytes) {
      if (keeping.overflow === "wait" && later.length >= KEPT_LATER_SEGMENTS) break;
      begins = next;
      later.push(begins);
    }
    const part = bytes.subarray(next - offset, begins + keeping.segmentBytes - offset);
    if (next === begins) mkdirSync(dirname(pathOf(log, begins)), { recursive: true });
    appendFileSync(pathOf(log, begins), part);
    end = next + part.length;
  }
  if (keeping.overflow === "drop") trim(log, later, KEPT_LATER_SEGMENTS);
  return end;
}

function pathOf({ home, id, stream }: Log, offset: number): string {
  return segmentPath(home, id, stream, offset);
}
