/** Who may call the API, and how a call is refused. */

export const TOKEN_ROLES = ["worker", "submit", "read"] as const;
export type TokenRole = (typeof TOKEN_ROLES)[number];

export interface TokenRequest {
  role: TokenRole;
  name?: string;
}

export interface TokenView {
  /** Names the token, and is no secret. */
  id: string;
  name: string | null;
  role: TokenRole;
  created_at: string;
  revoked_at: string | null;
}

/** The only answer that holds the token itself. */
export interface NewToken extends TokenView {
  token: string;
}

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
