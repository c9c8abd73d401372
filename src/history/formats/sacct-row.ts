import { slurmExitCode } from "../endings.js";
import type { Source } from "../record.js";
import type { Column, Row } from "../table/row.js";
import {
  cpuCount,
  cpuSeconds,
  durationInWholeSeconds,
  memoryInBytes,
  positive,
  timeInSeconds,
  totalInBytes,
  totalInMib,
  valueParser,
  type ValueParser,
} from "../table/values.js";
import { jobName, outcomeOfState, type SacctJob } from "./sacct-job.js";
import { isStandardStep, type Outcome, type SacctStep, type StepSpan } from "./sacct-steps.js";

/** A cut leaves a column's width of text, and the narrowest default is 10. `g++` is a name. */
const CUT_NAME = /^.{6,}[^+]\+$/s;

/** Slurm shortens large counts too: 2K nodes are 2048. */
const slurmCount = valueParser(
  (text, mark) =>
    text.endsWith("K") ? cpuCount(text.slice(0, -1), mark) * 1024 : cpuCount(text, mark),
  cpuCount.plain,
);

/** Before 21.08 a request ends in `c` for each CPU or `n` for each node. Since then it is a total. */
const requestAmount = valueParser(
  (text, mark) => totalInMib(text.replace(/[cn?]$/i, ""), mark),
  totalInMib.plain,
);

export interface StepRow extends SacctStep {
  /** What tells it from its job's other steps. */
  id: string;
}

/** Reads the current row of sacct's text as a job or as a step. */
export class SacctRow {
  readonly columns;

  constructor(
    private readonly row: Row,
    private readonly source: Source,
  ) {
    this.columns = {
      id: row.column("JobID", "JobIDRaw"),
      name: row.column("JobName"),
      comment: row.column("Comment"),
      state: row.column("State"),
      exit: row.column("ExitCode"),
      start: row.column("Start"),
      end: row.column("End"),
      elapsed: row.column("ElapsedRaw", "Elapsed"),
      limit: row.column("Timelimit"),
      limitMinutes: row.column("TimelimitRaw"),
      totalCpu: row.column("TotalCPU"),
      userCpu: row.column("UserCPU"),
      systemCpu: row.column("SystemCPU"),
      memory: row.column("ReqMem"),
      tres: row.column("AllocTRES", "ReqTRES"),
      cpus: row.column("AllocCPUS", "NCPUS", "ReqCPUS"),
      nodes: row.column("NNodes", "AllocNodes", "ReqNodes"),
      tasks: row.column("NTasks"),
      maxRss: row.column("MaxRSS"),
      meanRss: row.column("AveRSS"),
      maxUsage: row.column("TRESUsageInMax"),
      totalUsage: row.column("TRESUsageInTot"),
    };
  }

  /** Null for a state that snug does not know. */
  outcome(): Outcome | null {
    const { row, columns } = this;
    if (columns.state !== null) return outcomeOfState(row.text(columns.state));
    return /^(0+:0+)?$/.test(row.text(columns.exit)) ? "succeeded" : "failed";
  }

  jobName(): string {
    return jobName(this.row.text(this.columns.name), this.row.text(this.columns.comment));
  }

  job(id: string, outcome: Outcome): SacctJob {
    const { row, columns } = this;
    const nodes = this.nodes();
    const totalCpus = this.cpus();
    const timed = this.source.options.times || columns.elapsed === null;
    const startSeconds = timed ? row.value(columns.start, timeInSeconds) : null;
    const endSeconds = timed ? row.value(columns.end, timeInSeconds) : null;
    const between = startSeconds === null || endSeconds === null ? null : endSeconds - startSeconds;
    const name = row.text(columns.name);
    return {
      id,
      name,
      comment: row.text(columns.comment),
      isCut: name.endsWith("+") && CUT_NAME.test(name),
      state: row.text(columns.state),
      outcome,
      exitCode: outcome === "succeeded" ? null : this.exitCode(),
      timeLimitSeconds: this.timeLimitSeconds(),
      nodes,
      totalMemoryBytes:
        this.requestedBytes(nodes, totalCpus) ?? this.tres(columns.tres, "mem=", totalInMib),
      totalCpus,
      cpuSeconds: this.cpuSeconds(),
      elapsedSeconds: row.value(columns.elapsed, durationInWholeSeconds) ?? positive(between),
      startSeconds,
      endSeconds,
    };
  }

  /** Its `maxBytes` is NaN if the peak cannot be read. */
  step(id: string, name: string): StepRow {
    const { row, columns } = this;
    const tasks = row.value(columns.tasks, slurmCount);
    const meanBytes = tasks === null ? null : row.value(columns.meanRss, memoryInBytes);
    const outcome = this.outcome();
    const isStandard = isStandardStep(name);
    return {
      id,
      name,
      outcome,
      exitCode: outcome === "succeeded" ? null : this.exitCode(),
      nodes: this.nodes(),
      tasks,
      maxBytes:
        row.strict(columns.maxRss, memoryInBytes) ??
        this.tres(columns.maxUsage, "mem=", memoryInBytes),
      totalBytes:
        this.tres(columns.totalUsage, "mem=", totalInBytes) ??
        positive((meanBytes ?? 0) * (tasks ?? 0)),
      grantedBytes: this.tres(columns.tres, "mem=", totalInMib),
      grantedCpus: isStandard ? row.value(columns.cpus, slurmCount) : this.cpus(),
      cpuSeconds: this.cpuSeconds(),
      span: isStandard ? null : this.span(name),
      mayLackDigits: row.mayLackDigits,
    };
  }

  /** A job's own row, which has no step's name, may sum up its steps and so runs beside none. */
  private span(name: string): StepSpan {
    const { row, columns } = this;
    const startSeconds = name === "" ? null : row.value(columns.start, timeInSeconds);
    const endSeconds = startSeconds === null ? null : row.value(columns.end, timeInSeconds);
    const between = startSeconds === null || endSeconds === null ? null : endSeconds - startSeconds;
    const elapsedSeconds = between ?? row.value(columns.elapsed, durationInWholeSeconds);
    // A start with no end cannot show an overlap, nor can an end before it, as when clocks go back.
    if (elapsedSeconds === null || elapsedSeconds < 0)
      return { startSeconds: null, elapsedSeconds: 0 };
    return { startSeconds, elapsedSeconds };
  }

  private exitCode(): number | null {
    const [status, signal] = this.row.text(this.columns.exit).split(":").map(Number);
    return slurmExitCode(status ?? null, signal ?? null);
  }

  /** Null for `UNLIMITED` and `Partition_Limit` too. */
  private timeLimitSeconds(): number | null {
    const { row, columns } = this;
    if (!/^\d/.test(row.text(columns.limit ?? columns.limitMinutes))) return null;
    if (columns.limit !== null) return positive(row.value(columns.limit, durationInWholeSeconds));
    return positive((row.value(columns.limitMinutes, durationInWholeSeconds) ?? 0) * 60);
  }

  private nodes(): number | null {
    const { row, columns } = this;
    return this.tres(columns.tres, "node=", slurmCount) ?? row.value(columns.nodes, slurmCount);
  }

  private cpus(): number | null {
    const { row, columns } = this;
    return row.value(columns.cpus, slurmCount) ?? this.tres(columns.tres, "cpu=", slurmCount);
  }

  private cpuSeconds(): number | null {
    const { row, columns } = this;
    const total = row.value(columns.totalCpu, cpuSeconds);
    if (total !== null) return total;
    const user = row.value(columns.userCpu, cpuSeconds);
    return user === null ? null : user + (row.value(columns.systemCpu, cpuSeconds) ?? 0);
  }

  private requestedBytes(nodes: number | null, cpus: number | null): number | null {
    const amount = this.row.value(this.columns.memory, requestAmount) ?? 0;
    const per = this.row.text(this.columns.memory).slice(-1).toLowerCase();
    if (per === "c") return positive(amount * (cpus ?? 0));
    return positive(per === "n" ? amount * (positive(nodes) ?? 1) : amount);
  }

  /** One amount from a list such as `cpu=4,mem=16G,node=1`, unless the column's width cut it. */
  private tres(column: Column | null, key: `${string}=`, parse: ValueParser): number | null {
    return positive(this.row.entry(column, key, parse));
  }
}
