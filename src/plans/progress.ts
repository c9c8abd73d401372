/** Which steps of a phase are finished, kept in the plan's folder so that any host can resume. */
import { appendFile, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../core/errors.js";
import { LockBusy, lockDatabase } from "../inodes/locked-database.js";
import { sha256 } from "../system/sha256.js";
import { errorCode } from "../system/system-error.js";
import { PROGRESS_FOLDER } from "./format/folder.js";
import { progressPath, type Standing } from "./format/standing.js";

/** A step counts as finished only under the plan and the command that finished it. */
export function stepKey(planSha256: string, id: string, argv: string[]): string {
  return sha256(JSON.stringify([planSha256, id, argv]));
}

/** A plan or its progress must not be replaced under a phase that is running. */
export async function refuseIfRunning(planFolder: string): Promise<void> {
  const names = await readdir(join(planFolder, PROGRESS_FOLDER)).catch(() => []);
  for (const phase of names.flatMap((name) => /^(.*)\.lock$/.exec(name)?.[1] ?? [])) {
    try {
      const unlock = await new PhaseProgress(planFolder, phase).lock(0);
      unlock();
    } catch (error) {
      if (!(error instanceof LockBusy)) throw error;
      throw new InputError(`${phase} of ${planFolder} is running; let it end, or cancel it`);
    }
  }
}

export class PhaseProgress {
  constructor(
    private readonly planFolder: string,
    private readonly phase: string,
  ) {}

  /** Keeps other processes from running the phase, or throws `LockBusy`. Returns the way to unlock. */
  async lock(waitMs: number): Promise<() => void> {
    await mkdir(join(this.planFolder, PROGRESS_FOLDER), { recursive: true });
    const database = await lockDatabase(this.path("lock"), waitMs, 0o664);
    return () => database.close();
  }

  async finishedKeys(): Promise<Set<string>> {
    try {
      return new Set((await readFile(this.path("done"), "latin1")).split("\n"));
    } catch (error) {
      if (errorCode(error) === "ENOENT") return new Set();
      throw error;
    }
  }

  /** The line break comes first too, in case a crash cut the last entry short. */
  async markFinished(key: string): Promise<void> {
    await appendFile(this.path("done"), `\n${key}\n`, { flush: true });
  }

  /** This is only for show, so a failure must not stop the phase. */
  async tell(standing: Standing): Promise<void> {
    const path = this.path("standing");
    await writeFile(`${path}.new`, JSON.stringify(standing))
      .then(() => rename(`${path}.new`, path))
      .catch(() => {});
  }

  async forget(): Promise<void> {
    await rm(this.path("standing"), { force: true });
    await rm(this.path("done"), { force: true });
  }

  private path(kind: Parameters<typeof progressPath>[2]): string {
    return progressPath(this.planFolder, this.phase, kind);
  }
}
