/** A file in the worker's home for each scratch folder, by which it is found after a crash. */
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { ScratchUse } from "../core/inodes/scratch.js";
import { parseClaimName } from "../runner/keepers/claim.js";
import { namesIn, replaceJson } from "../system/files.js";
import { bootId, identify, isRunning, type ProcessIdentity } from "../system/process-identity.js";
import { orNull } from "../system/system-error.js";
import type { Reserved } from "./place.js";

export interface ScratchRecord {
  path: string;
  reserved: Reserved | null;
  use: ScratchUse;
  /** Why the folder could not be removed. */
  trouble: string | null;
  /** The warden that watches the folder; null once the folder has been freed. */
  warden: (ProcessIdentity & { boot: string | null }) | null;
}

export function thisWarden(): ScratchRecord["warden"] {
  return { ...(identify(process.pid) as ProcessIdentity), boot: bootId() };
}

export function isLookedAfter({ warden }: ScratchRecord): boolean {
  return warden !== null && warden.boot === bootId() && isRunning(warden);
}

export class Records {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "scratch");
  }

  keys(): string[] {
    const names = namesIn(this.folder);
    return names.filter((name) => parseClaimName(name) !== null);
  }

  read(key: string): ScratchRecord | null {
    return orNull(() => JSON.parse(readFileSync(join(this.folder, key), "utf8")) as ScratchRecord);
  }

  write(key: string, record: ScratchRecord): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    replaceJson(join(this.folder, key), record);
  }

  remove(key: string): void {
    rmSync(join(this.folder, key), { force: true });
  }
}
