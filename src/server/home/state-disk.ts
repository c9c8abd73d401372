import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatBytes, MIB } from "../../core/units.js";
import { diskFullText, isDiskFull } from "../../system/disk-full.js";
import { Refusal } from "../refusal.js";

const BALLAST_BYTES = MIB;
/** In several files, since a server that starts needs inodes as well as blocks. */
const RESERVE_FILES = 7;
const RESERVE_FILE_BYTES = MIB / 16;
const LEAST_FREE_BYTES = 2 * MIB;
const LEAST_FREE_INODES = 16;

/**
 * Keeps a server working when its disk fills. New work is refused while a little room is left, and
 * a ballast file is given up when results, cancels or cleaning need more. Whatever filled the disk
 * may take that room too, so there is also a reserve that only `snug gc` gives up.
 */
export class StateDisk {
  private readonly ballast: string;
  private isStocked = false;

  constructor(private readonly home: string) {
    this.ballast = join(home, "ballast");
  }

  /** Refuses unless about this many bytes of new work can be stored. */
  admit(bytes: number): void {
    const disk = statfsSync(this.home);
    // Some filesystems report no size or no inode count: they are unknown, not full.
    if (disk.files > 0 && disk.ffree < LEAST_FREE_INODES) throw this.full("it has no inodes left");
    const freeBytes = disk.bavail * disk.bsize;
    if (disk.blocks > 0 && freeBytes < LEAST_FREE_BYTES + bytes) {
      throw this.full(`${formatBytes(freeBytes)} free`);
    }
    if (!this.isStocked || !existsSync(reservePath(this.home))) this.stock();
  }

  /** Tries a write that is safe to repeat, and on a full disk again without the ballast. */
  async guard<Result>(write: () => Promise<Result> | Result): Promise<Result> {
    try {
      return await write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.dropBallast();
    }
    // Even with no ballast to drop, the failure may have emptied the database's log.
    try {
      return await write();
    } catch (error) {
      throw isDiskFull(error) ? this.full(error) : error;
    }
  }

  /** `cause` is a figure, or the error of a write. */
  full(cause: unknown): Refusal {
    return new Refusal("disk_full", diskFullText(this.home, cause));
  }

  private stock(): void {
    try {
      mkdirSync(reservePath(this.home), { recursive: true, mode: 0o700 });
      for (let file = 0; file < RESERVE_FILES; file += 1) {
        occupy(join(reservePath(this.home), String(file)), RESERVE_FILE_BYTES);
      }
      occupy(this.ballast, BALLAST_BYTES);
      this.isStocked = true;
    } catch (error) {
      this.dropBallast();
      throw isDiskFull(error) ? this.full(error) : error;
    }
  }

  private dropBallast(): void {
    rmSync(this.ballast, { force: true });
    this.isStocked = false;
  }
}

export function reservePath(home: string): string {
  return join(home, "reserve");
}

function occupy(path: string, bytes: number): void {
  if (statSync(path, { throwIfNoEntry: false })?.size === bytes) return;
  // Random bytes, because a compressing filesystem would store zeros in no room at all.
  writeFileSync(path, randomBytes(bytes), { mode: 0o600 });
}
