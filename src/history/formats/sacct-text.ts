import type { LostRun, Source } from "../record.js";
import type { RowReader, TableFormat } from "../table/format.js";
import type { Row } from "../table/row.js";
import { emptyGroup, hasStep, keepStep, type Group } from "./sacct-group.js";
import { jobName, SACCT_COMMAND, SacctDump, type SacctJob } from "./sacct-job.js";
import { OpenGroups } from "./sacct-open-groups.js";
import { SacctRow } from "./sacct-row.js";
import { isStandardStep, peakBytes, type SacctStep } from "./sacct-steps.js";

/** `12`, `12_3`, `12_[4-9%2]` or `12+1`, and then a step's name after a dot. */
const JOB_ID = /^(\d+(?:[_+]\d+|_\[[^.]*)?)(?:\.(.+))?$/;
const WITH_PIPE = /\|./;
const NUMERIC = ["MaxRSS", "AveRSS", "ReqMem"];

export const SACCT: TableFormat = {
  title: "sacct output",
  columns: [
    ...NUMERIC,
    ...["JobID", "JobIDRaw", "JobName", "State", "ExitCode", "Partition", "Elapsed", "ElapsedRaw"],
    ...["AllocCPUS", "AllocTRES", "NTasks", "TotalCPU", "TRESUsageInTot", "TRESUsageInMax"],
  ],
  needs: [["JobID", "JobIDRaw"], ["JobName"], ["MaxRSS", "TRESUsageInTot", "TRESUsageInMax"]],
  remedy: `run: ${SACCT_COMMAND}`,
  peaks: ["MaxRSS", "TRESUsageInTot", "TRESUsageInMax"],
  numeric: NUMERIC,
  freeText: {
    JobName: WITH_PIPE,
    Comment: WITH_PIPE,
    Constraints: WITH_PIPE,
    SubmitLine: WITH_PIPE,
  },
  open: (row, source) => new SacctReader(row, source),
};

/** Gathers each job's rows, which need not be next to each other, into one run. */
class SacctReader implements RowReader {
  private readonly cells: SacctRow;
  private readonly dump: SacctDump;
  private readonly groups = new OpenGroups((group) => this.report(group));
  /** A job's steps nearly always follow it, which spares most rows a search. */
  private latest: { id: string; group: Group } | null = null;
  private sawJobRow = false;
  /** The latest row that is not known to be a step's. */
  private latestJob: Pick<SacctJob, "id" | "name" | "comment"> | null = null;

  constructor(
    private readonly row: Row,
    private readonly source: Source,
  ) {
    this.cells = new SacctRow(row, source);
    this.dump = new SacctDump(source);
    const { state, memory, tres } = this.cells.columns;
    if (state === null) {
      source.note(
        "no status",
        `${source.path} has no State column, so failed jobs may count as successes`,
      );
    }
    if (memory === null && tres === null) {
      source.note(
        "no memory",
        `${source.path} does not say what memory was requested; add ReqMem to sacct's -o`,
      );
    }
  }

  take(): void {
    const { row, cells } = this;
    const text = row.text(cells.columns.id);
    const dotAt = text.indexOf(".");
    const id = dotAt < 0 ? text : text.slice(0, dotAt);
    const step = dotAt < 0 ? null : text.slice(dotAt + 1);
    const isKnown = step !== null && id === this.latest?.id && isStandardStep(step);
    if (!isKnown && !JOB_ID.test(text)) return this.rejectId();
    if (step === null) this.takeJob(id);
    else this.takeStep(id, step);
  }

  identify(cells: string[]): Pick<LostRun, "job" | "mentions"> {
    const { columns } = this.cells;
    const [, id = "", step] = JOB_ID.exec(cells[columns.id?.index ?? 0] ?? "") ?? [];
    this.dump.hasSteps ||= step !== undefined;
    if (step !== undefined) return { job: nameOf(this.groups.find(id)?.job) };
    const comment = cells[columns.comment?.index ?? -1] ?? "";
    return { mentions: cells.map((cell) => jobName(cell, comment)) };
  }

  end(): void {
    this.groups.closeAll();
    this.dump.end();
  }

  /** Ids that are cut cannot join steps to their job, but sacct prints a job just above its steps. */
  private rejectId(): void {
    const { row, latestJob } = this;
    const { columns } = this.cells;
    if (!row.isCut(columns.id)) return row.reject(columns.id);
    const id = row.text(columns.id).slice(0, -1);
    if (row.text(columns.maxRss) === "" && !isStandardStep(row.text(columns.name))) {
      this.latestJob = { id, name: row.text(columns.name), comment: row.text(columns.comment) };
      return row.reject(columns.id, nameOf(this.latestJob));
    }
    this.dump.hasSteps = true;
    row.reject(columns.id, latestJob?.id.startsWith(id) ? nameOf(latestJob) : undefined);
  }

  private takeJob(id: string): void {
    const { row, cells, source } = this;
    this.sawJobRow = true;
    const group = this.group(id);
    if (group.job !== null) {
      // A requeued job comes once for each start, and overlapping dumps repeat a job.
      this.report(group);
      Object.assign(group, emptyGroup());
    }
    const outcome = cells.outcome();
    if (outcome === null) {
      group.spoiled = true;
      return row.reject(cells.columns.state, cells.jobName());
    }
    group.job = this.latestJob = cells.job(id, outcome);
    if (group.job.isCut) {
      const cut = `${row.describe(cells.columns.name)}, which looks cut short`;
      source.note(
        "cut name",
        `${cut}, so unlike jobs may share a name; sacct -P prints names whole`,
      );
    }
    // Tools that merge a job's rows put its usage on this one.
    if (row.text(cells.columns.maxRss) !== "") this.addStep(group, "", "");
  }

  private takeStep(id: string, step: string): void {
    const group = this.group(id);
    // A step's id that was cut short may stand for several steps.
    const isCut = step[step.length - 1] === "+";
    const key = isCut ? `${step}${group.steps.length}` : step;
    if (hasStep(group, key)) return this.source.skip("repeated");
    const title = isCut ? this.row.text(this.cells.columns.name) : "";
    this.addStep(group, key, isStandardStep(title) ? title : key);
    if (group.job !== null) return;
    const standIn = this.cells.job(id, this.cells.outcome() ?? "failed");
    group.longestSeconds = Math.max(group.longestSeconds, standIn.elapsedSeconds ?? 0);
    if (!isStandardStep(standIn.name)) group.standIn ??= standIn;
  }

  private addStep(group: Group, key: string, name: string): void {
    this.dump.hasSteps = true;
    const step = this.cells.step(key, name);
    if (!Number.isNaN(step.maxBytes)) return keepStep(group, step);
    if (!group.spoiled) this.row.reject(this.cells.columns.maxRss, nameOf(group.job));
    group.spoiled = true;
  }

  private group(id: string): Group {
    if (this.latest?.id !== id) {
      this.latest = { id, group: this.groups.findOrOpen(id) };
    }
    return this.latest.group;
  }

  private report({ job, standIn, steps, longestSeconds, spoiled }: Group): void {
    if (spoiled) return;
    const { source } = this;
    if (job !== null) return this.dump.report(job, steps);
    if (standIn === null || this.sawJobRow) {
      return source.skip("orphan_step", undefined, needsOf(steps, longestSeconds));
    }
    source.note(
      "only steps",
      `${source.path} has steps but not their jobs, so names and states are the steps'`,
    );
    this.dump.report(standIn, steps);
  }
}

function nameOf(job: Pick<SacctJob, "name" | "comment"> | null | undefined): string | undefined {
  return job ? jobName(job.name, job.comment) : undefined;
}

/** The most that the job of these steps needed. Its memory is unknown unless they all succeeded. */
function needsOf(steps: readonly SacctStep[], longestSeconds: number): Partial<LostRun> {
  const sum = (amount: (step: SacctStep) => number): number =>
    steps.reduce((total, step) => total + amount(step), 0);
  const endedWell = steps.every(({ outcome }) => outcome === "succeeded");
  return {
    peakBytes: endedWell ? sum((step) => peakBytes([step], 1, null)) : null,
    runtimeSeconds: Math.max(
      longestSeconds,
      sum((step) => step.span?.elapsedSeconds ?? 0),
    ),
  };
}
