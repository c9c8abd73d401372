/** The `squeue` shim. It lists the runs that came through `sbatch`. */
import type { Client } from "../../client/client.js";
import { connect } from "../../shell/connect.js";
import { printLines, say } from "../../shell/output/print.js";
import { complain, OWN_NAME, type Call, type Shim } from "./call.js";
import { columnsOf, lineOf, orderBy } from "./columns.js";
import {
  distinct,
  filterOf,
  jobsNamed,
  jobsOf,
  jobsSince,
  openJobs,
  parseJobId,
  REMEMBERED_MS,
} from "./find-jobs.js";
import { explainWaits, parseStates, UNDER_WAY, type Job, type StateCode } from "./job-facts.js";
import { dateLine } from "./notation.js";
import { SQUEUE_FIELDS, UNCONVERTED_FIELDS } from "./squeue-fields.js";

const FORMATS = {
  long: "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R",
  start: "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R",
  usual: "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R",
};
/** Of the successes, and again of the others, whatever their age. */
const LISTED_ENDED_RUNS = 1000;

export const UNKNOWN_JOB = "slurm_load_jobs error: Invalid job id specified";

export const squeue: Shim = {
  name: "squeue",
  summary: "List the batch jobs that were submitted to snug.",
  example: "squeue --noheader -o '%i %t' -t all",
  options: {
    "-h, --noheader": "print no header",
    "-o, --format <FORMAT>": "the fields by letter, like '%.8i %T'",
    "-O, --Format <LIST>": "the fields by name, like JobID,State:.12",
    "-l, --long": "with the whole state and the time limit",
    "--start": "only pending jobs",
    "-S, --sort <LIST>": "the order, like t,-i",
    "-t, --states <LIST>": "only these states, or all (PD,R)",
    "-j, --jobs <LIST>": "only these ids",
    "-n, --name <LIST>": "only these names",
    "-p, --partition <LIST>": "only those submitted to these partitions",
    "-A, --account <LIST>": "only those submitted with these accounts",
    "-q, --qos <LIST>": "only those submitted with these QOSs",
    "-w, --nodelist <LIST>": "only those on these workers",
    "-u, --user <LIST>": "only these users' jobs; every job counts as yours",
    "--me": "accepted",
    "-r, --array": "accepted: each task has a line anyway",
    "-a, --all": "accepted",
    "--hide": "accepted",
    "--local": "accepted",
    "--only-job-state": "accepted",
    "--noconvert": "give memory in M",
  },
  refused: `expand-patterns federation iterate,i= json? licenses,L= notme priority,P
    reservation,R= running-over= running-under= sibling steps,s? yaml?`,
  aliases: { accounts: "account", partitions: "partition", users: "user", nodes: "nodelist" },
  variables: {
    SQUEUE_ACCOUNT: "account",
    SQUEUE_NAMES: "name",
    SQUEUE_PARTITION: "partition",
    SQUEUE_QOS: "qos",
    SQUEUE_SORT: "sort",
    SQUEUE_STATES: "states",
    SQUEUE_USERS: "user",
    SQUEUE_FORMAT: "format",
  },
  answer,
};

const OPEN: StateCode[] = ["PD", ...UNDER_WAY];

async function answer(call: Call): Promise<number> {
  const layout = (["long", "start"] as const).find((name) => call.has(name)) ?? "usual";
  const fields = call.has("noconvert") ? UNCONVERTED_FIELDS : SQUEUE_FIELDS;
  const columns = columnsOf(fields, call, FORMATS[layout]);
  const order = orderBy(SQUEUE_FIELDS, call.list("sort") ?? []);
  const states = parseStates(call.list("states") ?? (call.has("start") ? ["PD"] : OPEN));
  const isWanted = filterOf(call);
  const client = connect();
  const wantsEnded = states.some((state) => !OPEN.includes(state));
  const found = await (call.has("jobs") ? namedJobs : listedJobs)(client, call, wantsEnded);
  if (found === null) return complain(UNKNOWN_JOB);
  const jobs = found.filter((job) => states.includes(job.code) && isWanted(job));
  await explainWaits(client, jobs);
  const header = [
    ...(call.has("long") ? [dateLine(Date.now())] : []),
    ...(call.has("clusters") ? [`CLUSTER: ${OWN_NAME}`] : []),
    lineOf(columns, null),
  ];
  const lines = jobs.sort(order).map((job) => lineOf(columns, job));
  printLines(call.has("noheader") ? lines : [...header, ...lines]);
  return 0;
}

/**
 * Null where Slurm would fail: one id was given, and it is unknown or its job is long over. Some
 * clients take a success to mean that the job is alive.
 */
async function namedJobs(client: Client, call: Call, wantsEnded: boolean): Promise<Job[] | null> {
  const named = await jobsNamed(client, (call.list("jobs") ?? []).map(parseJobId));
  const jobs = distinct(named.values());
  const since = wantsEnded ? 0 : Date.now() - REMEMBERED_MS;
  if (named.size === 1 && jobs.every(({ ended }) => ended !== null && ended < since)) return null;
  for (const [id, its] of named) if (its.length === 0) say(`squeue: snug has no job ${id.text}`);
  return jobs;
}

async function listedJobs(client: Client, call: Call, wantsEnded: boolean): Promise<Job[]> {
  if (!wantsEnded) return openJobs(client);
  if (call.has("name")) return jobsSince(client, 0);
  const newest = await Promise.all([
    client.runs({ states: ["succeeded"], limit: LISTED_ENDED_RUNS }),
    client.runs({ states: ["failed", "cancelled"], limit: LISTED_ENDED_RUNS }),
  ]);
  return distinct([...newest.map(jobsOf), await jobsSince(client, Date.now() - REMEMBERED_MS)]);
}
