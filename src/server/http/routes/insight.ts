import { z } from "zod";
import { INSIGHT_LIMITS, type ChangeEvent } from "../../../api/insight.js";
import { LIMITS } from "../../../api/limits.js";
import { MAX_CPUS } from "../../../core/sizing/request.js";
import { RUN_STATES } from "../../../core/states.js";
import { LOOKERS } from "../../access/caller.js";
import type { Context } from "../../context.js";
import { capacity } from "../../insight/capacity.js";
import { changeFeed } from "../../insight/changes.js";
import { overview } from "../../insight/overview.js";
import { listPlans } from "../../insight/plans.js";
import { resources } from "../../insight/resources.js";
import { runDetail, searchRuns } from "../../insight/runs.js";
import * as answers from "../insight-answers.js";
import { LINES, route, type Route } from "../route.js";
import { noInput, runQuery } from "../../../api/schemas/requests.js";
import { jobRef } from "../../../api/schemas/submission.js";

const { name, project } = jobRef.shape;
const { id } = runQuery.shape;

const searchQuery = z.strictObject({
  state: z.enum(RUN_STATES).optional(),
  job: name.optional(),
  project: project.optional(),
  batch: id.optional(),
  text: name.max(INSIGHT_LIMITS.searchLength).optional(),
  before: id.optional(),
  limit: z.coerce.number().int().min(1).max(INSIGHT_LIMITS.runsPerPage).default(50),
  scan: z.coerce.number().int().min(1).max(INSIGHT_LIMITS.searchedRuns).default(2000),
});

const capacityQuery = z.strictObject({
  pool: name,
  cpus: z.coerce.number().int().min(1).max(MAX_CPUS),
  memory: z.string().max(100),
  gpus: z.coerce.number().int().min(0).max(LIMITS.gpus).optional(),
  labels: z.string().max(INSIGHT_LIMITS.labelsLength).optional(),
});

export function insightRoutes(context: Context): Route[] {
  return [
    route({
      method: "GET",
      path: "/v1/overview",
      summary: "Sum up the workers, the waiting runs, and memory saved and wasted",
      roles: LOOKERS,
      input: noInput,
      answer: answers.overview,
      json: () => overview(context),
    }),
    route({
      method: "GET",
      path: "/v1/job/resources",
      summary: "Show a job's latest peaks against their grants",
      roles: LOOKERS,
      input: jobRef,
      answer: answers.resources,
      json: ({ input }) => resources(context, input),
    }),
    route({
      method: "GET",
      path: "/v1/search",
      summary: "Find a page of runs, newest first",
      roles: LOOKERS,
      input: searchQuery,
      answer: answers.runPage,
      json: ({ input }) => searchRuns(context, input),
    }),
    route({
      method: "GET",
      path: "/v1/runs/:id/detail",
      summary: "Show a run with its reason, its memory over time and its receipt",
      roles: LOOKERS,
      input: runQuery,
      answer: answers.runDetail,
      json: ({ input }) => runDetail(context, input.id),
    }),
    route({
      method: "GET",
      path: "/v1/capacity",
      summary: "Say whether a request would fit, and what rules workers out",
      roles: LOOKERS,
      input: capacityQuery,
      answer: answers.capacity,
      json: ({ input }) => capacity(context, input),
    }),
    route({
      method: "GET",
      path: "/v1/plans",
      summary: "List the plans that have run here",
      roles: LOOKERS,
      input: noInput,
      answer: answers.plan.array(),
      json: () => listPlans(context),
    }),
    route({
      method: "GET",
      path: "/v1/changes",
      summary: "Be told whenever something has changed",
      roles: LOOKERS,
      input: noInput,
      answer: answers.change,
      contentType: LINES,
      stream: ({ caller, signal }) => asLines(changeFeed(context, caller, signal)),
    }),
  ];
}

async function* asLines(events: AsyncIterable<ChangeEvent>): AsyncGenerator<string> {
  for await (const event of events) yield `${JSON.stringify(event)}\n`;
}
