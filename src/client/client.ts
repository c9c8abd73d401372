import type { NewToken, TokenRequest, TokenView } from "../api/access.js";
import type * as Insight from "../api/insight.js";
import type { PlanView } from "../api/plans.js";
import type { Answer } from "../api/routes.js";
import type * as Schedules from "../api/schedules.js";
import type {
  CancelRequest,
  Changed,
  ImportRequest,
  ImportResult,
  JobRef,
  Receipt,
  RetryRequest,
  RunOptions,
  Submission,
  WatchRequest,
} from "../api/submission.js";
import type {
  BatchView,
  JobView,
  PauseView,
  PrunedView,
  PruneResult,
  QueueView,
  RunState,
  RunView,
  StatusView,
  WatchEvent,
  WhyView,
  WorkerView,
} from "../api/views.js";
import type { BaseTransport } from "./base-transport.js";
import { callRoute, openLines, pathOf, type InputArgument, type JsonRoute } from "./calls.js";
import { readLog, watchRuns, type LogRequest } from "./streams.js";

export interface RunFilter {
  states?: RunState[];
  job?: string;
  batch?: number;
  /** The newest this many, or with `above` the oldest. */
  limit?: number;
  /** Only runs with a higher id. */
  above?: number;
}

const RUNS_PER_PAGE = 2000;

export type SizingOptions = Pick<RunOptions, "cpus" | "memory" | "sizing" | "learn">;

/** The typed client of a snug server. A refusal is thrown as an `ApiError`. */
export class Client<Bytes extends Uint8Array = Buffer> {
  constructor(private readonly transport: BaseTransport<Bytes>) {}

  /** Resolves once the runs are durable. A broken connection is retried and adds nothing twice. */
  submit(submission: Submission): Promise<Receipt> {
    const key = submission.key ?? oneTimeKey();
    return this.callRepeatably("POST /v1/runs", { ...submission, key });
  }

  /** Stores a stream for runs to read as their standard input, and returns its path. */
  async storeStdin(bytes: AsyncIterable<Uint8Array>): Promise<string> {
    const route = "POST /v1/stdin";
    const stored = await this.transport.upload<Answer<typeof route>>(pathOf(route), bytes);
    return stored.path;
  }

  /** Oldest first. */
  runs(filter: RunFilter = {}): Promise<RunView[]> {
    const { states, ...rest } = filter;
    return this.callRepeatably("GET /v1/runs", { ...rest, state: states });
  }

  /** Every run that matches, however many, oldest first. */
  async *pagesOfRuns(filter: Omit<RunFilter, "limit"> = {}): AsyncGenerator<RunView[]> {
    for (let above: number | undefined = filter.above ?? 0; above !== undefined;) {
      const runs: RunView[] = await this.runs({ ...filter, above, limit: RUNS_PER_PAGE });
      if (runs.length > 0) yield runs;
      above = runs.at(-1)?.id;
    }
  }

  batch(id: number): Promise<BatchView> {
    return this.callRepeatably("GET /v1/batches/:id", { id });
  }

  /** What is remembered of the pruned runs of a job's batches in one folder, oldest first. */
  prunedRuns(job: JobRef, cwd: string): Promise<PrunedView[]> {
    return this.callRepeatably("GET /v1/job/pruned", { ...job, cwd });
  }

  run(id: number, options: { env?: boolean } = {}): Promise<RunView> {
    return this.callRepeatably("GET /v1/runs/:id", { ...options, id });
  }

  why(id: number): Promise<WhyView> {
    return this.callRepeatably("GET /v1/runs/:id/why", { id });
  }

  /** Resolves once the cancel is durable. Running commands may still be in their grace period. */
  cancel(request: CancelRequest): Promise<Changed> {
    return this.callRepeatably("POST /v1/cancel", request);
  }

  retry(request: RetryRequest): Promise<Changed> {
    return this.call("POST /v1/retry", request);
  }

  /**
   * Follows runs until `done`. It reconnects when the server restarts, and yields each run's
   * `ended` or `blocked` event once, unless the request has `retries`.
   */
  watch(request: WatchRequest, signal?: AbortSignal): AsyncGenerator<WatchEvent> {
    return watchRuns(this.transport, request, signal);
  }

  /** One stream of one attempt, as bytes. It resumes where it was when the server restarts. */
  log(request: LogRequest, signal?: AbortSignal): AsyncGenerator<Bytes> {
    return readLog(this.transport, request, signal);
  }

  /** Every job of every project. */
  jobs(): Promise<JobView[]> {
    return this.callRepeatably("GET /v1/jobs");
  }

  /** What a job has learned, under `options` where given and else under its latest submission's. */
  job(job: JobRef, options: SizingOptions & { input_bytes?: number } = {}): Promise<JobView> {
    return this.callRepeatably("GET /v1/job", { ...job, ...options });
  }

  forget(job: JobRef): Promise<{ runs_forgotten: number }> {
    return this.call("POST /v1/forget", job);
  }

  importRuns(request: ImportRequest): Promise<ImportResult> {
    return this.call("POST /v1/import", request);
  }

  /** Prunes ended runs and their logs by the server's rule, or all that are older than given. */
  prune(request: { older_than_ms?: number } = {}): Promise<PruneResult> {
    return this.call("POST /v1/prune", request);
  }

  /** Every project's. */
  schedules(): Promise<Schedules.ScheduleView[]> {
    return this.callRepeatably("GET /v1/schedules");
  }

  applySchedules(request: Schedules.ApplyRequest): Promise<Schedules.Applied> {
    return this.callRepeatably("POST /v1/schedules", request);
  }

  removeSchedule(job: JobRef): Promise<Schedules.ScheduleView> {
    return this.call("POST /v1/schedules/remove", job);
  }

  fill(request: Schedules.FillRequest): Promise<Schedules.Filled> {
    return this.call("POST /v1/fill", request);
  }

  setPaused(paused: boolean): Promise<PauseView> {
    return this.callRepeatably("POST /v1/pause", { paused });
  }

  /** `path` is absolute, and on the server's machine. */
  backup(path: string): Promise<{ path: string; bytes: number }> {
    return this.call("POST /v1/backup", { path });
  }

  queues(): Promise<QueueView[]> {
    return this.callRepeatably("GET /v1/queues");
  }

  workers(): Promise<WorkerView[]> {
    return this.callRepeatably("GET /v1/workers");
  }

  /** `drain` lets running work end and starts no more; `remove` forgets a worker that is away. */
  steerWorker(action: "drain" | "resume" | "remove", name: string): Promise<WorkerView> {
    return this.call("POST /v1/workers/steer", { action, name });
  }

  createToken(request: TokenRequest): Promise<NewToken> {
    return this.call("POST /v1/tokens", request);
  }

  tokens(): Promise<TokenView[]> {
    return this.callRepeatably("GET /v1/tokens");
  }

  /** `token` is its id, its name or the token itself. */
  revokeToken(token: string): Promise<TokenView> {
    return this.callRepeatably("POST /v1/tokens/revoke", { token });
  }

  status(): Promise<StatusView> {
    return this.callRepeatably("GET /v1/status");
  }

  overview(): Promise<Insight.OverviewView> {
    return this.callRepeatably("GET /v1/overview");
  }

  resources(job: JobRef): Promise<Insight.ResourcesView> {
    return this.callRepeatably("GET /v1/job/resources", job);
  }

  searchRuns(search: Insight.RunSearch = {}): Promise<Insight.RunPage> {
    return this.callRepeatably("GET /v1/search", search);
  }

  runDetail(id: number): Promise<Insight.RunDetail> {
    return this.callRepeatably("GET /v1/runs/:id/detail", { id });
  }

  capacity(question: Insight.CapacityQuestion): Promise<Insight.CapacityAnswer> {
    return this.callRepeatably("GET /v1/capacity", question);
  }

  plans(): Promise<PlanView[]> {
    return this.callRepeatably("GET /v1/plans");
  }

  /** Says when there is reason to ask again. It throws when the server goes away. */
  async *changes(signal?: AbortSignal): AsyncGenerator<Insight.ChangeEvent> {
    yield* await openLines(this.transport, "GET /v1/changes", undefined, signal);
  }

  openDashboard(request: Insight.DashboardRequest = {}): Promise<Insight.DashboardLink> {
    return this.callRepeatably("POST /v1/dashboard", request);
  }

  closeDashboard(): Promise<{ closed: boolean }> {
    return this.call("POST /v1/dashboard/close");
  }

  /** Closes idle connections, so that the process can exit. */
  close(): void {
    this.transport.close();
  }

  /** @internal A client whose calls fail while the server is away, and do not wait for its return. */
  withoutWaiting(): Client<Bytes> {
    return new Client(this.transport.withoutWaiting());
  }

  /**
   * @internal Calls any route once, so that a command needs no public method for its own. A broken
   * connection is the caller's to deal with.
   */
  call<Name extends JsonRoute>(name: Name, ...input: InputArgument<Name>): Promise<Answer<Name>> {
    return callRoute(this.transport, name, ...input);
  }

  /** @internal For a call that is safe to make twice: it is made again if its connection breaks. */
  callRepeatably<Name extends JsonRoute>(
    name: Name,
    ...input: InputArgument<Name>
  ): Promise<Answer<Name>> {
    return this.transport.repeatable(() => this.call(name, ...input));
  }
}

/** It need only be unique, and loading `node:crypto` would slow every command. */
function oneTimeKey(): string {
  const random = (): string => Math.random().toString(36).slice(2);
  return `once:${Date.now().toString(36)}-${random()}-${random()}`;
}
