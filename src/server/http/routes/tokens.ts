import { OWNER_ONLY } from "../../access/caller.js";
import type { Context } from "../../context.js";
import * as answers from "../../../api/schemas/answers.js";
import { route, type Route } from "../route.js";
import * as schemas from "../../../api/schemas/requests.js";

export function tokenRoutes({ engine, disk, tokens }: Context): Route[] {
  return [
    route({
      method: "POST",
      path: "/v1/tokens",
      summary: "Make a token",
      roles: OWNER_ONLY,
      input: schemas.tokenRequest,
      answer: answers.newToken,
      json: ({ input }) => engine.step(() => disk.guard(() => tokens.create(input))),
    }),
    route({
      method: "GET",
      path: "/v1/tokens",
      summary: "List the tokens",
      roles: OWNER_ONLY,
      input: schemas.noInput,
      answer: answers.token.array(),
      json: () => tokens.list(),
    }),
    route({
      method: "POST",
      path: "/v1/tokens/revoke",
      summary: "Revoke a token, and end its calls",
      roles: OWNER_ONLY,
      input: schemas.revokeRequest,
      answer: answers.token,
      json: ({ input }) => engine.step(() => disk.guard(() => tokens.revoke(input.token))),
    }),
  ];
}
