/** The `scancel` shim. It cancels only runs that came through `sbatch`. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { hookCommand } from "../tool-run.js";
import { batchJobsOf } from "../sbatch/job-command.js";
import { stateCodeOf, userName } from "./squeue-format.js";
import { parseStates, selecting } from "./squeue.js";

interface Options {
  name?: string;
  partition?: string;
  state?: string;
  user?: string;
  me?: boolean;
}

/** As with Slurm's, an id that has already ended is no error. */
export async function scancel(args: string[]): Promise<number> {
  const command = hookCommand("scancel")
    .description("Cancel batch jobs that were submitted to snug.")
    .argument("[ids...]", "like 57, or 57_3 for a task of an array")
    .option("-n, --name <NAME>", "only those of this name")
    .option("-p, --partition <NAME>", "only those submitted to this partition")
    .option("-t, --state <STATE>", "only those PENDING, or RUNNING")
    .option("-u, --user <NAME>", "your own name: all of them")
    .option("--me", "all of them");
  addExamples(command, "scancel 57 58_3");
  const options = command.parse(args, { from: "user" }).opts<Options>();
  const ids = command.args.flatMap((list) => list.split(","));
  checkChoice(ids, options);
  const states = parseStates(options.state ?? "all");
  const client = connect();
  const runs = batchJobsOf(await client.runs({ states: ["waiting", "running"] }))
    .filter(selecting({ ...options, jobs: ids.join(",") || undefined }))
    .filter(({ run }) => states.includes(stateCodeOf(run)))
    .map(({ run }) => run.id);
  if (runs.length > 0) await client.cancel({ runs });
  return 0;
}

function checkChoice(ids: string[], options: Options): void {
  const bad = ids.find((id) => !/^[1-9]\d*(_\d+)?$/.test(id));
  if (bad !== undefined)
    throw new InputError(`scancel: "${excerpt(bad)}" is no id like 57 or 57_3`);
  if (ids.length === 0 && Object.keys(options).length === 0) {
    throw new InputError("scancel: give ids, or --me for all");
  }
  const { user = userName() } = options;
  if (user !== userName() && user !== String(process.getuid?.())) {
    throw new InputError(`scancel: snug knows no jobs of ${excerpt(user)}; give --me for your own`);
  }
}
