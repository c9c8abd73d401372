/** What the server does for each route of api/routes.ts. */
import type { RunView, StatusView } from "../../api/views.js";
import type { Attempt } from "../../core/scheduler/run.js";
import { VERSION } from "../../core/version.js";
import { refuseIfReader } from "../access/caller.js";
import type { Context } from "../context.js";
import { receiveLog, sendStdin } from "../fleet/transfers.js";
import { capacity } from "../insight/capacity.js";
import { changeFeed } from "../insight/changes.js";
import { overview } from "../insight/overview.js";
import { listPlans } from "../insight/plans.js";
import { resources } from "../insight/resources.js";
import { countFound, retryFound, runDetail, searchRuns } from "../insight/runs.js";
import { missingOutput } from "../logs/absent.js";
import { streamLog } from "../logs/stream.js";
import { tailOffset } from "../logs/tail.js";
import { backup } from "../operations/backup.js";
import { listQueues, listWorkers, setPaused, steerWorker } from "../operations/fleet.js";
import { hold, pauseRuns, release, resumeRuns } from "../operations/hold.js";
import { forget, importRuns, showJob, sizeCommand } from "../operations/jobs.js";
import { listEnded, listJobs, listPruned, listRuns } from "../operations/list.js";
import { listBatches, listWaiting, showBatch } from "../operations/progress.js";
import { signalRuns } from "../operations/signal.js";
import { cancel, retry } from "../operations/steer.js";
import { update } from "../operations/update.js";
import { why } from "../operations/why.js";
import { noSuchRun } from "../refusal.js";
import { fill } from "../schedules/fill.js";
import { storeStdin } from "../submit/stdin.js";
import { submit, tryOut } from "../submit/submit.js";
import { prune } from "../upkeep/prune.js";
import { runView } from "../views.js";
import { follow } from "../watch/follow.js";
import { openApiDocument } from "./openapi.js";
import type { Handlers } from "./route.js";

/** What only the server as a whole can do. */
export interface Control {
  status(): Promise<StatusView>;
  /** The server that leads, if one does and it is not this one. */
  otherLeader(): Promise<string | null>;
  /** Resolves, with the number of attempts left running, when another server could start. */
  stop(options: { cancel: boolean }): Promise<number>;
}

type ControlRoute = "GET /v1/ping" | "GET /v1/status" | "POST /v1/stop";

/** A standby has these too. */
export function controlHandlers(control: Control): Pick<Handlers, ControlRoute> {
  return {
    "GET /v1/ping": () => ({ version: VERSION }),
    "GET /v1/status": () => control.status(),
    "POST /v1/stop": async ({ input }) => ({
      left_running: await control.stop({ cancel: input.cancel ?? false }),
    }),
  };
}

export function leaderHandlers(context: Context): Omit<Handlers, ControlRoute> {
  const { engine, disk, tokens, schedules, dashboard } = context;
  return {
    "POST /v1/runs": ({ input }) => submit(context, input),
    "POST /v1/runs/check": ({ input }) => tryOut(context, input),
    "POST /v1/stdin": ({ incoming }) =>
      storeStdin(context, incoming.iterator({ destroyOnReturn: false })),
    "GET /v1/runs": ({ input: { state, job, ...rest } }) =>
      listRuns(context, { ...rest, states: state, jobName: job }),
    "GET /v1/waiting": ({ input }) => listWaiting(context, input),
    "GET /v1/ended": ({ input }) => listEnded(context, input.limit),
    "GET /v1/batches": ({ input }) => listBatches(context, input.limit),
    "GET /v1/batches/:id": ({ input }) => showBatch(context, input.id),
    "GET /v1/runs/:id": ({ input, caller }) => {
      refuseIfReader(caller, { env: input.env });
      return showRun(context, input.id, input.env);
    },
    "GET /v1/runs/:id/why": ({ input }) => why(context, input.id),
    "GET /v1/runs/:id/log": ({ input, caller, signal }) => {
      refuseIfReader(caller, { whole: input.whole });
      return streamLog(context, input.id, input, signal);
    },
    "GET /v1/runs/:id/log/tail": async ({ input: { id: run, attempt: number, stream, lines } }) => {
      const { home, store } = context;
      const log = { home, id: { run, number }, stream, outputs: store.outputs };
      return { offset: await tailOffset(log, lines) };
    },
    "POST /v1/watch": ({ input, caller, signal }) => {
      refuseIfReader(caller, { attach: input.attach, from_run: input.from_run });
      return follow(context, { ...input, marks: caller.role !== "read" }, signal);
    },
    "POST /v1/cancel": ({ input }) => cancel(context, input),
    "POST /v1/retry": ({ input }) => retry(context, input),
    "POST /v1/update": ({ input }) => update(context, input),
    "POST /v1/signal": ({ input }) => signalRuns(context, input),
    "POST /v1/runs/pause": ({ input }) => pauseRuns(context, input),
    "POST /v1/runs/resume": ({ input }) => resumeRuns(context, input),
    "POST /v1/hold": ({ input }) => hold(context, input),
    "POST /v1/release": ({ input }) => release(context, input),
    "POST /v1/prune": ({ input }) => prune(context, input.older_than_ms),

    "GET /v1/jobs": () => listJobs(context),
    "GET /v1/job/pruned": ({ input }) => listPruned(context, input),
    "GET /v1/job": ({ input }) => showJob(context, input, input),
    "POST /v1/job/size": ({ input }) => sizeCommand(context, input),
    "POST /v1/forget": ({ input }) => forget(context, input),
    "POST /v1/import": ({ input }) => importRuns(context, input),

    "GET /v1/queues": () => engine.step(() => listQueues(engine.state)),
    "GET /v1/workers": () => listWorkers(engine.state),
    "POST /v1/workers/steer": ({ input }) => steerWorker(context, input.action, input.name),

    "POST /v1/worker/connect": (call) => context.fleet.connect(call),
    "POST /v1/worker/report": ({ input, caller }) => {
      context.fleet.report(caller, input);
      return {};
    },
    "POST /v1/worker/log": (call) => receiveLog(context, call),
    "GET /v1/worker/stdin": (call) => sendStdin(context, call),

    "GET /v1/overview": () => overview(context),
    "GET /v1/job/resources": ({ input }) => resources(context, input),
    "GET /v1/search": ({ input }) => searchRuns(context, input),
    "GET /v1/search/counts": ({ input }) => countFound(context, input),
    "POST /v1/search/retry": ({ input }) => retryFound(context, input),
    "GET /v1/runs/:id/detail": ({ input }) => runDetail(context, input.id),
    "GET /v1/capacity": ({ input }) => capacity(context, input),
    "GET /v1/plans": () => listPlans(context),
    "GET /v1/changes": ({ caller, signal }) => changeFeed(context, caller, signal),
    "POST /v1/dashboard": ({ input }) => dashboard.link(input),
    "POST /v1/dashboard/close": async () => ({ closed: await dashboard.close() }),

    "GET /v1/schedules": () => schedules.list(),
    "POST /v1/schedules": ({ input }) => schedules.apply(input),
    "POST /v1/schedules/remove": ({ input }) => schedules.remove(input),
    "POST /v1/fill": ({ input }) => fill(context, input),

    "GET /v1/metrics": async function* () {
      // A server that nobody scrapes is spared the library's memory.
      const { metricsText } = await import("../metrics/report.js");
      yield await metricsText(context);
    },
    "POST /v1/pause": ({ input }) => setPaused(context, input.paused),
    "POST /v1/backup": ({ input }) => backup(context, input.path),

    "POST /v1/tokens": ({ input }) => engine.step(() => disk.guard(() => tokens.create(input))),
    "GET /v1/tokens": () => tokens.list(),
    "POST /v1/tokens/revoke": ({ input }) =>
      engine.step(() => disk.guard(() => tokens.revoke(input.token))),

    "GET /v1/openapi.json": openApiDocument,
  };
}

async function showRun(context: Context, id: number, withEnv: boolean): Promise<RunView> {
  const [run] = await context.store.runs({ ids: [id] });
  if (run === undefined) throw await noSuchRun(context.store, id);
  const view = runView(run, context.engine.state);
  for (const [index, attempt] of view.attempts.entries()) {
    Object.assign(attempt, await missingOutput(context, run.attempts[index] as Attempt));
  }
  return { ...view, env: withEnv ? run.spec.environment.variables : undefined };
}
