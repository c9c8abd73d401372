import type { JobRef } from "../../../api/submission.js";
import { LOOKERS, SUBMITTERS } from "../../access/caller.js";
import type { Context } from "../../context.js";
import { forget, importRuns, showJob } from "../../operations/jobs.js";
import { listJobs, listPruned } from "../../operations/list.js";
import * as answers from "../../../api/schemas/answers.js";
import { paged, route, type Route } from "../route.js";
import * as schemas from "../../../api/schemas/requests.js";
import { jobRef } from "../../../api/schemas/submission.js";

export function jobRoutes(context: Context): Route[] {
  return [
    route({
      method: "GET",
      path: "/v1/jobs",
      summary: "List every job with what it has learned",
      roles: LOOKERS,
      input: schemas.noInput,
      answer: answers.job.array(),
      ...paged(() => listJobs(context)),
    }),
    route({
      method: "GET",
      path: "/v1/job/pruned",
      summary: "List how the pruned runs of a job's batches in one folder ended",
      roles: LOOKERS,
      input: schemas.prunedQuery,
      answer: answers.prunedRuns.array(),
      ...paged<JobRef & { cwd: string }>(({ input }) => listPruned(context, input)),
    }),
    route({
      method: "GET",
      path: "/v1/job",
      summary: "Show what a job has learned",
      roles: LOOKERS,
      input: schemas.jobQuery,
      answer: answers.job,
      json: ({ input }) => showJob(context, input, input),
    }),
    route({
      method: "POST",
      path: "/v1/forget",
      summary: "Drop what a job has learned",
      roles: SUBMITTERS,
      input: jobRef,
      answer: answers.forgotten,
      json: ({ input }) => forget(context, input),
    }),
    route({
      method: "POST",
      path: "/v1/import",
      summary: "Add runs that another tool recorded",
      roles: SUBMITTERS,
      input: schemas.importRequest,
      answer: answers.imported,
      json: ({ input }) => importRuns(context, input),
    }),
  ];
}
