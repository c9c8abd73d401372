/** The keeper's side of a claim. keepers/claim.ts describes the format. */
import { closeSync, fstatSync, statSync, unlinkSync, writeFileSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { identify, type ProcessIdentity } from "../../system/process-identity.js";
import { orNull } from "../../system/system-error.js";
import {
  CLAIM_OFFSETS,
  HOLD_BYTES,
  PAUSE_ORDER_BYTES,
  readClaim,
  type Claim,
  type HoldRecord,
} from "../keepers/claim.js";
import type { KeeperRequest, KeeperResult } from "../keepers/protocol.js";
import { createFile } from "./create-file.js";

const RETRY_MS = 200;

const keeper = JSON.stringify(identify(process.pid) ?? { pid: process.pid, start: "" });

export class ClaimFile {
  private readonly path: string;
  private readonly fd: number;
  private readonly holdOffset: number;

  /** Throws if the id is taken or the claim cannot be written. */
  constructor(request: KeeperRequest, startedAt: number) {
    const { order, child, result, header } = CLAIM_OFFSETS;
    const before = blankLines(child - order, result - child, header - result);
    const headerLine = `{"keeper":${keeper},"startedAt":${startedAt},"terms":${request.terms}}\n`;
    this.holdOffset = header + Buffer.byteLength(headerLine);
    this.path = request.claimPath;
    this.fd = createFile(this.path, "wx");
    try {
      writeFileSync(this.fd, before + headerLine + blankLines(HOLD_BYTES, PAUSE_ORDER_BYTES));
    } catch (error) {
      this.withdraw();
      throw error;
    }
  }

  withdraw(): void {
    unlinkSync(this.path);
    closeSync(this.fd);
  }

  /** False once the home was moved or removed. Its paths may then be those of another home's run. */
  isInPlace(): boolean {
    const named = orNull(() => statSync(this.path, { throwIfNoEntry: false }));
    return named === null || named?.ino === fstatSync(this.fd).ino;
  }

  recordChild(child: ProcessIdentity): void {
    this.fill(CLAIM_OFFSETS.child, child);
  }

  recordHold(hold: HoldRecord): void {
    this.fill(this.holdOffset, hold, HOLD_BYTES - 1);
  }

  readOrders(): Partial<Pick<Claim, "order" | "pauseOrder">> {
    const claim = readClaim(this.path);
    return typeof claim === "string" ? {} : claim;
  }

  /** The first try is made at once. A full copy-on-write filesystem refuses even an overwrite. */
  async finish(result: KeeperResult): Promise<void> {
    while (!this.fill(CLAIM_OFFSETS.result, result) && fstatSync(this.fd).nlink > 0) {
      await sleep(RETRY_MS);
    }
    closeSync(this.fd);
  }

  private fill(offset: number, value: object, width = 0): boolean {
    const line = JSON.stringify(value).padEnd(width);
    return orNull(() => writeSync(this.fd, line, offset)) === line.length;
  }
}

function blankLines(...widths: number[]): string {
  return widths.map((bytes) => "\n".padStart(bytes)).join("");
}
