/** What the worker itself needs from an ended attempt's logs. */
import { createReadStream, statSync } from "node:fs";
import type { AttemptId } from "../core/scheduler/attempt.js";
import { namesIn } from "../system/files.js";
import {
  KEPT_LATER_SEGMENTS,
  longLogFolder,
  parseLongSegmentName,
  segmentPath,
  type LogStream,
} from "../system/log-files.js";
import { orNull } from "../system/system-error.js";

/** How much of the end of an output file is searched. */
const FILE_TAIL_BYTES = 32 * 1024 * 1024;

/** A file that takes an attempt's output. */
export interface OutputFile {
  path: string;
  /** What lies before this was there already. */
  fromByte?: number;
  /** If this is still the time of its last change, the attempt never opened it. */
  staleAtMs?: number;
}

/** Whether what is kept of either stream, or the end of one of the files, holds one of the texts. */
export async function outputHolds(
  home: string,
  id: AttemptId,
  files: OutputFile[],
  texts: string[],
): Promise<boolean> {
  const patterns = texts.filter((text) => text !== "").map((text) => Buffer.from(text));
  for (const { path, fromByte = 0, staleAtMs } of files) {
    const stats = orNull(() => statSync(path));
    if (!stats?.isFile() || stats.mtimeMs === staleAtMs) continue;
    const start = Math.max(fromByte, stats.size - FILE_TAIL_BYTES);
    if (await filesHold([path], patterns, start)) return true;
  }
  for (const stream of ["stderr", "stdout"] as const) {
    const offsets = [0, ...laterOffsets(home, id, stream).slice(-KEPT_LATER_SEGMENTS)];
    const paths = offsets.map((offset) => segmentPath(home, id, stream, offset));
    if (await filesHold(paths, patterns)) return true;
  }
  return false;
}

/** How much a stream had written, as far as its segments show. */
export function writtenBytes(home: string, id: AttemptId, stream: LogStream): number {
  const offset = laterOffsets(home, id, stream).at(-1) ?? 0;
  return offset + (orNull(() => statSync(segmentPath(home, id, stream, offset)).size) ?? 0);
}

/** Where each of a stream's later segments begins, in order. */
export function laterOffsets(home: string, id: AttemptId, stream: LogStream): number[] {
  return namesIn(longLogFolder(home))
    .flatMap((name) => parseLongSegmentName(name) ?? [])
    .filter((it) => it.id.run === id.run && it.id.number === id.number && it.stream === stream)
    .map((segment) => segment.offset)
    .sort((a, b) => a - b);
}

async function filesHold(paths: string[], patterns: Buffer[], start = 0): Promise<boolean> {
  // A text may straddle two chunks, or two segments.
  const overlapBytes = Math.max(1, ...patterns.map((pattern) => pattern.length));
  let window = Buffer.alloc(0);
  for (const path of paths) {
    try {
      for await (const chunk of createReadStream(path, { start })) {
        window = Buffer.concat([window.subarray(-overlapBytes), chunk as Buffer]);
        if (patterns.some((pattern) => window.includes(pattern))) return true;
      }
    } catch {
      // A silent stream has no segment, and a reader may have deleted a later one.
      continue;
    }
  }
  return false;
}

/** How much of a stream the log lacks. `totalBytes` is null while that is not known. */
export function missingBytes(
  home: string,
  id: AttemptId,
  stream: LogStream,
  totalBytes: number | null,
): number {
  const kept = [0, ...laterOffsets(home, id, stream)].map((offset) => ({
    offset,
    size: orNull(() => statSync(segmentPath(home, id, stream, offset)).size) ?? 0,
  }));
  const last = kept.at(-1) ?? { offset: 0, size: 0 };
  const keptBytes = kept.reduce((sum, { size }) => sum + size, 0);
  return Math.max(0, (totalBytes ?? last.offset + last.size) - keptBytes);
}
