/** The `scancel` shim. It cancels or signals only runs that came through `sbatch`. */
import { constants } from "node:os";
import type { Client } from "../../client/client.js";
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import type { SignalOrder } from "../../core/signals.js";
import { connect } from "../../shell/connect.js";
import { parseSignal } from "../sbatch/values.js";
import { complain, itemsOf, unsupported, type Call, type Shim } from "./call.js";
import { distinct, filterOf, jobsNamed, openJobs, parseJobId, type JobId } from "./find-jobs.js";
import { parseStates, UID, USER, UNDER_WAY, type Job } from "./job-facts.js";

const FILTERS = ["name", "partition", "account", "qos", "nodelist", "state", "user", "me"];
const KILL_ERROR = "scancel: error: Kill job error on job id";
const ENDED = "Job/step already completing or completed";

export const scancel: Shim = {
  name: "scancel",
  summary: "Cancel or signal batch jobs that were submitted to snug.",
  example: "scancel 57 58_3 '59_[1-4]'",
  operands: "[ID...]",
  options: {
    "-n, --name <NAME>": "only those of this name",
    "-p, --partition <NAME>": "only those submitted to this partition",
    "-A, --account <NAME>": "only those submitted with this account",
    "-q, --qos <NAME>": "only those submitted with this QOS",
    "-w, --nodelist <LIST>": "only those on these workers",
    "-t, --state <STATE>": "only those PENDING, or RUNNING",
    "-u, --user <NAME>": "your own name: all of them",
    "--me": "all of them",
    "-s, --signal <SIGNAL>": "send this to what runs under srun, and cancel nothing",
    "-b, --batch": "send it to the script alone",
    "-f, --full": "send it to every process",
    "-Q, --quiet": "a signal for a job that has ended is no error",
    "-v, --verbose": "name each job on stderr",
    "--ctld": "accepted",
    "-h, --help": "print this",
  },
  refused: "admin-comment= cron,c hurry,H interactive,i reservation,R= sibling= wckey=",
  aliases: { jobname: "name" },
  variables: {
    SCANCEL_ACCOUNT: "account",
    SCANCEL_NAME: "name",
    SCANCEL_PARTITION: "partition",
    SCANCEL_QOS: "qos",
    SCANCEL_STATE: "state",
    SCANCEL_USER: "user",
  },
  answer,
};

/** As with Slurm's, cancelling a job that has ended is no error. Unlike there, an unknown id is one. */
async function answer(call: Call): Promise<number> {
  const ids = call.operands.flatMap(itemsOf).map(parseJobId);
  checkChoice(ids, call);
  const states = parseStates(call.list("state") ?? ["all"]);
  const matches = filterOf(call);
  const isWanted = (job: Job): boolean => states.includes(job.code) && matches(job);
  const order = signalOf(call);

  const client = connect();
  const named = await jobsNamed(client, ids);
  const jobs = (ids.length > 0 ? distinct(named.values()) : await openJobs(client)).filter(
    isWanted,
  );
  if (call.has("verbose"))
    for (const line of verboseLines(named, jobs, order)) await complain(line);
  const failures = [...named].flatMap(([{ text }, its]) => {
    if (its.length === 0) return `${text}: Invalid job id specified`;
    const isRunning = its.some(({ code }) => UNDER_WAY.includes(code));
    if (order === null || isRunning || !its.some(isWanted)) return [];
    if (its.some(({ code }) => code === "PD")) return `${text}: Job is pending execution`;
    return call.has("quiet") ? [] : `${text}: ${ENDED}`;
  });
  failures.push(...(await carryOut(client, jobs, order)));
  for (const failure of failures) await complain(`${KILL_ERROR} ${failure}`);
  return failures.length > 0 ? 1 : 0;
}

/** Clients read these words to learn that a cancel was taken, or came too late. */
export function verboseLines(
  named: Map<JobId, Job[]>,
  jobs: Job[],
  order: SignalOrder | null,
): string[] {
  const chosen = new Set(jobs.map(({ run }) => run.id));
  const typed = [...named].filter(([, its]) => its.some(({ run }) => chosen.has(run.id)));
  const ids = named.size > 0 ? typed.map(([{ text }]) => text) : jobs.map(({ id }) => id);
  if (order !== null) {
    const number = constants.signals[order.signal as NodeJS.Signals];
    return ids.map((id) => `scancel: Signal ${number} to job ${id}`);
  }
  const late = typed.filter(([, its]) => its.every(({ ended }) => ended !== null));
  return [
    ...ids.map((id) => `scancel: Terminating job ${id}`),
    ...late.map(([{ text }]) => `${KILL_ERROR} ${text}: ${ENDED}`),
  ];
}

function checkChoice(ids: JobId[], call: Call): void {
  if (ids.length === 0 && !call.has(...FILTERS)) {
    throw new InputError("No job identification provided; give ids, or --me for all");
  }
  const step = ids.find((id) => id.step !== undefined);
  if (step !== undefined) throw unsupported(`one step, as in ${step.text}`, "scancel");
  const other = call.list("user")?.find((user) => user !== USER && user !== String(UID));
  if (other !== undefined) {
    throw new InputError(`snug knows no jobs of ${excerpt(other)}; give --me for your own`);
  }
}

/** Null cancels. So does KILL, as in Slurm. */
function signalOf(call: Call): SignalOrder | null {
  const signal = blaming("--signal", () => parseSignal(call.last("signal") ?? "KILL"));
  if (signal === "SIGKILL") return null;
  return { signal, to: call.has("full") ? "all" : call.has("batch") ? "command" : "steps" };
}

/** Returns what went wrong. */
async function carryOut(client: Client, jobs: Job[], order: SignalOrder | null): Promise<string[]> {
  const reached = jobs.filter(
    ({ code }) => UNDER_WAY.includes(code) || (code === "PD" && order === null),
  );
  const runs = reached.map(({ run }) => run.id);
  if (runs.length === 0) return [];
  if (order === null) return client.cancel({ runs }).then(() => []);
  const { skipped } = await client.call("POST /v1/signal", { runs, ...order });
  return skipped.map(({ id, why }) => `${id}: ${why}`);
}
