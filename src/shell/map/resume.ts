/** Takes up a `map` where it was left. Without a `--joblog`, the server's record of runs serves as one. */
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { blaming } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { commandDigest } from "../../system/sha256.js";
import { say } from "../output/print.js";
import type { Commands } from "./command.js";
import type { JobLog } from "./job-log.js";
import type { Rows } from "./sources.js";

type Latest = Pick<RunView, "id" | "state" | "batch">;

/** The rows whose command has not yet run, or with `failedToo` not yet succeeded, in its folder. */
export async function rowsLeft(
  client: Client,
  commands: Commands,
  rows: Rows,
  { failedToo, jobLog }: { failedToo: boolean; jobLog: JobLog | undefined },
): Promise<Rows> {
  const logged = await jobLog?.numbers(failedToo, rows.count);
  const latest = await latestRuns(client, commands);
  const left: number[] = [];
  for (let index = 0; index < rows.count; index += 1) {
    const row = rows.at(index);
    const command = blaming(`value ${row.number}`, () => commands.commandOf(row));
    const run = latest.get(commandDigest(command.argv, command));
    if (run?.state === "waiting" || run?.state === "running") {
      const id = run.batch ?? run.id;
      throw new InputError(`run ${run.id} has not ended; snug wait ${id} or snug cancel ${id}`);
    }
    const hasRun = run?.state === "succeeded" || (run?.state === "failed" && !failedToo);
    if (!(logged?.has(row.number) ?? hasRun)) left.push(index);
  }
  if (!commands.invocation.settings.quiet) {
    const done = `${rows.count - left.length} of ${count(rows.count, "command")}`;
    say(`leaving out ${done}, which ${failedToo ? "succeeded" : "ran"} before`);
  }
  return { columns: rows.columns, count: left.length, at: (index) => rows.at(left[index] ?? 0) };
}

/** By the digest of its command. The pruned ones are read last, so that none slips between. */
async function latestRuns(client: Client, commands: Commands): Promise<Map<string, Latest>> {
  const { job, cwd } = commands.invocation;
  const latest = new Map<string, Latest>();
  for await (const runs of client.pagesOfRuns({ job: job.name })) {
    for (const { id, state, batch, command, ...run } of runs) {
      if (run.project !== job.project) continue;
      const own = {
        cwd: run.cwd === cwd ? undefined : run.cwd,
        stdin: commands.hasOwnStdin ? (run.stdin_file ?? undefined) : undefined,
      };
      latest.set(commandDigest(command, own), { id, state, batch });
    }
  }
  for (const { last_id: id, state, commands: digests } of await client.prunedRuns(job, cwd)) {
    const pruned = { id, state, batch: null };
    for (const digest of digests)
      if ((latest.get(digest)?.id ?? 0) < id) latest.set(digest, pruned);
  }
  return latest;
}
