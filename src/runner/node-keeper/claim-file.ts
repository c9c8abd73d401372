/** The keeper's side of a claim. keepers/claim.ts describes the format. */
import { closeSync, fstatSync, statSync, unlinkSync, writeFileSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { identify, type ProcessIdentity } from "../../system/process-identity.js";
import { orNull } from "../../system/system-error.js";
import { CLAIM_OFFSETS, readClaim } from "../keepers/claim.js";
import type { KeeperRequest, KeeperResult } from "../keepers/protocol.js";
import { createFile } from "./create-file.js";

const RETRY_MS = 200;

const keeper = JSON.stringify(identify(process.pid) ?? { pid: process.pid, start: "" });

export class ClaimFile {
  private readonly path: string;
  private readonly fd: number;

  /** Throws if the id is taken or the claim cannot be written. */
  constructor(request: KeeperRequest, startedAt: number) {
    const { order, child, result, header } = CLAIM_OFFSETS;
    const blanks = [child - order, result - child, header - result]
      .map((bytes) => "\n".padStart(bytes))
      .join("");
    const headerLine = `{"keeper":${keeper},"startedAt":${startedAt},"terms":${request.terms}}\n`;
    this.path = request.claimPath;
    this.fd = createFile(this.path, "wx");
    try {
      writeFileSync(this.fd, blanks + headerLine);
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

  readOrderedGraceMs(): number | null {
    const claim = readClaim(this.path);
    return typeof claim === "string" ? null : (claim.order?.graceMs ?? null);
  }

  /** The first try is made at once. A full copy-on-write filesystem refuses even an overwrite. */
  async finish(result: KeeperResult): Promise<void> {
    while (!this.fill(CLAIM_OFFSETS.result, result) && fstatSync(this.fd).nlink > 0) {
      await sleep(RETRY_MS);
    }
    closeSync(this.fd);
  }

  private fill(offset: number, value: object): boolean {
    const line = JSON.stringify(value);
    return orNull(() => writeSync(this.fd, line, offset)) === line.length;
  }
}
