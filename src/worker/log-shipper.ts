import { closeSync, fstatSync, openSync, readSync, unlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { WORKER_LIMITS } from "../api/worker-protocol.js";
import type { AttemptId } from "../core/scheduler/attempt.js";
import { laterOffsets } from "../runner/kept-output.js";
import { lacksDescriptors } from "../system/descriptors.js";
import { KEPT_LATER_SEGMENTS, segmentPath, type LogStream } from "../system/log-files.js";
import { orNull } from "../system/system-error.js";
import type { Connection } from "./connection.js";

/** After less than this, output is left to gather for a moment, so that a line is not a call. */
const TRICKLE_BYTES = 64 * 1024;
/** A quiet stream is looked at less and less often, up to the longest pause. */
const PAUSE_STEP_MS = 10;
const LONGEST_PAUSE_MS = 200;

interface Chunk {
  offset: number;
  bytes: Buffer;
}

/** Copies one stream of one attempt from its keeper's segments to the server, as it is written. */
export class LogShipper {
  /** The server could not store some of it. */
  lost = false;
  /** Every byte before this offset is on the server, or was dropped. */
  private position = 0;
  private totalBytes: number | null = null;
  private wanted = true;
  private wake: (() => void) | null = null;
  private readonly shipped: Promise<void>;

  constructor(
    private readonly log: { home: string; id: AttemptId; stream: LogStream },
    private readonly connection: Pick<Connection, "session">,
  ) {
    this.shipped = this.ship();
  }

  /** The attempt has ended, having written this much. Resolves when the server has it all. */
  finish(totalBytes: number): Promise<void> {
    this.totalBytes = totalBytes;
    this.wake?.();
    return this.shipped;
  }

  abandon(): void {
    this.wanted = false;
    this.wake?.();
  }

  /** Gives way to a shipper that starts from the beginning. */
  anew(): LogShipper {
    this.abandon();
    const shipper = new LogShipper(this.log, this.connection);
    shipper.lost = this.lost;
    return shipper;
  }

  removeFiles(): void {
    for (const begins of [0, ...this.laterOffsets()]) this.removeSegment(begins);
  }

  private async ship(): Promise<void> {
    await this.pause(1);
    for (let idle = 0; this.wanted && this.position < (this.totalBytes ?? Infinity);) {
      const later = this.laterOffsets();
      this.release(later);
      const chunk = this.nextChunk(later);
      if (chunk === null && this.totalBytes !== null) {
        // Without a descriptor, output that is there looks as if it were not.
        if (!lacksDescriptors()) return;
        await sleep(LONGEST_PAUSE_MS);
      }
      idle = chunk === null ? idle + 1 : 0;
      if (chunk !== null) await this.send(chunk);
      if ((chunk?.bytes.length ?? 0) < TRICKLE_BYTES) await this.pause(idle + 1);
    }
  }

  private async send({ offset, bytes }: Chunk): Promise<void> {
    const { id, stream } = this.log;
    const session = await this.connection.session();
    if (!this.wanted) return;
    try {
      const ended = this.totalBytes !== null;
      const { next, lost } = await session.sendLog({ ...id, stream, offset, ended }, bytes);
      this.lost ||= lost;
      if (next === null) this.wanted = false;
      else this.position = Math.max(this.position, next);
    } catch (error) {
      session.close(error);
    }
  }

  /** The first bytes that are still on disk at or after the position. */
  private nextChunk(later: number[]): Chunk | null {
    const current = later.findLast((begins) => begins <= this.position) ?? 0;
    for (const begins of [current, ...later.filter((other) => other > current)]) {
      const offset = Math.max(begins, this.position);
      const bytes = orNull(() => readChunk(this.pathOf(begins), offset - begins));
      if (bytes !== null && bytes.length > 0) return { offset, bytes };
    }
    return null;
  }

  /** A keeper with a full set waits for the oldest to go. The rest are for `oom_patterns` to search. */
  private release(later: number[]): void {
    for (const [index, begins] of later.slice(0, 1 - KEPT_LATER_SEGMENTS).entries()) {
      if ((later[index + 1] ?? Infinity) <= this.position) this.removeSegment(begins);
    }
  }

  private pause(steps: number): Promise<void> {
    if (this.totalBytes !== null || !this.wanted) return Promise.resolve();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, Math.min(steps * PAUSE_STEP_MS, LONGEST_PAUSE_MS));
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private laterOffsets(): number[] {
    return laterOffsets(this.log.home, this.log.id, this.log.stream);
  }

  private removeSegment(begins: number): void {
    orNull(() => unlinkSync(this.pathOf(begins)));
  }

  private pathOf(begins: number): string {
    return segmentPath(this.log.home, this.log.id, this.log.stream, begins);
  }
}

function readChunk(path: string, skipBytes: number): Buffer {
  const fd = openSync(path, "r");
  try {
    const leftBytes = Math.max(0, fstatSync(fd).size - skipBytes);
    const buffer = Buffer.allocUnsafe(Math.min(leftBytes, WORKER_LIMITS.logChunkBytes));
    return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, skipBytes));
  } finally {
    closeSync(fd);
  }
}
