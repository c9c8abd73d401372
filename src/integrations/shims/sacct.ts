/** The `sacct` shim. It reports the batch jobs that snug has not yet pruned. */
import { blaming } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { safeText } from "../../core/safe-text.js";
import { connect } from "../../shell/connect.js";
import { printLines, say } from "../../shell/output/print.js";
import type { Call, Shim } from "./call.js";
import { distinct, filterOf, jobsNamed, jobsSince, parseJobId, type JobId } from "./find-jobs.js";
import { explainWaits, parseStates, type Job, type StateCode } from "./job-facts.js";
import { parseTime, SIZE_UNITS } from "./notation.js";
import { parseFields, SACCT_FIELDS, type AccountField, type AccountRow } from "./sacct-fields.js";

const FORMATS = {
  brief: "JobID,State,ExitCode",
  long: "JobID,JobIDRaw,JobName,Partition,MaxRSS,MaxRSSNode,NTasks,AllocCPUS,Elapsed,State,ExitCode,ReqMem,ReqTRES,AllocTRES",
  usual: "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode",
};

export const sacct: Shim = {
  name: "sacct",
  summary: "Report on the batch jobs that were submitted to snug: today's, unless told which.",
  example: "sacct -j 57 -P -o JobID,State,ExitCode,MaxRSS",
  options: {
    "-j, --jobs <LIST>": "only these ids, of any age",
    "--name <LIST>": "only these names",
    "-s, --state <LIST>": "only those in these states between the two times",
    "-S, --starttime <TIME>": "like 2026-03-01T08:00 or now-2days",
    "-E, --endtime <TIME>": "likewise",
    "-r, --partition <LIST>": "only those submitted to these partitions",
    "-A, --account <LIST>": "only those submitted with these accounts",
    "-q, --qos <LIST>": "only those submitted with these QOSs",
    "-N, --nodelist <LIST>": "only those on these workers",
    "-u, --user <LIST>": "only these users' jobs; every job counts as yours",
    "-X, --allocations": "leave out the line of the step batch",
    "-o, --format <LIST>": "the fields, like JobID,State%20",
    "-b, --brief": "only the id, state and exit code",
    "-l, --long": "more fields",
    "-e, --helpformat": "list the fields",
    "-n, --noheader": "print no header",
    "-p, --parsable": "end each field with a bar",
    "-P, --parsable2": "put a bar between fields",
    "--delimiter <TEXT>": "in place of the bar",
    "--units <UNIT>": "of sizes: K, M, G, T or P",
    "--noconvert": "give requests in M, and peaks in bytes",
    "--array": "accepted: each task has a line anyway",
    "-D, --duplicates": "accepted: only the latest attempt is shown all the same",
    "-a, --allusers": "accepted",
    "-L, --allclusters": "accepted",
    "--local": "accepted",
    "-h, --help": "print this",
  },
  refused: `associations,x= batch-script,B completion,c constraints,C= env-vars
    expand-patterns federation file,f= flags,F= gid,g= group= json? ncpus,I= nnodes,i= reason,R=
    timelimit-max,K= timelimit-min,k= truncate,T wckeys,W= whole-hetjob? yaml?`,
  aliases: { accounts: "account", fields: "format", uid: "user" },
  variables: { SACCT_FORMAT: "format" },
  answer,
};

async function answer(call: Call): Promise<number> {
  if (call.has("helpformat")) {
    printLines(SACCT_FIELDS.map(({ name }) => name));
    return 0;
  }
  const layout = (["brief", "long"] as const).find((name) => call.has(name));
  const names = [...(layout ? FORMATS[layout].split(",") : []), ...(call.list("format") ?? [])];
  const asked = (names.length > 0 ? names : FORMATS.usual.split(",")).flatMap(parseFields);
  const fields = call.has("jobs") ? asked : namingTasks(asked);
  const unit = unitOf(call);
  const hasPeakInBytes = call.has("noconvert") && !call.has("units");
  const window = windowOf(call, Date.now());
  const isWanted = filterOf(call);
  const ids = call.list("jobs")?.map(parseJobId);

  const client = connect();
  const named = ids && (await jobsNamed(client, ids));
  const found = named ? distinct(named.values()) : await jobsSince(client, window.start);
  const jobs = found.filter((job) => isWanted(job) && isInWindow(job, window));
  if (fields.some(({ name }) => name === "Reason")) await explainWaits(client, jobs);
  const isShown = named ? stepFilter(named) : () => true;
  const rows = jobs
    .flatMap((job) => [false, true].map((isStep) => ({ job, isStep, unit, hasPeakInBytes })))
    .filter(({ job, isStep }) => !isStep || (job.attempt && !call.has("allocations")))
    .filter(isShown);
  printLines(tableOf(fields, rows, call));

  // Slurm's is silent here, and a client would take a job that is not listed to have succeeded.
  const unknown = [...(named ?? [])].filter(([, its]) => its.length === 0);
  for (const [id] of unknown) say(`sacct: snug has no job ${id.text}`);
  return unknown.length > 0 && found.length === 0 ? 1 : 0;
}

/**
 * An array's id is its first task's under snug, and its last task's under Slurm. A client that sees
 * only raw ids would take the array to be over too soon, so it is given ids like `57_3`.
 */
export function namingTasks(fields: AccountField[]): AccountField[] {
  const [id] = parseFields("JobID");
  if (id === undefined || fields.some(({ name }) => name === id.name)) return fields;
  return fields.map((field) =>
    field.name === "JobIDRaw" ? { ...field, valueOf: id.valueOf } : field,
  );
}

function unitOf(call: Call): string | undefined {
  const typed = call.last("units")?.toUpperCase() ?? (call.has("noconvert") ? "M" : undefined);
  if (typed === undefined || SIZE_UNITS.includes(typed)) return typed;
  throw new InputError(`--units: give one of ${SIZE_UNITS.join(" ")}`);
}

export interface TimeWindow {
  start: number;
  end: number;
  states: StateCode[] | undefined;
}

/** The defaults are those under DEFAULT TIME WINDOW in sacct's manual. */
export function windowOf(call: Call, now: number): TimeWindow {
  const [start, end] = ["starttime", "endtime"].map((name) => {
    const typed = call.last(name);
    return typed === undefined ? undefined : blaming(`--${name}`, () => parseTime(typed, now));
  });
  const words = call.list("state");
  const usualStart = words ? now : parseTime("today", now);
  return {
    start: start ?? (call.has("jobs") ? 0 : usualStart),
    // Slurm counts in whole seconds.
    end: (end ?? (words && start) ?? Infinity) + 999,
    states: words && parseStates(words),
  };
}

export function isInWindow(job: Job, { start, end, states }: TimeWindow): boolean {
  const { submitted, started, ended } = job;
  const overlaps = (from: number | null, to: number | null): boolean =>
    from !== null && from <= end && (to ?? Infinity) >= start;
  const wasIn = (state: StateCode): boolean => {
    if (state === "PD") return overlaps(submitted, started ?? ended);
    if (state === "R") return overlaps(started, ended);
    return state === job.code && (ended === null || overlaps(ended, ended));
  };
  return states?.some(wasIn) ?? overlaps(submitted, ended);
}

/** `57.batch` names that step alone. snug records no others. */
function stepFilter(named: Map<JobId, Job[]>): (row: AccountRow) => boolean {
  const runsWith = (step: string | undefined): Set<number> =>
    new Set(
      [...named].flatMap(([id, jobs]) => (id.step === step ? jobs : [])).map(({ run }) => run.id),
    );
  const [whole, scripts] = [runsWith(undefined), runsWith("batch")];
  return ({ job, isStep }) => whole.has(job.run.id) || (isStep && scripts.has(job.run.id));
}

function tableOf(fields: AccountField[], rows: AccountRow[], call: Call): string[] {
  const cells = rows.map((row) =>
    fields.map(({ valueOf }) => safeText(String(valueOf(row) ?? ""))),
  );
  const titles = call.has("noheader") ? [] : [fields.map(({ name }) => name)];
  if (call.has("parsable", "parsable2")) {
    const bar = call.last("delimiter") ?? "|";
    return [...titles, ...cells].map((line) => line.join(bar) + (call.has("parsable2") ? "" : bar));
  }
  const header = titles.flatMap(() => [
    fields.map(({ name, width }) => name.slice(0, Math.abs(width) || undefined)),
    fields.map(({ name, width }) => "-".repeat(Math.abs(width) || name.length)),
  ]);
  return [...header, ...cells].map((line) =>
    line.map((text, index) => `${fitted(text, fields[index]?.width ?? 0)} `).join(""),
  );
}

/** A text that is cut ends with a plus. */
function fitted(text: string, width: number): string {
  const room = Math.abs(width) || text.length;
  const shown = text.length > room ? `${text.slice(0, room - 1)}+` : text;
  return width < 0 ? shown.padEnd(room) : shown.padStart(room);
}
