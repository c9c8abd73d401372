import { executorExitCode, KILLED_EXIT, ranToLimit } from "../endings.js";
import { NO_FAILURES, type RecordedRun, type Source } from "../record.js";
import type { RowReader, TableFormat } from "../table/format.js";
import { LACKS_DIGITS, type Row } from "../table/row.js";
import {
  cpuCount,
  durationInMs,
  memoryInBytes,
  percentAsCpus,
  positive,
  timeInMs,
} from "../table/values.js";

const NUMERIC = ["memory", "peak_rss", "rss", "peak_vmem", "%cpu", "realtime", "duration"];
const FIELDS =
  "hash,name,tag,status,exit,attempt,cpus,memory,time,start,complete,realtime,%cpu,peak_rss";
const REMEDY = `put trace.fields = '${FIELDS}' in nextflow.config, and run with -with-trace`;
/** Nextflow reads the two from different counters, and may round them. */
const RSS_SLACK = 1.1;
const TAG = / \((.*)\)$/s;

const OUTCOMES = new Map<string, RecordedRun["outcome"]>([
  ["COMPLETED", "succeeded"],
  ["CACHED", "succeeded"],
  ["FAILED", "failed"],
  ["ABORTED", "cancelled"],
  ["NEW", "unfinished"],
  ["SUBMITTED", "unfinished"],
  ["RUNNING", "unfinished"],
]);

export const NEXTFLOW: TableFormat = {
  title: "a Nextflow trace",
  columns: ["task_id", "hash", "native_id", "process", "name", "status", "exit", ...NUMERIC],
  needs: [
    ["name", "process"],
    ["peak_rss", "rss"],
  ],
  remedy: REMEDY,
  peaks: ["peak_rss", "rss"],
  numeric: NUMERIC,
  freeText: { name: /^\S+ \(.*\)$/s, script: /\n/ },
  multiline: ["script", "env"],
  open,
};

function open(row: Row, source: Source): RowReader {
  const columns = {
    hash: row.column("hash"),
    process: row.column("process"),
    name: row.column("name"),
    tag: row.column("tag"),
    attempt: row.column("attempt"),
    limit: row.column("time"),
    status: row.column("status"),
    exit: row.column("exit"),
    submit: row.column("submit", "start"),
    memory: row.column("memory"),
    peak: row.column("peak_rss", "rss"),
    rss: row.column("peak_rss") && row.column("rss"),
    runtime: row.column("realtime", "duration"),
    cpus: row.column("cpus"),
    load: row.column("%cpu"),
  };
  const readTimes = source.options.times ? timesReader(row) : null;
  const hasPeaks = row.column("peak_rss") !== null;
  const hasRealtime = row.column("realtime") !== null;
  noteGaps(row, source);

  // In `name`, a task with no tag has its number instead, which the tag column leaves out.
  const sampleOf = (name: string): string | null =>
    (columns.tag === null ? TAG.exec(name)?.[1] : row.text(columns.tag)) || null;

  const warningFor = (peak: number | null): string | null => {
    if (!hasPeaks)
      return "the trace has rss but no peak_rss, so peaks may be higher; add peak_rss to trace.fields";
    if (row.mayLackDigits) return LACKS_DIGITS;
    const rss = row.value(columns.rss, memoryInBytes) ?? 0;
    return rss > (peak ?? Infinity) * RSS_SLACK
      ? "a task's peak_rss is below its rss, which cannot be true, so the advice may be too low"
      : null;
  };

  const take = (): void => {
    const name = row.text(columns.name);
    const job = row.text(columns.process) || withoutTag(name);
    const status = row.text(columns.status).toUpperCase();
    const outcome = outcomeOf(status, row.text(columns.exit));
    if (outcome === null) return row.reject(columns.status, job);
    const peak = row.strict(columns.peak, memoryInBytes);
    if (Number.isNaN(peak)) return row.reject(columns.peak, job);
    const hash = row.text(columns.hash);
    const runtimeSeconds = row.value(columns.runtime, durationInMs);
    const times = readTimes?.(runtimeSeconds);
    const attempt = positive(row.value(columns.attempt, cpuCount));
    const retried = (attempt ?? 1) > 1;
    const requestedMemoryBytes = positive(row.value(columns.memory, memoryInBytes));
    const timeLimitSeconds = positive(row.value(columns.limit, durationInMs));
    // Exit codes do not tell: sites end a task at its time limit with 137, 140 or 143.
    const hasFailed = outcome === "failed" || outcome === "out_of_memory";
    const isTimeOut = hasFailed && hasRealtime && ranToLimit(runtimeSeconds, timeLimitSeconds);
    source.run({
      format: "nextflow",
      job,
      nameKind: "process",
      outcome: isTimeOut ? "timed_out" : outcome,
      inputBytes: null,
      sample: source.options.times ? sampleOf(name) : null,
      task: name || `${job} (${row.text(columns.tag)})`,
      attempt,
      retried,
      firstRequestBytes: retried ? null : requestedMemoryBytes,
      earlierFailures: NO_FAILURES,
      exitCode: outcome === "succeeded" ? null : executorExitCode(Number(row.text(columns.exit))),
      timeLimitSeconds,
      requestedMemoryBytes,
      peakMemoryBytes: positive(peak),
      runtimeSeconds,
      startSeconds: times?.start ?? null,
      endSeconds: times?.end ?? null,
      requestedCpus: positive(row.value(columns.cpus, cpuCount)),
      meanCpus: row.value(columns.load, percentAsCpus),
      nodes: 1,
      parallel: false,
      // A resumed pipeline numbers its tasks anew, so task_id is no part of this.
      identity: hash
        ? [job, hash, peak]
        : [name || job, row.text(columns.submit), peak, runtimeSeconds],
      roundedIdentity: hash && peak ? [job, hash, inHumanUnits(peak)] : undefined,
      unique: hash !== "" && status === "CACHED",
      warning: warningFor(peak),
    });
  };
  return { take, identify: (cells) => ({ mentions: cells.map(withoutTag) }) };
}

function outcomeOf(status: string, exit: string): RecordedRun["outcome"] | null {
  const code = Number(exit);
  const byExit = code === 0 ? "succeeded" : "failed";
  const outcome = status === "" ? byExit : (OUTCOMES.get(status) ?? null);
  // Nextflow itself kills the tasks that it aborts.
  return code === KILLED_EXIT && outcome !== "cancelled" ? "out_of_memory" : outcome;
}

/** `ALIGN (sample 1)` is a task of the process `ALIGN`. */
function withoutTag(name: string): string {
  const tagAt = name.indexOf(" (");
  return tagAt < 0 ? name : name.slice(0, tagAt);
}

/** A size as the default trace has it: to a tenth of its unit, and a tie to the even tenth. */
function inHumanUnits(bytes: number): number {
  let unit = 1;
  while (unit * 1024 <= bytes) unit *= 1024;
  const tenths = (bytes * 10) / unit;
  const rounded = tenths % 2 === 0.5 ? Math.floor(tenths) : Math.round(tenths);
  return Math.round((rounded / 10) * unit);
}

type Times = { start: number | null; end: number | null };

/** The default trace has neither start nor complete, but `duration` runs from submit to complete. */
function timesReader(row: Row): (runtimeSeconds: number | null) => Times {
  const submit = row.column("submit");
  const start = row.column("start");
  const complete = row.column("complete");
  const duration = row.column("duration");
  return (runtimeSeconds) => {
    const started = row.value(start, timeInMs);
    const end =
      row.value(complete, timeInMs) ??
      sum(row.value(submit, timeInMs), row.value(duration, durationInMs)) ??
      sum(started, runtimeSeconds);
    return { start: started ?? sum(end, -(runtimeSeconds ?? 0)), end };
  };
}

function sum(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : a + b;
}

function noteGaps(row: Row, source: Source): void {
  if (row.column("memory") === null) {
    source.note(
      "no memory",
      `${source.path} does not say what memory was requested; to record it, ${REMEDY}`,
    );
  }
  if (row.column("status", "exit") === null) {
    source.note(
      "no status",
      `${source.path} has no status or exit column, so every task counts as a success`,
    );
  }
  if (row.column("realtime") === null && row.column("duration") !== null) {
    source.note(
      "no realtime",
      `${source.path} has no realtime column, so its hours include time spent waiting`,
    );
  }
}
