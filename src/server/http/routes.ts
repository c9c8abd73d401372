import { z } from "zod";
import { TOKEN_ROLES } from "../../api/access.js";
import type { Context } from "../context.js";
import { dashboardRoutes } from "../dashboard/routes.js";
import { workerRoutes } from "../fleet/routes.js";
import { scheduleRoutes } from "../schedules/routes.js";
import { openApiDocument } from "./openapi.js";
import { route, type Route } from "./route.js";
import { fleetRoutes } from "./routes/fleet.js";
import { insightRoutes } from "./routes/insight.js";
import { jobRoutes } from "./routes/jobs.js";
import { operationRoutes } from "./routes/operations.js";
import { runRoutes } from "./routes/runs.js";
import { serverRoutes, type Control } from "./routes/server.js";
import { tokenRoutes } from "./routes/tokens.js";
import { noInput } from "../../api/schemas/requests.js";

/** Every route of a server that leads. */
export function routes(context: Context, control: Control): Route[] {
  const all: Route[] = [
    ...runRoutes(context),
    ...jobRoutes(context),
    ...fleetRoutes(context),
    ...workerRoutes(context),
    ...insightRoutes(context),
    ...dashboardRoutes(context),
    ...scheduleRoutes(context),
    ...operationRoutes(context),
    ...tokenRoutes(context),
    ...serverRoutes(control),
    route({
      method: "GET",
      path: "/v1/openapi.json",
      summary: "Describe this API",
      roles: [...TOKEN_ROLES],
      input: noInput,
      answer: z.looseObject({}),
      json: () => openApiDocument(all),
    }),
  ];
  return all;
}
