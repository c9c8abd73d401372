import { NO_FAILURES, type Source } from "../record.js";
import type { RowReader, TableFormat } from "../table/format.js";
import { LACKS_DIGITS, type Row } from "../table/row.js";
import {
  cpuCount,
  durationInSeconds,
  memoryInBytes,
  positive,
  timeInSeconds,
  totalInBytes,
} from "../table/values.js";

const NUMERIC = [
  "input_bytes",
  "requested_memory_bytes",
  "peak_memory_bytes",
  "runtime_seconds",
  "requested_cpus",
  "mean_cpus",
  "start_seconds",
  "end_seconds",
];

/** A plain table of successful runs, for records that come from anywhere else. */
export const TRACE: TableFormat = {
  title: "a table of runs",
  columns: ["job", ...NUMERIC],
  needs: [["job"], ["peak_memory_bytes"]],
  remedy: "give each run's name under job, and its peak under peak_memory_bytes",
  peaks: ["peak_memory_bytes"],
  numeric: NUMERIC,
  open,
};

function open(row: Row, source: Source): RowReader {
  const columns = {
    job: row.column("job"),
    sample: row.column("sample"),
    attempt: row.column("attempt"),
    input: row.column("input_bytes"),
    memory: row.column("requested_memory_bytes"),
    peak: row.column("peak_memory_bytes"),
    runtime: row.column("runtime_seconds"),
    cpus: row.column("requested_cpus"),
    meanCpus: row.column("mean_cpus"),
    start: row.column("start_seconds"),
    end: row.column("end_seconds"),
  };
  const take = (): void => {
    const peakMemoryBytes = row.strict(columns.peak, memoryInBytes);
    const job = row.text(columns.job);
    if (Number.isNaN(peakMemoryBytes)) return row.reject(columns.peak, job);
    const inputBytes = row.value(columns.input, totalInBytes);
    const runtimeSeconds = row.value(columns.runtime, durationInSeconds);
    const startSeconds = row.value(columns.start, timeInSeconds);
    const attempt = positive(row.value(columns.attempt, cpuCount));
    const retried = (attempt ?? 1) > 1;
    const requestedMemoryBytes = positive(row.value(columns.memory, memoryInBytes));
    source.run({
      format: "trace",
      job,
      nameKind: "given",
      outcome: "succeeded",
      inputBytes,
      sample: source.options.times ? row.text(columns.sample) || null : null,
      task: null,
      attempt,
      retried,
      firstRequestBytes: retried ? null : requestedMemoryBytes,
      earlierFailures: NO_FAILURES,
      exitCode: null,
      timeLimitSeconds: null,
      requestedMemoryBytes,
      peakMemoryBytes,
      runtimeSeconds,
      startSeconds,
      endSeconds: source.options.times ? row.value(columns.end, timeInSeconds) : null,
      requestedCpus: positive(row.value(columns.cpus, cpuCount)),
      meanCpus: row.value(columns.meanCpus, cpuCount),
      nodes: 1,
      parallel: false,
      identity: [job, inputBytes, peakMemoryBytes, runtimeSeconds, startSeconds],
      unique: false,
      warning: row.mayLackDigits ? LACKS_DIGITS : null,
    });
  };
  return { take, identify: (cells) => ({ mentions: cells }) };
}
