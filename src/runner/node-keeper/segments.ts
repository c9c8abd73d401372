/** Writes one stream's log segments. */
import { closeSync, existsSync, unlinkSync, writeSync } from "node:fs";
import { KEPT_LATER_SEGMENTS } from "../../system/log-files.js";
import { orNull } from "../../system/system-error.js";
import type { KeeperRequest } from "../keepers/protocol.js";
import type { ClaimFile } from "./claim-file.js";
import { createFile } from "./create-file.js";

export class Segments {
  totalBytes = 0;
  lost = false;
  private open: { fd: number; start: number } | null = null;
  /** The offsets of the newest later segments, oldest first. */
  private readonly later: number[] = [];

  constructor(
    private readonly request: KeeperRequest,
    private readonly claim: ClaimFile,
    private readonly extension: "out" | "err",
  ) {}

  /** Returns the part that must wait for the reader, which is nothing if `regardless`. */
  write(data: Buffer, regardless: boolean): Buffer {
    let rest = data;
    while (rest.length > 0 && (regardless || !this.mustWait())) {
      const start = this.open?.start ?? this.totalBytes;
      const piece = rest.subarray(0, start + this.request.segmentBytes - this.totalBytes);
      const written = this.open === null ? this.begin(piece) : writeSome(this.open.fd, piece);
      this.totalBytes += piece.length;
      this.lost ||= written < piece.length;
      // After a loss the output goes on in a new segment, so that every byte keeps its true offset.
      const full = this.totalBytes === start + this.request.segmentBytes;
      if (written < piece.length || full) this.close();
      rest = rest.subarray(piece.length);
    }
    return rest;
  }

  close(): void {
    const { open } = this;
    if (open !== null && orNull(() => closeSync(open.fd)) === null) this.lost = true;
    this.open = null;
  }

  private mustWait(): boolean {
    const oldest = this.later.at(-KEPT_LATER_SEGMENTS);
    if (this.request.overflow !== "wait" || this.open !== null) return false;
    return oldest !== undefined && existsSync(this.path(oldest)) && this.claim.isInPlace();
  }

  private begin(piece: Buffer): number {
    if (!this.claim.isInPlace()) return 0;
    const start = this.totalBytes;
    const oldest = this.later.length === KEPT_LATER_SEGMENTS ? this.later.shift() : undefined;
    if (oldest !== undefined && this.request.overflow === "drop") this.remove(oldest);
    const fd = orNull(() => createFile(this.path(start), "w"));
    if (fd === null) return 0;
    this.open = { fd, start };
    const written = writeSome(fd, piece);
    if (written === 0) this.remove(start);
    else if (start > 0) this.later.push(start);
    return written;
  }

  private remove(offset: number): void {
    orNull(() => unlinkSync(this.path(offset)));
  }

  private path(offset: number): string {
    if (offset === 0) return `${this.request.logPrefix}.${this.extension}`;
    return `${this.request.longLogPrefix}.${this.extension}.${offset}`;
  }
}

/** A file takes less than it is given only when it can take no more. */
function writeSome(fd: number, data: Buffer): number {
  return orNull(() => writeSync(fd, data)) ?? 0;
}
