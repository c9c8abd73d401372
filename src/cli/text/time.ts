import { formatDuration, MINUTE_MS } from "../../core/units.js";

/** An RFC 3339 time by the local clock, with its age: `2026-03-08 14:05:09 (4m02s ago)`. */
export function timeText(time: string): string {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS);
  const ageSeconds = Math.max(1, Math.round((Date.now() - date.getTime()) / 1000));
  const clock = local.toISOString().slice(0, 19).replace("T", " ");
  return `${clock} (${formatDuration(ageSeconds * 1000)} ago)`;
}
