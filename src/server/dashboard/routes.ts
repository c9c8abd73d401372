import { z } from "zod";
import type { DashboardRequest } from "../../api/insight.js";
import { OWNER_ONLY } from "../access/caller.js";
import type { Context } from "../context.js";
import * as answers from "../http/insight-answers.js";
import { route, type Route } from "../http/route.js";
import { noInput } from "../../api/schemas/requests.js";

const request = z
  .strictObject({ read_only: z.boolean(), port: z.int().min(1).max(65_535) })
  .partial() satisfies z.ZodType<DashboardRequest>;

export function dashboardRoutes({ dashboard }: Context): Route[] {
  return [
    route({
      method: "POST",
      path: "/v1/dashboard",
      summary: "Serve the dashboard on loopback, and give a private link to it",
      roles: OWNER_ONLY,
      input: request,
      answer: answers.link,
      json: ({ input }) => dashboard.link(input),
    }),
    route({
      method: "POST",
      path: "/v1/dashboard/close",
      summary: "Stop serving the dashboard, and void its links",
      roles: OWNER_ONLY,
      input: noInput,
      answer: answers.closed,
      json: async () => ({ closed: await dashboard.close() }),
    }),
  ];
}
