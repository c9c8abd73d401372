/** The `squeue` shim. It lists the runs that came through `sbatch`. */
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { connect } from "../../shell/connect.js";
import { addExamples } from "../../shell/flags.js";
import { printLines } from "../../shell/output/print.js";
import { hookCommand } from "../tool-run.js";
import { batchJobsOf, isNamedBy, type BatchJob } from "../sbatch/job-command.js";
import { leaveExitFile } from "../sbatch/nextflow.js";
import { DEFAULT_FORMAT, formatLine, STATE_NAMES, stateCodeOf } from "./squeue-format.js";

/** Of the successes, and again of the others. */
const LISTED_ENDED_RUNS = 1000;
/** Slurm has these too, and a filter may name them, but no run is ever in one. */
const OTHER_STATES =
  "CG COMPLETING CF CONFIGURING S SUSPENDED ST STOPPED PR PREEMPTED BF BOOT_FAIL";

interface Options {
  noheader?: boolean;
  format: string;
  states: string;
  jobs?: string;
  name?: string;
  partition?: string;
}

export async function squeue(args: string[]): Promise<number> {
  const command = hookCommand("squeue")
    .description("List the batch jobs that were submitted to snug.")
    .helpOption("--help")
    .option("-h, --noheader", "print no header")
    .option("-o, --format <FORMAT>", "the fields", DEFAULT_FORMAT)
    .option("-t, --states <LIST>", "only these states, or all", "PD,R")
    .option("-j, --jobs <LIST>", "only these ids")
    .option("-n, --name <LIST>", "only these names")
    .option("-p, --partition <LIST>", "only those submitted to these partitions")
    .option("-u, --user <LIST>", "accepted: every job counts as yours")
    .option("--me", "accepted likewise")
    .option("-r, --array", "accepted: each task has a line anyway")
    .option("--only-job-state", "accepted");
  addExamples(command, "squeue --noheader -o '%i %t' -t all");
  const options = command.parse(args, { from: "user" }).opts<Options>();
  const header = formatLine(options.format, null);
  const states = parseStates(options.states);
  const jobs = batchJobsOf(await listRuns(connect(), states));
  jobs.forEach(leaveExitFile);
  const lines = jobs
    .filter((job) => states.includes(stateCodeOf(job.run)))
    .filter(selecting(options))
    .map((job) => formatLine(options.format, job));
  printLines(options.noheader ? lines : [header, ...lines]);
  return 0;
}

/** The filter that `squeue` and `scancel` share. Each option is a list with commas. */
export function selecting(
  options: Pick<Options, "jobs" | "name" | "partition">,
): (job: BatchJob) => boolean {
  const [ids, names, partitions] = [options.jobs, options.name, options.partition].map(
    (list) => list !== undefined && new Set(list.split(",")),
  );
  return (job) =>
    (!ids || isNamedBy(job, ids)) &&
    (!names || names.has(job.name)) &&
    (!partitions || job.partition.split(",").some((name) => partitions.has(name)));
}

export function parseStates(list: string): string[] {
  const known = Object.entries(STATE_NAMES);
  return list.split(",").flatMap((typed) => {
    const word = typed.toUpperCase();
    const named = known.filter((names) => word === "ALL" || names.includes(word));
    if (named.length > 0 || OTHER_STATES.split(" ").includes(word))
      return named.map(([code]) => code);
    throw new InputError(`"${excerpt(typed)}" is no state; give all, or some such as PD,R`);
  });
}

/** The open runs are asked for first, so that one that ends meanwhile is still listed. */
async function listRuns(client: Client, states: string[]): Promise<RunView[]> {
  const open = await client.runs({ states: ["waiting", "running"] });
  if (states.every((state) => state === "PD" || state === "R")) return open;
  const ended = await Promise.all([
    client.runs({ states: ["succeeded"], limit: LISTED_ENDED_RUNS }),
    client.runs({ states: ["failed", "cancelled"], limit: LISTED_ENDED_RUNS }),
  ]);
  const latest = new Map([open, ...ended].flat().map((run) => [run.id, run]));
  return [...latest.values()].sort((a, b) => a.id - b.id);
}
