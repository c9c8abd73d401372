/**
 * Where output is kept. Each stream of each attempt is a series of segments, each made on its first
 * byte. The first is always kept. A later one is named for the offset of its first byte, which is
 * where the one before it ended, unless output between them was dropped or lost.
 */
import { join } from "node:path";
import { attemptKey, type AttemptId } from "../core/scheduler/attempt.js";

export type LogStream = "stdout" | "stderr";

export interface LongSegment {
  id: AttemptId;
  stream: LogStream;
  offset: number;
}

/** How many segments may follow the first, unless all output is being kept. */
export const KEPT_LATER_SEGMENTS = 3;

export const RUNS_PER_FOLDER = 1000;
const EXTENSIONS = { stdout: "out", stderr: "err" } as const;

/** The size of a full segment, such that the kept ones together stay within the cap. */
export function segmentBytes(logMaxBytes: number): number {
  return Math.max(1, Math.floor(logMaxBytes / (KEPT_LATER_SEGMENTS + 1)));
}

/** The folder of a run's first segments. */
export function logFolder(home: string, run: number): string {
  return join(home, "logs", String(Math.floor(run / RUNS_PER_FOLDER)));
}

/** The folder of all later segments. Few runs have any, so it is cheap to list. */
export function longLogFolder(home: string): string {
  return join(home, "logs", "long");
}

export function segmentPath(
  home: string,
  id: AttemptId,
  stream: LogStream,
  offset: number,
): string {
  const name = `${attemptKey(id)}.${EXTENSIONS[stream]}`;
  if (offset === 0) return join(logFolder(home, id.run), name);
  return join(longLogFolder(home), `${name}.${offset}`);
}

/** Reads a file name in the folder of later segments; null for any other name. */
export function parseLongSegmentName(name: string): LongSegment | null {
  const match = /^(\d+)\.(\d+)\.(out|err)\.([1-9]\d*)$/.exec(name);
  if (match === null) return null;
  return {
    id: { run: Number(match[1]), number: Number(match[2]) },
    stream: match[3] === "out" ? "stdout" : "stderr",
    offset: Number(match[4]),
  };
}
