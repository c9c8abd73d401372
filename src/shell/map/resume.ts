/** Takes up a `map` where it was left. The server's record of runs serves as its job log. */
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { commandDigest } from "../../system/sha256.js";
import { say } from "../output/print.js";
import type { Invocation } from "../submit/invocation.js";
import type { Rows } from "./sources.js";
import { compileTemplate } from "./template.js";

type Latest = Pick<RunView, "id" | "state" | "batch">;

/** The rows whose command has not yet run, or with `failedToo` not yet succeeded, in this folder. */
export async function rowsLeft(
  client: Client,
  invocation: Invocation,
  rows: Rows,
  failedToo: boolean,
): Promise<Rows> {
  const latest = await latestRuns(client, invocation);
  const argvOf = compileTemplate(invocation.command, rows.sources, {
    shell: invocation.settings.use_shell,
  });
  const left: number[] = [];
  for (let index = 0; index < rows.count; index += 1) {
    const run = latest.get(commandDigest(argvOf(rows.at(index))));
    if (run?.state === "waiting" || run?.state === "running") {
      const id = run.batch ?? run.id;
      throw new InputError(`run ${run.id} has not ended; snug wait ${id} or snug cancel ${id}`);
    }
    const isDone = run?.state === "succeeded" || (run?.state === "failed" && !failedToo);
    if (!isDone) left.push(index);
  }
  if (!invocation.settings.quiet) {
    const done = `${rows.count - left.length} of ${count(rows.count, "command")}`;
    say(`leaving out ${done}, which ${failedToo ? "succeeded" : "ran"} before`);
  }
  return { sources: rows.sources, count: left.length, at: (index) => rows.at(left[index] ?? 0) };
}

/** By the digest of its command. The pruned ones are read last, so that none slips between. */
async function latestRuns(client: Client, { job, cwd }: Invocation): Promise<Map<string, Latest>> {
  const latest = new Map<string, Latest>();
  for await (const runs of client.pagesOfRuns({ job: job.name })) {
    for (const { id, state, batch, command, ...run } of runs) {
      if (run.project !== job.project || run.cwd !== cwd) continue;
      latest.set(commandDigest(command), { id, state, batch });
    }
  }
  for (const { last_id: id, state, commands } of await client.prunedRuns(job, cwd)) {
    const pruned = { id, state, batch: null };
    for (const digest of commands)
      if ((latest.get(digest)?.id ?? 0) < id) latest.set(digest, pruned);
  }
  return latest;
}
