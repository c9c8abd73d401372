import { formatDuration } from "../../core/units.js";
import { localClock } from "../../system/time-zone.js";

/** An RFC 3339 time by the local clock, with its age: `2026-03-08 14:05:09 (4m02s ago)`. */
export function timeText(time: string): string {
  const ms = Date.parse(time);
  const ageSeconds = Math.max(1, Math.round((Date.now() - ms) / 1000));
  const clock = localClock(ms).replace("T", " ");
  return `${clock} (${formatDuration(ageSeconds * 1000)} ago)`;
}
