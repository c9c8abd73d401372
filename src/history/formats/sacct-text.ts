import type { Source } from "../record.js";
import type { RowReader, TableFormat } from "../table/format.js";
import type { Row } from "../table/row.js";
import {
  reportJob,
  SACCT_COMMAND,
  STANDARD_STEP,
  type SacctJob,
  type SacctStep,
} from "./sacct-job.js";
import { SacctRow } from "./sacct-row.js";

/** A job waits for its steps until at least this many other jobs have been seen. */
const OPEN_JOBS = 5000;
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
  numeric: NUMERIC,
  freeText: {
    JobName: WITH_PIPE,
    Comment: WITH_PIPE,
    Constraints: WITH_PIPE,
    SubmitLine: WITH_PIPE,
  },
  open: (row, source) => new SacctReader(row, source),
};

interface Group {
  job: SacctJob | null;
  /** What a step's row says of its job, for dumps that were filtered down to steps. */
  standIn: SacctJob | null;
  steps: Map<string, SacctStep>;
  /** One of its rows could not be read and was counted so. The others might understate its peak. */
  spoiled: boolean;
}

/** Gathers each job's rows, which need not be next to each other, into one run. */
class SacctReader implements RowReader {
  private readonly cells: SacctRow;
  private older = new Map<string, Group>();
  private newer = new Map<string, Group>();
  /** A job's steps nearly always follow it, which spares most rows a search. */
  private latest: { id: string; group: Group } | null = null;
  private sawJobRow = false;

  constructor(
    private readonly row: Row,
    private readonly source: Source,
  ) {
    this.cells = new SacctRow(row, source);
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
    const [, id, step] = JOB_ID.exec(row.text(cells.columns.id)) ?? [];
    if (id === undefined) return row.reject(cells.columns.id);
    if (step === undefined) this.takeJob(id);
    else this.takeStep(id, step);
  }

  end(): void {
    for (const group of [...this.older.values(), ...this.newer.values()]) this.report(group);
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
      return row.reject(cells.columns.state);
    }
    group.job = cells.job(id, outcome);
    if (group.job.name.endsWith("+")) {
      const cut = `${row.describe(cells.columns.name)}, which looks cut short`;
      source.note(
        "cut name",
        `${cut}, so unlike jobs may share a name; sacct -P prints names whole`,
      );
    }
    // Tools that merge a job's rows put its usage on this one.
    if (row.text(cells.columns.maxRss) !== "") this.addStep(group, "");
  }

  private takeStep(id: string, step: string): void {
    const group = this.group(id);
    // A step's id that was cut short may stand for several steps.
    const key = step.endsWith("+") ? `${step}${group.steps.size}` : step;
    if (group.steps.has(key)) return this.source.skip("repeated");
    this.addStep(group, key);
    if (group.job !== null || group.standIn !== null) return;
    const standIn = this.cells.job(id, this.cells.outcome() ?? "failed");
    if (!STANDARD_STEP.test(standIn.name)) group.standIn = standIn;
  }

  private addStep(group: Group, key: string): void {
    const step = this.cells.step(key);
    if (!Number.isNaN(step.maxBytes)) return void group.steps.set(key, step);
    if (!group.spoiled) this.row.reject(this.cells.columns.maxRss);
    group.spoiled = true;
  }

  private group(id: string): Group {
    if (this.latest?.id !== id) {
      this.latest = { id, group: this.newer.get(id) ?? this.older.get(id) ?? this.addGroup(id) };
    }
    return this.latest.group;
  }

  private addGroup(id: string): Group {
    if (this.newer.size >= OPEN_JOBS) {
      for (const group of this.older.values()) this.report(group);
      [this.older, this.newer] = [this.newer, new Map<string, Group>()];
    }
    const group = emptyGroup();
    this.newer.set(id, group);
    return group;
  }

  private report({ job, standIn, steps, spoiled }: Group): void {
    if (spoiled) return;
    const { source } = this;
    if (job !== null) return reportJob(job, [...steps.values()], source);
    if (standIn === null || this.sawJobRow) return source.skip("orphan_step");
    source.note(
      "only steps",
      `${source.path} has steps but not their jobs, so names and states are the steps'`,
    );
    reportJob(standIn, [...steps.values()], source);
  }
}

function emptyGroup(): Group {
  return { job: null, standIn: null, steps: new Map(), spoiled: false };
}
