import { TOKEN_ROLES } from "../../../api/access.js";
import type { StatusView } from "../../../api/views.js";
import { VERSION } from "../../../system/version.js";
import { LOOKERS, OWNER_ONLY } from "../../access/caller.js";
import * as answers from "../../../api/schemas/answers.js";
import { route, type Route } from "../route.js";
import * as schemas from "../../../api/schemas/requests.js";

/** What only the server as a whole can do. */
export interface Control {
  status(): Promise<StatusView>;
  /** The server that leads, if one does and it is not this one. */
  otherLeader(): Promise<string | null>;
  /** Resolves, with the number of attempts left running, when another server could start. */
  stop(options: { cancel: boolean }): Promise<number>;
}

export function serverRoutes(control: Control): Route[] {
  return [
    route({
      method: "GET",
      path: "/v1/ping",
      summary: "Check that the server answers",
      roles: [...TOKEN_ROLES],
      input: schemas.noInput,
      answer: answers.version,
      json: () => ({ version: VERSION }),
    }),
    route({
      method: "GET",
      path: "/v1/status",
      summary: "Show the server and its workers",
      roles: LOOKERS,
      input: schemas.noInput,
      answer: answers.status,
      json: () => control.status(),
    }),
    route({
      method: "POST",
      path: "/v1/stop",
      summary: "Stop the server",
      roles: OWNER_ONLY,
      input: schemas.stopRequest,
      answer: answers.stopped,
      json: async ({ input }) => ({
        left_running: await control.stop({ cancel: input.cancel ?? false }),
      }),
    }),
  ];
}
