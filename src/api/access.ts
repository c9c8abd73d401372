/** Who may call the API, and how a call is refused. */
import type { z } from "zod";
import type * as answers from "./schemas/answers.js";
import type * as requests from "./schemas/requests.js";

export const TOKEN_ROLES = ["worker", "submit", "read"] as const;
export type TokenRole = (typeof TOKEN_ROLES)[number];

export type TokenRequest = z.infer<typeof requests.tokenRequest>;
export type TokenView = z.infer<typeof answers.token>;
/** The only answer that holds the token itself. */
export type NewToken = z.infer<typeof answers.newToken>;

/** The HTTP status of each kind of refusal. */
export const STATUS_CODES = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  refused: 422,
  version: 426,
  internal: 500,
  not_leader: 503,
  no_leader: 503,
  disk_full: 507,
} as const;
