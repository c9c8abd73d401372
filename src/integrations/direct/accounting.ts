/** Asks `sacct` about some jobs, and reads the answer as `snug advise` would. */
import { Readable } from "node:stream";
import { SACCT } from "../../history/formats/sacct-text.js";
import type { RecordedRun } from "../../history/record.js";
import { readTable } from "../../history/table/read-table.js";
import { failureText, runSlurm } from "../../slurm/command.js";

/** `AllocTRES` has what a job was held to, which may be more than its `ReqMem`. */
const FIELDS = "JobID,JobName,State,Start,End,Elapsed,AllocTRES,NTasks,MaxRSS,TRESUsageInTot";

/** By the id that sbatch printed, which for an array stands for all its tasks. */
export async function recordedRuns(
  ids: string[],
  timeLimitMs: number,
): Promise<Map<string, RecordedRun[]>> {
  const args = ["--parsable2", `--format=${FIELDS}`, `--jobs=${ids.join(",")}`];
  // In UTC, no step seems to overlap another when the clocks go back.
  const answer = await runSlurm({
    program: "sacct",
    args,
    extraEnv: { TZ: "UTC" },
    timeLimitMs,
  });
  if (!answer.ok) throw new Error(failureText(answer.failure));
  const runs = new Map<string, RecordedRun[]>();
  await readTable(Readable.from([answer.stdout]), [SACCT], {
    path: "sacct",
    folder: null,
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
