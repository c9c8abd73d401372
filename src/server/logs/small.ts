/** Small outputs are kept together in the database, so that a run does not cost an inode. */
import { readFileSync, unlinkSync } from "node:fs";
import type { Attempt } from "../../core/scheduler/run.js";
import type { Output } from "../../store/outputs.js";
import { segmentPath } from "../../system/log-files.js";
import { orNull } from "../../system/system-error.js";
import type { Context } from "../context.js";
import { STREAMS, type Log } from "./segments.js";

type Parts = Pick<Context, "home" | "engine" | "store" | "log">;

/** One block of a disk. More would swell the database, whose file never shrinks. */
export const SMALL_OUTPUT_BYTES = 4096;
const GATHER_MS = 1000;
const STREAMS_AT_ONCE = 256;

/** A stream of this size, if all of it is in its first file. */
export function readWhole({ home, id, stream }: Log, size: number): Buffer | null {
  const bytes = orNull(() => readFileSync(segmentPath(home, id, stream, 0)));
  return bytes?.length === size ? bytes : null;
}

/**
 * Moves them there soon after their attempts end. A file goes only once its row is durable, so a
 * reader looks for the file first. Whatever is not moved, as on a full disk, stays a file.
 */
export class SmallOutputs {
  private readonly due: { log: Log; size: number }[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly parts: Parts) {}

  committed(attempts: Attempt[]): void {
    const { home } = this.parts;
    for (const { id, result } of attempts) {
      // A lost attempt's keeper may still be writing.
      if (result === null || result.outcome === "lost") continue;
      for (const stream of STREAMS) {
        const size = result[`${stream}Bytes`];
        if (size > 0 && size <= SMALL_OUTPUT_BYTES)
          this.due.push({ log: { home, id, stream }, size });
      }
    }
    if (this.due.length >= STREAMS_AT_ONCE) this.moveAll();
    else if (this.due.length > 0) this.timer ??= setTimeout(() => this.moveAll(), GATHER_MS);
  }

  /** Also before the engine closes. */
  moveAll(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { engine, log } = this.parts;
    while (this.due.length > 0) {
      const some = this.due.splice(0, STREAMS_AT_ONCE);
      // Within an event no run is pruned between the reading of its file and the writing of its row.
      engine.post(() =>
        this.move(some).catch((err: unknown) => log.warn({ err }, "small outputs stay in files")),
      );
    }
  }

  private async move(streams: typeof this.due): Promise<void> {
    const { home, store } = this.parts;
    const outputs = streams.flatMap(({ log, size }): Output | [] => {
      const bytes = readWhole(log, size);
      return bytes === null ? [] : { id: log.id, stream: log.stream, bytes };
    });
    if (outputs.length > 0) await store.outputs.put(outputs);
    for (const { id, stream } of outputs) unlinkSync(segmentPath(home, id, stream, 0));
  }
}
