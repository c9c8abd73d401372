import { rmSync } from "node:fs";
import { attemptKey, type AttemptId } from "../../core/scheduler/attempt.js";
import type { OutputTable } from "../../store/outputs.js";
import { namesIn } from "../../system/files.js";
import {
  longLogFolder,
  parseLongSegmentName,
  segmentPath,
  type LogStream,
  type LongSegment,
} from "../../system/log-files.js";

export const STREAMS = ["stdout", "stderr"] as const;

/** One stream of one attempt. */
export interface Log {
  home: string;
  id: AttemptId;
  stream: LogStream;
}

/** A log to read, which may have been moved from its file to the database. */
export interface KeptLog extends Log {
  outputs: Pick<OutputTable, "read">;
}

/** Every segment but the first of every log, by offset. */
export function longSegments(home: string): LongSegment[] {
  const names = namesIn(longLogFolder(home));
  const segments = names.flatMap((name) => parseLongSegmentName(name) ?? []);
  return segments.sort((a, b) => a.offset - b.offset);
}

export function logKey({ id, stream }: Pick<Log, "id" | "stream">): string {
  return `${attemptKey(id)}.${stream}`;
}

/** Deletes the oldest of these later segments until `keep` are left. */
export function trim(log: Log, offsets: number[], keep: number): void {
  for (const offset of offsets.slice(0, Math.max(0, offsets.length - keep))) {
    rmSync(segmentPath(log.home, log.id, log.stream, offset), { force: true });
  }
}
