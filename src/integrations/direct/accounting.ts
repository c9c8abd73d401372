/** Asks `sacct` about some jobs, and reads the answer as `snug advise` would. */
import { statSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { SECOND_MS } from "../../core/units.js";
import { SACCT } from "../../history/formats/sacct-text.js";
import type { RecordedRun } from "../../history/record.js";
import { readTable } from "../../history/table/read-table.js";
import { failureText, runSlurm } from "../../slurm/command.js";
import { orNull } from "../../system/system-error.js";

/** `AllocTRES` has what a job was held to, which may be more than its `ReqMem`. */
const FIELDS = "JobID,JobName,State,Start,End,Elapsed,AllocTRES,NTasks,MaxRSS,TRESUsageInTot";

const RESPITE_MS = 60 * SECOND_MS;

/**
 * By the id that sbatch printed, which for an array stands for all its tasks. The file `silentPath`
 * marks when `sacct` last gave no answer, so that a burst of unlike jobs waits for it only once.
 */
export async function recordedRuns(
  ids: string[],
  timeLimitMs: number,
  silentPath: string,
): Promise<Map<string, RecordedRun[]>> {
  const silentAtMs = orNull(() => statSync(silentPath).mtimeMs) ?? 0;
  if (Math.abs(Date.now() - silentAtMs) < RESPITE_MS)
    throw new Error("sacct did not answer just now");
  const args = ["--parsable2", `--format=${FIELDS}`, `--jobs=${ids.join(",")}`];
  // In UTC, no step seems to overlap another when the clocks go back.
  const answer = await runSlurm({
    program: "sacct",
    args,
    extraEnv: { TZ: "UTC" },
    timeLimitMs,
  });
  if (!answer.ok) {
    if (answer.failure.kind === "timed_out") orNull(() => writeFileSync(silentPath, "\n"));
    throw new Error(failureText(answer.failure));
  }
  const runs = new Map<string, RecordedRun[]>();
  await readTable(Readable.from([answer.stdout]), [SACCT], {
    path: "sacct",
    guessRule: () => "",
    options: { times: false, decimal: "point" },
    run(run) {
      const id = String(parseInt(run.slurm?.id ?? ""));
      if (runs.get(id)?.push(run) === undefined) runs.set(id, [run]);
    },
    skip: () => {},
    note: () => {},
  });
  return runs;
}
