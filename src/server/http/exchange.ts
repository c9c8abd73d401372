/** Carries one call of one route: who asks, what they give, and the answer. */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { VERSION } from "../../core/version.js";
import { DatabaseFault } from "../../system/sqlite-fault.js";
import type { Caller } from "../access/caller.js";
import type { Tokens } from "../access/tokens.js";
import { Refusal } from "../refusal.js";
import { check, readBody } from "./input.js";
import { LINES, type Route } from "./route.js";

export interface Exchange {
  incoming: IncomingMessage;
  outgoing: ServerResponse;
  /** With the parameters of the path. */
  query: object;
  caller: Caller;
}

/** A newer client needs these two to replace this server. */
const FOR_ANY_VERSION = new Set(["/v1/status", "/v1/stop"]);
const KEEP_ALIVE_MS = 1000;
const MOST_CUT_SHORT = 1000;

/**
 * Streams that the database failed once they had begun. Their callers ask again, and would be cut
 * off at the same place for ever, so the repeat is refused with the cause.
 */
const cutShort = new Map<string, DatabaseFault>();

export async function answer(
  route: Route,
  { incoming, outgoing, query, caller }: Exchange,
  tokens: Tokens | null,
): Promise<void> {
  checkRole(route, caller);
  checkVersion(route, String(incoming.headers["snug-version"] ?? VERSION));

  const gone = new AbortController();
  const unbind = tokens?.bind(caller, gone);
  gone.signal.addEventListener("abort", () => outgoing.destroy());
  outgoing.on("close", () => {
    unbind?.();
    if (!outgoing.writableFinished) gone.abort();
  });

  const remote = caller.role !== "owner";
  const hasBody = route.method === "POST" && !route.rawBody;
  const input = hasBody
    ? await readBody(route.input, incoming, { timed: remote })
    : check(route.input, query);
  const call = { input, caller, incoming, signal: gone.signal };
  if ("json" in route) return sendJson(outgoing, 200, await route.json(call));

  if (remote && route.contentType === LINES) keepAlive(outgoing);
  const asked = (): string => JSON.stringify([route.path, input]);
  const earlier = cutShort.size > 0 && cutShort.get(asked());
  if (earlier && cutShort.delete(asked())) throw earlier;
  try {
    await send(route.stream(call), route.contentType, outgoing, gone.signal);
  } catch (error) {
    if (error instanceof DatabaseFault && outgoing.headersSent) {
      if (cutShort.size >= MOST_CUT_SHORT) cutShort.clear();
      cutShort.set(asked(), error);
    }
    throw error;
  }
}

export function sendJson(outgoing: ServerResponse, status: number, value: unknown): void {
  const body = JSON.stringify(value);
  outgoing.statusCode = status;
  outgoing.setHeader("content-type", "application/json").end(body);
}

function checkRole({ roles, method, path }: Route, { role }: Caller): void {
  if (role === "owner" || roles.includes(role)) return;
  const needed =
    roles.length === 0
      ? "only the server's owner may, on its machine"
      : `that takes a ${roles.join(" or ")} token`;
  throw new Refusal("forbidden", `a ${role} token may not ${method} ${path}; ${needed}`);
}

function checkVersion(route: Route, version: string): void {
  if (version === VERSION || FOR_ANY_VERSION.has(route.path)) return;
  const theirs = version.split(".").map((part) => parseInt(part, 10));
  const ours = VERSION.split(".").map(Number);
  const differs = ours.findIndex((part, index) => part !== theirs[index]);
  if ((theirs[differs] ?? 0) > (ours[differs] ?? 0)) {
    throw new Refusal(
      "version",
      `this server is snug ${VERSION}, older than the caller; upgrade it`,
    );
  }
}

/** Empty lines let a reader tell a quiet stream from a dead server. */
function keepAlive(outgoing: ServerResponse): void {
  const timer = setInterval(() => {
    const open = outgoing.headersSent && !outgoing.writableEnded;
    if (open && !outgoing.writableNeedDrain) outgoing.write("\n");
  }, KEEP_ALIVE_MS);
  outgoing.on("close", () => clearInterval(timer));
}

/** The head is sent with the first bytes, so that a stream can still be refused until then. */
async function send(
  chunks: AsyncIterable<Buffer | string>,
  contentType: string,
  outgoing: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  outgoing.setHeader("content-type", contentType);
  // A browser must never take a command's output for a page.
  outgoing.setHeader("x-content-type-options", "nosniff");
  for await (const chunk of chunks) {
    if (!outgoing.write(chunk)) await once(outgoing, "drain", { signal });
  }
  outgoing.end();
}
