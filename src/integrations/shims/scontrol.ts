/** The `scontrol` shim. */
import { hostname } from "node:os";
import type { Changed } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { connect } from "../../shell/connect.js";
import { print, printLines } from "../../shell/output/print.js";
import { VERSION_LINE } from "../sbatch/version.js";
import { complain, itemsOf, OWN_NAME, unsupported, type Call, type Shim } from "./call.js";
import { distinct, jobsNamed, jobsSince, parseJobId, REMEMBERED_MS } from "./find-jobs.js";
import { explainWaits, UNDER_WAY, type Job } from "./job-facts.js";
import { hostsOf, listNodes } from "./nodes.js";
import { configLines, jobRecord, nodeRecord, partitionRecord } from "./scontrol-show.js";
import { UNKNOWN_JOB } from "./squeue.js";

type Action = (call: Call, words: string[]) => Promise<number>;

/** A word may be cut short as far as its bar, and be in any case. */
const JOB_ACTIONS: Record<string, Action> = {
  "sho|w j|obs": showJobs,
  "sho|w jobi|d": showJobs,
  "ho|ld": (_, ids) => steer(ids, hold),
  "uh|old": (_, ids) => steer(ids, hold),
  "rel|ease": (_, ids) => steer(ids, release),
  "req|ueue": (_, ids) => steer(ids, requeue),
};
const CLUSTER_ACTIONS: Record<string, Action> = {
  "sho|w n|odes": showNodes,
  "sho|w p|artitions": showPartitions,
  "sho|w c|onfig": () => printed(configLines(Date.now())),
  "sho|w hostn|ames": showHosts,
  "pi|ng": ping,
  "vers|ion": () => printed([VERSION_LINE.trim()]),
};

export const scontrol: Shim = {
  name: "scontrol",
  summary:
    "Show or steer batch jobs that were submitted to snug. The commands are hold, release and " +
    "requeue with ids; show job, node, partition, hostnames and config; ping; and version.",
  example: "scontrol show job 57",
  operands: "COMMAND",
  options: {
    "-o, --oneliner": "a line for each record",
    "-a, --all": "accepted",
    "-d, --details": "accepted",
    "-Q, --quiet": "accepted",
    "--hide": "accepted",
    "--local": "accepted",
    "-h, --help": "print this",
  },
  refused: "federation future,F json? sibling uid,u= yaml?",
  answer(call) {
    const found = actionOf({ ...JOB_ACTIONS, ...CLUSTER_ACTIONS }, call.operands);
    if (found !== null) return found.action(call, found.words);
    if (call.operands.length === 0) throw new InputError("give a command, such as show job 57");
    throw unsupported(`"${call.operands.join(" ")}"`, "scontrol");
  },
};

/** Whether the answer has no job's id in it, so that a real cluster may give it. */
export function isAboutCluster(args: string[]): boolean {
  const words = args.filter(
    (word, index) => !word.startsWith("-") && !/^(-M|--clusters?)$/.test(args[index - 1] ?? ""),
  );
  const others = /^show (hostl|res|lic|topo|fed|assoc|burst)/i;
  return actionOf(CLUSTER_ACTIONS, words) !== null || others.test(words.join(" "));
}

function actionOf(
  actions: Record<string, Action>,
  operands: string[],
): { action: Action; words: string[] } | null {
  // `show job=57` is `show job 57`.
  const words = operands.flatMap((word, index) =>
    index === 1 && /^sho/i.test(operands[0] ?? "") ? word.split("=") : word,
  );
  for (const [written, action] of Object.entries(actions)) {
    const keywords = written.split(" ");
    const isMeant = keywords.every((keyword, index) => {
      const word = words[index]?.toLowerCase() ?? "";
      return word.length >= keyword.indexOf("|") && keyword.replace("|", "").startsWith(word);
    });
    if (isMeant) return { action, words: words.slice(keywords.length) };
  }
  return null;
}

function printed(lines: string[]): Promise<number> {
  printLines(lines.map(safeText));
  return Promise.resolve(0);
}

function printRecords(call: Call, records: string[][]): number {
  const [between, after] = call.has("oneliner") ? [" ", "\n"] : ["\n   ", "\n\n"];
  print(records.map((lines) => lines.map(safeText).join(between) + after).join(""));
  return 0;
}

async function showJobs(call: Call, words: string[]): Promise<number> {
  const ids = words.flatMap(itemsOf).map(parseJobId);
  const client = connect();
  const lists = ids.length > 0 ? [...(await jobsNamed(client, ids)).values()] : null;
  if (lists?.some((jobs) => jobs.length === 0)) return complain(UNKNOWN_JOB);
  const jobs = lists ? distinct(lists) : await jobsSince(client, Date.now() - REMEMBERED_MS);
  if (jobs.length === 0) return printed(["No jobs in the system"]);
  await explainWaits(client, jobs);
  return printRecords(call, jobs.map(jobRecord));
}

async function showNodes(call: Call, words: string[]): Promise<number> {
  const names = words.flatMap(hostsOf);
  const workers = await listNodes();
  const unknown = names.find((name) => !workers.some((worker) => worker.name === name));
  if (unknown !== undefined) return printed([`Node ${unknown} not found`]).then(() => 1);
  const shown = workers.filter(({ name }) => names.length === 0 || names.includes(name));
  return printRecords(call, shown.map(nodeRecord));
}

async function showPartitions(call: Call, [name = OWN_NAME]: string[]): Promise<number> {
  return printRecords(call, [partitionRecord(name, await listNodes())]);
}

function showHosts(_: Call, [list = process.env.SLURM_JOB_NODELIST]: string[]): Promise<number> {
  if (!list) throw new InputError("host list is empty; give one, or call this in a job");
  return printed(hostsOf(list));
}

async function ping(): Promise<number> {
  await connect().status();
  return printed([`Slurmctld(primary) at ${hostname()} is UP`]);
}

/** Which jobs a command leaves alone, which it refuses and in what words, and its call for the rest. */
interface Steering {
  changes(job: Job): boolean;
  refusal(job: Job): string | null;
  send(client: Client, runs: number[]): Promise<Changed>;
}

const FINISHED = "Job has already finished";

const hold: Steering = {
  changes: ({ code }) => code === "PD",
  refusal: ({ code }) =>
    UNDER_WAY.includes(code) ? "Job is no longer pending execution" : FINISHED,
  send: (client, runs) => client.callRepeatably("POST /v1/hold", { runs }),
};

const release: Steering = {
  changes: ({ run }) => run.blocked_by === "hold",
  refusal: ({ ended }) => (ended === null ? null : FINISHED),
  send: (client, runs) => client.call("POST /v1/release", { runs }),
};

const requeue: Steering = {
  changes: ({ code }) => code !== "PD" && code !== "CD",
  refusal: ({ code }) =>
    code === "PD" ? "Job is pending execution" : "snug starts nothing again after a success",
  send(client, runs) {
    // A job that requeues itself is stopped at once, and would take this call to have failed.
    process.on("SIGTERM", () => {});
    return client.retry({ runs, restart: true });
  },
};

/** An array's id is refused only if the command suits none of its tasks. */
async function steer(words: string[], steering: Steering): Promise<number> {
  const ids = words.flatMap((word) => itemsOf(word.replace(/^job(id)?=/i, ""))).map(parseJobId);
  if (ids.length === 0) throw new InputError("give the ids of the jobs");
  const client = connect();
  const named = await jobsNamed(client, ids);
  const failures = [...named].flatMap(([{ text }, jobs]) => {
    const refusals = jobs.map((job) => (steering.changes(job) ? null : steering.refusal(job)));
    return refusals.includes(null)
      ? []
      : `${refusals[0] ?? "Invalid job id specified"} for job ${text}`;
  });
  const runs = distinct(named.values()).flatMap((job) => (steering.changes(job) ? job.run.id : []));
  const { skipped } = runs.length > 0 ? await steering.send(client, runs) : { skipped: [] };
  failures.push(...skipped.map(({ id, why }) => `Job ${id} is left as it is: ${why}`));
  for (const failure of failures) await complain(failure);
  return failures.length > 0 ? 1 : 0;
}
