import { open, type FileHandle } from "node:fs/promises";
import { formatBytes } from "../../core/units.js";
import { laterOffsets } from "../../runner/kept-output.js";
import { KEPT_LATER_SEGMENTS, segmentPath } from "../../system/log-files.js";
import { Refusal } from "../refusal.js";
import { trim, type KeptLog, type Log } from "./segments.js";

export interface Reading {
  offset: number;
  /** The reader wants every byte, and what it has taken may be trimmed. */
  whole: boolean;
  /** Whether more may still be written that the reader wants to wait for. */
  growing(): boolean;
  /** Resolves when there may be more. `idle` counts the waits since the last byte. */
  pause(idle: number): Promise<void>;
}

export const CHUNK_BYTES = 256 * 1024;

/** A log's bytes, a chunk at a time. Where the middle was dropped, a marker says how much. */
export async function* readLog(log: KeptLog, reading: Reading): AsyncGenerator<Buffer> {
  let position = reading.offset;
  let idle = 0;
  for (;;) {
    // Asked before reading, so that nothing written in between can be missed.
    const growing = reading.growing();
    const later = laterOffsets(log.home, log.id, log.stream);
    const begins = later.findLast((offset) => offset <= position) ?? 0;
    const from = position;
    for await (const chunk of readSegment(log, begins, position - begins, growing)) {
      position += chunk.length;
      yield chunk;
    }

    const next = later.find((offset) => offset >= position && offset > begins);
    if (next !== undefined && next > position) {
      if (reading.whole) throw trimmedAway(next - position);
      yield Buffer.from(`\n[snug: ${formatBytes(next - position)} left out here]\n`);
      position = next;
    }
    if (next !== undefined || position > from) idle = 0;
    if (next !== undefined) continue;

    if (reading.whole) release(log, later, position, growing);
    if (!growing) return;
    await reading.pause(idle);
    idle += 1;
  }
}

/**
 * The reader has taken all there is. A keeper with a full set of segments waits for one to go; all
 * but the last are full, so the distance between two gives the size of a full one.
 */
function release(log: Log, later: number[], position: number, growing: boolean): void {
  const [previous = 0, last = 0] = later.slice(-2);
  const keeperWaits = growing && position - last >= last - previous;
  trim(log, later, keeperWaits ? KEPT_LATER_SEGMENTS - 1 : KEPT_LATER_SEGMENTS);
}

async function* readSegment(
  log: KeptLog,
  begins: number,
  skip: number,
  growing: boolean,
): AsyncGenerator<Buffer> {
  const file = await openIfThere(segmentPath(log.home, log.id, log.stream, begins));
  if (file === null) {
    const small = begins === 0 && !growing ? await log.outputs.read(log) : null;
    if (small !== null && small.length > skip) yield small.subarray(skip);
    return;
  }
  try {
    const { size } = await file.stat();
    for (let at = skip; at < size;) {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - at));
      const { bytesRead } = await file.read(buffer, 0, buffer.length, at);
      if (bytesRead === 0) return;
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

export async function openIfThere(path: string): Promise<FileHandle | null> {
  try {
    return await open(path, "r");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return null;
    throw error;
  }
}

function trimmedAway(bytes: number): Refusal {
  const lost = `${formatBytes(bytes)} of the output is no longer stored`;
  return new Refusal("refused", `${lost}; \`snug logs\` shows what was kept`);
}
