import type { Kysely } from "kysely";
import type { Labels } from "../core/queues/labels.js";
import type { Run } from "../core/scheduler/run.js";
import type { WorkerRecord } from "../core/scheduler/worker.js";
import { Catalog } from "./catalog.js";
import { chunks } from "./chunks.js";
import { CountsTable } from "./counts.js";
import { creatorOf } from "./created-paths.js";
import {
  conditions,
  edgesOf,
  stuckRuns,
  withoutDependencies,
  type Edge,
  type EdgeEnds,
} from "./dependencies.js";
import { findRuns, inOrder, matching, type RunQuery } from "./find-runs.js";
import type { CaselessLike } from "./mentions.js";
import { OutputTable } from "./outputs.js";
import { pagesOf } from "./pages.js";
import { Pruning } from "./prune.js";
import { PrunedRuns } from "./pruned-runs.js";
import { ScheduleTable } from "./schedules.js";
import {
  INITIAL_META,
  type DependencyRow,
  type Meta,
  type RunRow,
  type SubmissionRow,
  type Tables,
  type Transact,
} from "./schema.js";
import { RunFinder } from "./search.js";
import { SummaryTable } from "./summaries.js";
import { TokenTable } from "./tokens.js";
import { TotalsTable } from "./totals.js";
import { TraceTable } from "./traces.js";
import { write, type Changes, type StoredQueue } from "./write.js";

export type Standing = Pick<RunRow, "id" | "state" | "blocked">;

/** The durable state. Reads see what is committed, as copies of their own. */
export class Store {
  readonly catalog: Catalog;
  readonly counts: CountsTable;
  readonly outputs: OutputTable;
  readonly pruning: Pruning;
  readonly pruned: PrunedRuns;
  readonly tokens: TokenTable;
  readonly schedules: ScheduleTable;
  readonly summaries: SummaryTable;
  readonly finder: RunFinder;
  readonly totals: TotalsTable;
  readonly traces: TraceTable;

  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
    like: CaselessLike = "like",
    private readonly copyPages?: (path: string) => Promise<unknown>,
  ) {
    this.catalog = new Catalog(db);
    this.counts = new CountsTable(db);
    this.outputs = new OutputTable(db, transact);
    this.pruning = new Pruning(db, transact);
    this.pruned = new PrunedRuns(db);
    this.schedules = new ScheduleTable(db, transact);
    this.tokens = new TokenTable(db, transact);
    this.summaries = new SummaryTable(db, transact);
    this.finder = new RunFinder(db, like, this.summaries);
    this.totals = new TotalsTable(db, transact);
    this.traces = new TraceTable(db, transact);
  }

  /** Resolves once the changes are on disk, with the runs whose last dependency is met. */
  commit(changes: Changes): Promise<number[]> {
    return this.transact((transaction) => write(transaction, changes));
  }

  async meta(): Promise<Meta> {
    const rows = await this.db.selectFrom("meta").selectAll().execute();
    const stored = rows.map((row) => [row.name, JSON.parse(row.value_json)] as [string, unknown]);
    return { ...INITIAL_META, ...Object.fromEntries(stored) };
  }

  runs(query: RunQuery): Promise<Run[]> {
    return findRuns(this.db, this.catalog, query);
  }

  async runsById(ids: Iterable<number>): Promise<Run[]> {
    const runs: Run[] = [];
    for (const chunk of chunks(ids)) runs.push(...(await this.runs({ ids: chunk })));
    return runs;
  }

  creatorOf(paths: string[]): ReturnType<typeof creatorOf> {
    return creatorOf(this.db, paths);
  }

  /** For a query that may match more runs than one statement should read. */
  pages(query: RunQuery): AsyncGenerator<RunQuery> {
    return pagesOf(this.db, query);
  }

  /** A light listing, for choosing among many runs. */
  states(query: RunQuery): Promise<Standing[]> {
    return inOrder(this.db, query).select(["id", "state", "blocked"]).execute();
  }

  async count(query: RunQuery): Promise<number> {
    const counted = matching(this.db, query).select((runs) =>
      runs.fn.countAll<number>().as("runs"),
    );
    return (await counted.executeTakeFirstOrThrow()).runs;
  }

  laneSizes(): Promise<{ lane: string; runs: number }[]> {
    return this.db
      .selectFrom("runs")
      .select((runs) => ["lane", runs.fn.countAll<number>().as("runs")])
      .where("lane", "is not", null)
      .groupBy("lane")
      .$narrowType<{ lane: string }>()
      .execute();
  }

  /** The ids of runs that must fall back or expire by this time. */
  async dueBy(time: number, limit: number): Promise<number[]> {
    const due = this.db.selectFrom("runs").select("id").where("due_at", "<=", time);
    return (await due.orderBy("due_at").limit(limit).execute()).map((row) => row.id);
  }

  async nextDueAt(): Promise<number | null> {
    const due = this.db.selectFrom("runs").select("due_at").where("due_at", "is not", null);
    return (await due.orderBy("due_at").limit(1).executeTakeFirst())?.due_at ?? null;
  }

  async queues(): Promise<StoredQueue[]> {
    const rows = await this.db.selectFrom("queues").selectAll().execute();
    return rows.map((row) => ({
      labels: JSON.parse(row.labels_json) as Labels,
      validUntil: row.valid_until,
    }));
  }

  async workers(): Promise<WorkerRecord[]> {
    const rows = await this.db.selectFrom("workers").selectAll().execute();
    return rows.map((row) => JSON.parse(row.record_json) as WorkerRecord);
  }

  async hasJob(id: string): Promise<boolean> {
    const query = this.db.selectFrom("jobs").select("id").where("id", "=", id);
    return (await query.executeTakeFirst()) !== undefined;
  }

  submission(key: string): Promise<SubmissionRow | undefined> {
    return this.db.selectFrom("submissions").selectAll().where("key", "=", key).executeTakeFirst();
  }

  /** What these runs, at most one statement's worth, still wait for. */
  edgesOf(ids: number[]): AsyncGenerator<Edge[]> {
    return edgesOf(this.db, ids);
  }

  stuckRuns(among: EdgeEnds | null): Promise<DependencyRow[]> {
    return stuckRuns(this.db, among);
  }

  async hasCancellingEdges(): Promise<boolean> {
    const edges = conditions(this.db).select("run_id").where("cancels", "=", 1);
    return (await edges.limit(1).executeTakeFirst()) !== undefined;
  }

  async hasDependencies(id: number): Promise<boolean> {
    const edges = this.db.selectFrom("dependencies").select("after_id").where("run_id", "=", id);
    return (await edges.limit(1).executeTakeFirst()) !== undefined;
  }

  /** Runs still marked as blocked, though their last dependency is met. */
  async unblocked(): Promise<number[]> {
    return (await withoutDependencies(this.db).orderBy("id").execute()).map((row) => row.id);
  }

  /** Which of these fingerprints a job has already imported. */
  async imported(jobId: string, fingerprints: string[]): Promise<Set<string>> {
    const known = new Set<string>();
    for (const chunk of chunks(fingerprints)) {
      const query = this.db.selectFrom("imports").select("fingerprint").where("job_id", "=", jobId);
      for (const row of await query.where("fingerprint", "in", chunk).execute()) {
        known.add(row.fingerprint);
      }
    }
    return known;
  }

  /** SQLite only. The file must be empty. Other statements wait meanwhile, but timers do not. */
  copyInto(path: string): Promise<unknown> {
    return this.db.connection().execute(async () => this.copyPages?.(path));
  }

  close(): Promise<void> {
    return this.db.destroy();
  }
}
