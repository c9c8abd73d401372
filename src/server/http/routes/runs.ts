import type { z } from "zod";
import type { WatchEvent } from "../../../api/views.js";
import type { Attempt } from "../../../core/scheduler/run.js";
import { LOOKERS, OWNER_ONLY, SUBMITTERS } from "../../access/caller.js";
import { refuseIfReader } from "../../access/read-only.js";
import type { Context } from "../../context.js";
import { missingOutput } from "../../logs/absent.js";
import { streamLog } from "../../logs/stream.js";
import { countBatch, listRuns } from "../../operations/list.js";
import { cancel, retry } from "../../operations/steer.js";
import { why } from "../../operations/why.js";
import { noSuchRun } from "../../refusal.js";
import { storeStdin } from "../../submit/stdin.js";
import { submit } from "../../submit/submit.js";
import { prune } from "../../upkeep/prune.js";
import { runView } from "../../views.js";
import { follow } from "../../watch/follow.js";
import * as answers from "../../../api/schemas/answers.js";
import { LINES, paged, route, type Route } from "../route.js";
import * as schemas from "../../../api/schemas/requests.js";
import { submission } from "../../../api/schemas/submission.js";

export function runRoutes(context: Context): Route[] {
  return [
    route({
      method: "POST",
      path: "/v1/runs",
      summary: "Submit runs",
      roles: SUBMITTERS,
      input: submission,
      answer: answers.receipt,
      json: ({ input }) => submit(context, input),
    }),
    route({
      method: "POST",
      path: "/v1/stdin",
      summary: "Store a stream for runs to read",
      roles: SUBMITTERS,
      input: schemas.noInput,
      answer: answers.stored,
      rawBody: true,
      json: ({ incoming }) => storeStdin(context, incoming.iterator({ destroyOnReturn: false })),
    }),
    route({
      method: "GET",
      path: "/v1/runs",
      summary: "List the newest runs, or the oldest above an id, oldest first",
      roles: LOOKERS,
      input: schemas.listQuery,
      answer: answers.run.array(),
      ...paged<z.infer<typeof schemas.listQuery>>(({ input: { state, job, ...rest } }) =>
        listRuns(context, { ...rest, states: state, jobName: job }),
      ),
    }),
    route({
      method: "GET",
      path: "/v1/batches/:id",
      summary: "Count the runs of a batch by state",
      roles: LOOKERS,
      input: schemas.runQuery,
      answer: answers.batch,
      json: ({ input }) => countBatch(context, input.id),
    }),
    route({
      method: "GET",
      path: "/v1/runs/:id",
      summary: "Show a run",
      roles: LOOKERS,
      input: schemas.showQuery,
      answer: answers.run,
      json: async ({ input, caller }) => {
        refuseIfReader(caller, { env: input.env });
        const [run] = await context.store.runs({ ids: [input.id] });
        if (run === undefined) throw await noSuchRun(context.store, input.id);
        const view = runView(run);
        for (const [index, attempt] of view.attempts.entries()) {
          Object.assign(attempt, missingOutput(context, run.attempts[index] as Attempt));
        }
        return { ...view, env: input.env ? run.spec.environment.variables : undefined };
      },
    }),
    route({
      method: "GET",
      path: "/v1/runs/:id/why",
      summary: "Say why a run waits",
      roles: LOOKERS,
      input: schemas.runQuery,
      answer: answers.why,
      json: ({ input }) => why(context, input.id),
    }),
    route({
      method: "GET",
      path: "/v1/runs/:id/log",
      summary: "Read one stream of one attempt",
      roles: LOOKERS,
      input: schemas.logQuery,
      contentType: "application/octet-stream",
      stream: ({ input, caller, signal }) => {
        refuseIfReader(caller, { whole: input.whole });
        return streamLog(context, input.id, input, signal);
      },
    }),
    route({
      method: "POST",
      path: "/v1/watch",
      summary: "Follow runs until they end",
      roles: LOOKERS,
      input: schemas.watchRequest,
      answer: answers.watchEvent,
      contentType: LINES,
      stream: ({ input, caller, signal }) => {
        refuseIfReader(caller, { attach: input.attach, from_run: input.from_run });
        return asLines(follow(context, { ...input, marks: caller.role !== "read" }, signal));
      },
    }),
    route({
      method: "POST",
      path: "/v1/cancel",
      summary: "Cancel runs",
      roles: SUBMITTERS,
      input: schemas.cancelRequest,
      answer: answers.changed,
      json: ({ input }) => cancel(context, input),
    }),
    route({
      method: "POST",
      path: "/v1/retry",
      summary: "Queue failed or cancelled runs again",
      roles: SUBMITTERS,
      input: schemas.retryRequest,
      answer: answers.changed,
      json: ({ input }) => retry(context, input),
    }),
    route({
      method: "POST",
      path: "/v1/prune",
      summary: "Remove old runs and their logs",
      roles: OWNER_ONLY,
      input: schemas.pruneRequest,
      answer: answers.pruned,
      json: ({ input }) => prune(context, input.older_than_ms),
    }),
  ];
}

async function* asLines(groups: AsyncIterable<WatchEvent[]>): AsyncGenerator<string> {
  for await (const events of groups) {
    if (events.length > 0) yield events.map((event) => `${JSON.stringify(event)}\n`).join("");
  }
}
