/** Takes up a `map` where it was left. The server's record of runs serves as its job log. */
import { LIMITS } from "../../api/limits.js";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { count } from "../../core/units.js";
import { say } from "../output/print.js";
import type { Plan } from "../submit/plan.js";
import type { Rows } from "./sources.js";
import { compileTemplate } from "./template.js";

/** The rows whose command has not yet run, or with `failedToo` not yet succeeded, in this folder. */
export async function rowsLeft(
  client: Client,
  plan: Plan,
  rows: Rows,
  failedToo: boolean,
): Promise<Rows> {
  const latest = await latestRuns(client, plan);
  const argvOf = compileTemplate(plan.command, rows.sources, { shell: plan.settings.use_shell });
  const left: number[] = [];
  for (let index = 0; index < rows.count; index += 1) {
    const run = latest.get(argvOf(rows.at(index)).join("\0"));
    if (run?.state === "waiting" || run?.state === "running") {
      const id = run.batch ?? run.id;
      throw new InputError(`run ${run.id} has not ended; snug wait ${id} or snug cancel ${id}`);
    }
    const isDone = run?.state === "succeeded" || (run?.state === "failed" && !failedToo);
    if (!isDone) left.push(index);
  }
  if (!plan.settings.quiet) {
    const done = `${rows.count - left.length} of ${count(rows.count, "command")}`;
    say(`leaving out ${done}, which ${failedToo ? "succeeded" : "ran"} before`);
  }
  return { sources: rows.sources, count: left.length, at: (index) => rows.at(left[index] ?? 0) };
}

async function latestRuns(client: Client, { job, cwd }: Plan): Promise<Map<string, RunView>> {
  const runs = await client.runs({ job: job.name, limit: LIMITS.listedRuns });
  if (runs.length === LIMITS.listedRuns) {
    say(`only the job's newest ${LIMITS.listedRuns} runs are looked at, so older ones run again`);
  }
  const ours = runs.filter((run) => run.project === job.project && run.cwd === cwd);
  return new Map(ours.map((run) => [run.command.join("\0"), run]));
}
