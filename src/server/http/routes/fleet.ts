import { LOOKERS, OWNER_ONLY } from "../../access/caller.js";
import type { Context } from "../../context.js";
import { listQueues, listWorkers, steerWorker } from "../../operations/fleet.js";
import * as answers from "../../../api/schemas/answers.js";
import { route, type Route } from "../route.js";
import * as schemas from "../../../api/schemas/requests.js";

export function fleetRoutes(context: Context): Route[] {
  return [
    route({
      method: "GET",
      path: "/v1/queues",
      summary: "List the live queues",
      roles: LOOKERS,
      input: schemas.noInput,
      answer: answers.queue.array(),
      json: () => listQueues(context),
    }),
    route({
      method: "GET",
      path: "/v1/workers",
      summary: "List the known workers",
      roles: LOOKERS,
      input: schemas.noInput,
      answer: answers.worker.array(),
      json: () => listWorkers(context.engine.state),
    }),
    route({
      method: "POST",
      path: "/v1/workers/steer",
      summary: "Drain, resume or remove a worker",
      roles: OWNER_ONLY,
      input: schemas.steerWorkerRequest,
      answer: answers.worker,
      json: ({ input }) => steerWorker(context, input.action, input.name),
    }),
  ];
}
