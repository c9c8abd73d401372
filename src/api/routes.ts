/**
 * Every route of the API. The server's handlers and the client's calls are typed from this table,
 * and the OpenAPI document is made of it. Only the server loads it; others import its types.
 */
import { z } from "zod";
import { TOKEN_ROLES, type TokenRole } from "./access.js";
import * as answers from "./schemas/answers.js";
import { amount, name, path } from "./schemas/fields.js";
import * as insight from "./schemas/insight.js";
import { plan } from "./schemas/plans.js";
import * as requests from "./schemas/requests.js";
import * as schedules from "./schemas/schedules.js";
import { jobRef, submission } from "./schemas/submission.js";
import * as worker from "./schemas/worker.js";

export type RouteSpec = {
  summary: string;
  /** The tokens that may call it. The owner always may. */
  roles: readonly TokenRole[];
  /** The JSON body of a POST; the query and the path's parameters of a GET. */
  input?: z.ZodType;
  /** The body of this POST is plain bytes, so its input is in the query. */
  rawBody?: true;
  /** A dashboard's link may call it. Links can leak, so none may submit or read an environment. */
  dashboard?: true;
} &
  /** It answers one JSON value. */
  (
    | { answer: z.ZodType }
    /** It answers one JSON array of these, which is written a page at a time. */
    | { pages: z.ZodType }
    /** It answers a stream with one of these on each line. */
    | { lines: z.ZodType }
    /** It answers a stream of bytes with this content type. */
    | { bytes: string }
  );

const LOOKERS: TokenRole[] = ["submit", "read"];
const SUBMITTERS: TokenRole[] = ["submit"];
const WORKERS: TokenRole[] = ["worker"];
const OWNER_ONLY: TokenRole[] = [];

export const ROUTES = {
  "POST /v1/runs": {
    summary: "Submit runs",
    roles: SUBMITTERS,
    input: submission,
    answer: answers.receipt,
  },
  "POST /v1/runs/check": {
    summary: "Refuse a submission as the server or Slurm would, and add no runs",
    roles: SUBMITTERS,
    input: submission,
    answer: z.object({}),
  },
  "POST /v1/stdin": {
    summary: "Store a stream for runs to read",
    roles: SUBMITTERS,
    rawBody: true,
    answer: z.object({ path: z.string() }),
  },
  "GET /v1/runs": {
    summary: "List the newest runs, or the oldest above an id, oldest first",
    roles: LOOKERS,
    input: requests.listQuery,
    pages: answers.run,
  },
  "GET /v1/waiting": {
    summary: "List what waits, oldest first, with each batch as one entry",
    roles: LOOKERS,
    dashboard: true,
    input: requests.waitingQuery,
    answer: answers.waiting.array(),
  },
  "GET /v1/ended": {
    summary: "List the runs that ended last, the latest first",
    roles: LOOKERS,
    input: requests.endedQuery,
    answer: answers.run.array(),
  },
  "GET /v1/batches": {
    summary: "List the batches that have not ended, oldest first",
    roles: LOOKERS,
    dashboard: true,
    input: requests.batchesQuery,
    answer: answers.batch.array(),
  },
  "GET /v1/batches/:id": {
    summary: "Show a batch's progress",
    roles: LOOKERS,
    dashboard: true,
    input: requests.runQuery,
    answer: answers.batch,
  },
  "GET /v1/runs/:id": {
    summary: "Show a run",
    roles: LOOKERS,
    input: requests.showQuery,
    answer: answers.run,
  },
  "GET /v1/runs/:id/why": {
    summary: "Say why a run waits",
    roles: LOOKERS,
    input: requests.runQuery,
    answer: answers.why,
  },
  "GET /v1/runs/:id/log": {
    summary: "Read one stream of one attempt",
    roles: LOOKERS,
    dashboard: true,
    input: requests.logQuery,
    bytes: "application/octet-stream",
  },
  "GET /v1/runs/:id/log/tail": {
    summary: "Find where the last lines of a stream begin",
    roles: LOOKERS,
    input: requests.tailQuery,
    answer: answers.logPlace,
  },
  "POST /v1/watch": {
    summary: "Follow runs until they end",
    roles: LOOKERS,
    input: requests.watchRequest,
    lines: answers.watchEvent,
  },
  "POST /v1/cancel": {
    summary: "Cancel runs",
    roles: SUBMITTERS,
    dashboard: true,
    input: requests.cancelRequest,
    answer: answers.changed,
  },
  "POST /v1/retry": {
    summary: "Queue failed or cancelled runs again",
    roles: SUBMITTERS,
    dashboard: true,
    input: requests.retryRequest,
    answer: answers.changed,
  },
  "POST /v1/update": {
    summary: "Change the settings of waiting runs",
    roles: SUBMITTERS,
    dashboard: true,
    input: requests.updateRequest,
    answer: answers.changed,
  },
  "POST /v1/signal": {
    summary: "Send a signal to running runs",
    roles: SUBMITTERS,
    input: requests.signalRequest,
    answer: answers.changed,
  },
  "POST /v1/runs/pause": {
    summary: "Hold waiting runs, and freeze running ones",
    roles: SUBMITTERS,
    dashboard: true,
    input: requests.pauseRequest,
    answer: answers.changed,
  },
  "POST /v1/runs/resume": {
    summary: "Let paused runs start or go on",
    roles: SUBMITTERS,
    dashboard: true,
    input: requests.pauseRequest,
    answer: answers.changed,
  },
  "POST /v1/hold": {
    summary: "Keep waiting runs from starting",
    roles: SUBMITTERS,
    input: requests.steering,
    answer: answers.changed,
  },
  "POST /v1/release": {
    summary: "Let held runs start",
    roles: SUBMITTERS,
    input: requests.steering,
    answer: answers.changed,
  },
  "POST /v1/prune": {
    summary: "Remove old runs and their logs",
    roles: OWNER_ONLY,
    input: z.strictObject({ older_than_ms: amount.optional() }),
    answer: answers.pruned,
  },
  "GET /v1/jobs": {
    summary: "List every job with what it has learned",
    roles: LOOKERS,
    dashboard: true,
    pages: answers.job,
  },
  "GET /v1/job/pruned": {
    summary: "List how the pruned runs of a job's batches in one folder ended",
    roles: LOOKERS,
    input: requests.prunedQuery,
    pages: answers.prunedRuns,
  },
  "GET /v1/job": {
    summary: "Show what a job has learned",
    roles: LOOKERS,
    input: requests.jobQuery,
    answer: answers.job,
  },
  "POST /v1/job/size": {
    summary: "Show what a job has learned, as it bears on one command",
    roles: LOOKERS,
    input: requests.sizeRequest,
    answer: answers.job,
  },
  "POST /v1/forget": {
    summary: "Drop what a job has learned",
    roles: SUBMITTERS,
    input: jobRef,
    answer: z.object({ runs_forgotten: z.number() }),
  },
  "POST /v1/import": {
    summary: "Add runs that another tool recorded",
    roles: SUBMITTERS,
    input: requests.importRequest,
    answer: answers.imported,
  },
  "GET /v1/queues": {
    summary: "List the live queues",
    roles: LOOKERS,
    dashboard: true,
    answer: answers.queue.array(),
  },
  "GET /v1/workers": {
    summary: "List the known workers",
    roles: LOOKERS,
    dashboard: true,
    answer: answers.worker.array(),
  },
  "POST /v1/workers/steer": {
    summary: "Drain, resume or remove a worker",
    roles: OWNER_ONLY,
    input: z.strictObject({ action: z.enum(["drain", "resume", "remove"]), name }),
    answer: answers.worker,
  },
  "POST /v1/worker/connect": {
    summary: "Join as a worker, and receive orders",
    roles: WORKERS,
    input: worker.hello,
    lines: worker.order,
  },
  "POST /v1/worker/report": {
    summary: "Report results, samples and room, and renew the lease",
    roles: WORKERS,
    input: worker.report,
    answer: z.object({}),
  },
  "POST /v1/worker/log": {
    summary: "Add to an attempt's output",
    roles: WORKERS,
    input: worker.logQuery,
    rawBody: true,
    answer: worker.logReceipt,
  },
  "GET /v1/worker/stdin": {
    summary: "Read an attempt's stored input",
    roles: WORKERS,
    input: worker.attemptQuery,
    bytes: "application/octet-stream",
  },
  "GET /v1/overview": {
    summary: "Sum up the workers, the waiting runs, and memory saved and wasted",
    roles: LOOKERS,
    dashboard: true,
    answer: insight.overview,
  },
  "GET /v1/job/resources": {
    summary: "Show a job's latest peaks against their grants",
    roles: LOOKERS,
    dashboard: true,
    input: jobRef,
    answer: insight.resources,
  },
  "GET /v1/search": {
    summary: "Find a page of runs, newest first",
    roles: LOOKERS,
    dashboard: true,
    input: insight.searchQuery,
    answer: insight.runPage,
  },
  "GET /v1/search/counts": {
    summary: "Count the runs that a search finds, by state",
    roles: LOOKERS,
    dashboard: true,
    input: insight.runFilter,
    answer: insight.foundCounts,
  },
  "POST /v1/search/retry": {
    summary: "Queue the failed and cancelled runs that a search finds again",
    roles: SUBMITTERS,
    dashboard: true,
    input: insight.runFilter,
    answer: answers.changed,
  },
  "GET /v1/runs/:id/detail": {
    summary: "Show a run with its reason, its memory over time and its receipt",
    roles: LOOKERS,
    dashboard: true,
    input: requests.runQuery,
    answer: insight.runDetail,
  },
  "GET /v1/capacity": {
    summary: "Say whether a request would fit, and what rules workers out",
    roles: LOOKERS,
    dashboard: true,
    input: insight.capacityQuery,
    answer: insight.capacity,
  },
  "GET /v1/plans": {
    summary: "List the plans that have run here",
    roles: LOOKERS,
    dashboard: true,
    answer: plan.array(),
  },
  "GET /v1/changes": {
    summary: "Be told whenever something has changed",
    roles: LOOKERS,
    dashboard: true,
    lines: insight.change,
  },
  "POST /v1/dashboard": {
    summary: "Serve the dashboard on loopback, and give a private link to it",
    roles: OWNER_ONLY,
    input: insight.dashboardRequest,
    answer: insight.link,
  },
  "POST /v1/dashboard/close": {
    summary: "Stop serving the dashboard, and void its links",
    roles: OWNER_ONLY,
    answer: z.object({ closed: z.boolean() }),
  },
  "GET /v1/schedules": {
    summary: "List the schedules",
    roles: LOOKERS,
    answer: schedules.view.array(),
  },
  "POST /v1/schedules": {
    summary: "Replace a project's schedules",
    roles: SUBMITTERS,
    input: schedules.applyRequest,
    answer: schedules.applied,
  },
  "POST /v1/schedules/remove": {
    summary: "Remove a job's schedule",
    roles: SUBMITTERS,
    input: jobRef,
    answer: schedules.view,
  },
  "POST /v1/fill": {
    summary: "Submit a run for each of some periods",
    roles: SUBMITTERS,
    input: schedules.fillRequest,
    answer: schedules.filled,
  },
  "GET /v1/metrics": {
    summary: "Report metrics in Prometheus's text format",
    roles: LOOKERS,
    bytes: "text/plain; version=0.0.4; charset=utf-8",
  },
  "POST /v1/pause": {
    summary: "Pause or resume the starting of runs",
    roles: OWNER_ONLY,
    input: z.strictObject({ paused: z.boolean() }),
    answer: answers.pause,
  },
  "POST /v1/backup": {
    summary: "Copy the state to a new file on the server's machine",
    roles: OWNER_ONLY,
    input: z.strictObject({ path }),
    answer: z.object({ path: z.string(), bytes: z.number() }),
  },
  "POST /v1/tokens": {
    summary: "Make a token",
    roles: OWNER_ONLY,
    input: requests.tokenRequest,
    answer: answers.newToken,
  },
  "GET /v1/tokens": {
    summary: "List the tokens",
    roles: OWNER_ONLY,
    answer: answers.token.array(),
  },
  "POST /v1/tokens/revoke": {
    summary: "Revoke a token, and end its calls",
    roles: OWNER_ONLY,
    input: z.strictObject({ token: name }),
    answer: answers.token,
  },
  "GET /v1/ping": {
    summary: "Check that the server answers",
    roles: TOKEN_ROLES,
    answer: z.object({ version: z.string() }),
  },
  "GET /v1/status": {
    summary: "Show the server and its workers",
    roles: LOOKERS,
    answer: answers.status,
  },
  "POST /v1/stop": {
    summary: "Stop the server",
    roles: OWNER_ONLY,
    input: z.strictObject({ cancel: z.boolean().optional() }),
    answer: z.object({ left_running: z.number() }),
  },
  "GET /v1/openapi.json": {
    summary: "Describe this API",
    roles: TOKEN_ROLES,
    answer: z.looseObject({}),
  },
} satisfies Record<`${"GET" | "POST"} /v1/${string}`, RouteSpec>;

export type Routes = typeof ROUTES;
export type RouteName = keyof Routes;

/** The routes whose entries have this key. */
export type RouteWith<Key extends string> = {
  [Name in RouteName]: Key extends keyof Routes[Name] ? Name : never;
}[RouteName];

/** What a caller gives a route. */
export type Input<Name extends RouteName> = Routes[Name] extends { input: infer Schema }
  ? requests.Given<Schema>
  : undefined;

/** What a route answers, or each line of that. */
export type Answer<Name extends RouteName> = Routes[Name] extends { pages: infer Schema }
  ? z.infer<Schema>[]
  : Routes[Name] extends { answer: infer Schema } | { lines: infer Schema }
    ? z.infer<Schema>
    : never;
