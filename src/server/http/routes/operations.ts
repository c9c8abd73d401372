import { z } from "zod";
import { LOOKERS, OWNER_ONLY } from "../../access/caller.js";
import type { Context } from "../../context.js";
import { backup } from "../../operations/backup.js";
import { setPaused } from "../../operations/pause.js";
import { route, type Route } from "../route.js";
import * as schemas from "../../../api/schemas/requests.js";
import { submission } from "../../../api/schemas/submission.js";

export function operationRoutes(context: Context): Route[] {
  return [
    route({
      method: "GET",
      path: "/v1/metrics",
      summary: "Report metrics in Prometheus's text format",
      roles: LOOKERS,
      input: schemas.noInput,
      contentType: "text/plain; version=0.0.4; charset=utf-8",
      async *stream() {
        // A server that nobody scrapes is spared the library's memory.
        const { metricsText } = await import("../../metrics/report.js");
        yield await metricsText(context);
      },
    }),
    route({
      method: "POST",
      path: "/v1/pause",
      summary: "Pause or resume the starting of runs",
      roles: OWNER_ONLY,
      input: z.strictObject({ paused: z.boolean() }),
      answer: z.object({ paused: z.boolean(), changed: z.boolean(), running: z.number() }),
      json: ({ input }) => setPaused(context, input.paused),
    }),
    route({
      method: "POST",
      path: "/v1/backup",
      summary: "Copy the state to a new file on the server's machine",
      roles: OWNER_ONLY,
      input: z.strictObject({ path: submission.shape.cwd }),
      answer: z.object({ path: z.string(), bytes: z.number() }),
      json: ({ input }) => backup(context, input.path),
    }),
  ];
}
