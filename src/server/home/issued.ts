import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.js";
import type { Meta } from "../../store/schema.js";
import { orNull } from "../../system/system-error.js";
import { highestRunOnDisk } from "../logs/unrecorded.js";

type Issued = Pick<Meta, "lineage" | "commits" | "lastRunId" | "lastBatchId">;

/** The note is written over in place, which needs no room on a full disk. */
const NOTE_BYTES = 160;

/**
 * A note in the home of how far its database has come. Logs and claims are named by run id, so a
 * database that is replaced by an empty or an older one must not give those ids out again. The note
 * is not synced, and may be missing: the names of those files then say what they can.
 */
export class IssuedNote {
  private readonly path: string;
  /** The file stays open, so that a server whose home was moved writes nothing into a new one. */
  private file: number | null = null;

  constructor(private readonly home: string) {
    this.path = join(home, "issued.json");
  }

  /** What a database must store so as to go on from where the home was, and whether it was behind. */
  catchUp(stored: Issued): { issued: Issued; wasBehind: boolean } {
    const onDisk = highestRunOnDisk(this.home);
    const read = orNull(() => JSON.parse(readFileSync(this.path, "utf8")) as Issued);
    const isForeign = read !== null && (stored.lineage ?? read.lineage) !== read.lineage;
    if (isForeign && onDisk > 0) {
      throw new InputError(
        `the database in ${this.home} is another home's, and would take the logs here for its ` +
          "own; move it into an empty folder, and set SNUG_HOME to that",
      );
    }
    const noted = isForeign || read === null ? stored : read;
    const issued = {
      lineage: noted.lineage ?? randomUUID(),
      commits: Math.max(stored.commits, noted.commits),
      lastRunId: Math.max(stored.lastRunId, noted.lastRunId, onDisk),
      lastBatchId: Math.max(stored.lastBatchId, noted.lastBatchId),
    };
    const wasBehind = issued.commits > stored.commits || issued.lastRunId > stored.lastRunId;
    return { issued, wasBehind };
  }

  write({ lineage, commits, lastRunId, lastBatchId }: Issued): void {
    const text = JSON.stringify({ lineage, commits, lastRunId, lastBatchId }).padEnd(NOTE_BYTES);
    orNull(() => {
      this.file ??= openSync(this.path, constants.O_WRONLY | constants.O_CREAT, 0o600);
      writeSync(this.file, text, 0);
    });
  }

  close(): void {
    const { file } = this;
    this.file = null;
    if (file !== null) orNull(() => closeSync(file));
  }
}
