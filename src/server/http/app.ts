/**
 * Routes calls on Node's own requests and responses. The web's `Request` would load `fetch`, whose
 * WebAssembly reserves 10 GB of address space, and so fails under a login node's `ulimit -v`.
 */
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { TrieRouter } from "hono/router/trie-router";
import type { Logger } from "pino";
import { STATUS_CODES } from "../../api/access.js";
import type { ErrorBody } from "../../api/views.js";
import { VERSION } from "../../core/version.js";
import { errorMessage } from "../../system/system-error.js";
import { OWNER, type Caller } from "../access/caller.js";
import type { Tokens } from "../access/tokens.js";
import type { Context } from "../context.js";
import { Refusal } from "../refusal.js";
import { answer, sendJson } from "./exchange.js";
import { controlHandlers, leaderHandlers, type Control } from "./handlers.js";
import { cameBySocket } from "./listen.js";
import { routesOf, type Route } from "./route.js";

const UNREAD_BODY_MS = 500;

interface App {
  offered: Route[];
  /** Throws a refusal for a stranger. */
  identify(incoming: IncomingMessage): Caller;
  /** The refusal of a call that no route takes. */
  unrouted(incoming: IncomingMessage, path: string): Refusal | Promise<Refusal>;
  tokens: Tokens | null;
  /** Of its database. */
  lineage?: string | null;
  log: Logger;
}

export function leaderListener(context: Context, control: Control): RequestListener {
  const { tokens, log } = context;
  return listenerOf({
    offered: routesOf({ ...leaderHandlers(context), ...controlHandlers(control) }),
    identify: (incoming) =>
      cameBySocket(incoming) ? OWNER : tokens.identify(incoming.headers.authorization),
    unrouted: ({ method = "" }, path) => noRoute(method, path),
    tokens,
    lineage: context.engine.meta.lineage,
    log,
  });
}

/** The dashboard's routes alone, for callers that are known by a link's key and no token. */
export function guestListener(
  context: Context,
  identify: (authorization: string | undefined) => Caller,
): RequestListener {
  return listenerOf({
    offered: routesOf(leaderHandlers(context)).filter((route) => route.dashboard),
    identify: ({ headers }) => identify(headers.authorization),
    unrouted: () => new Refusal("not_found", "no such route is here"),
    tokens: null,
    log: context.log,
  });
}

/** A standby knows no tokens, so only its owner may ask about it or stop it. */
export function standbyListener(control: Control, log: Logger): RequestListener {
  const identify = (incoming: IncomingMessage): Caller => {
    if (!cameBySocket(incoming)) throw new Refusal("not_leader", "it is not the leader");
    return OWNER;
  };
  const unrouted = async (incoming: IncomingMessage): Promise<Refusal> => {
    identify(incoming);
    return standingBy(await control.otherLeader());
  };
  const offered = routesOf(controlHandlers(control));
  return listenerOf({ offered, identify, unrouted, tokens: null, log });
}

function listenerOf(app: App): RequestListener {
  const router = new TrieRouter<Route>();
  for (const route of app.offered) router.add(route.method, route.path, route);

  const take = async (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
    const { method = "", url = "" } = incoming;
    let caller: Caller | null = null;
    try {
      const { pathname, searchParams } = parseTarget(url);
      const [[found]] = router.match(method === "HEAD" ? "GET" : method, pathname);
      if (found === undefined) throw await app.unrouted(incoming, pathname);
      caller = app.identify(incoming);
      if (app.lineage) checkLineage(app.lineage, incoming, outgoing);
      // Of a repeated key the first counts.
      const query = { ...Object.fromEntries([...searchParams].reverse()), ...found[1] };
      await answer(found[0], { incoming, outgoing, query, caller }, app.tokens);
    } catch (error) {
      const expected = error instanceof Refusal || outgoing.destroyed || outgoing.socket?.destroyed;
      if (!expected) app.log.error({ err: error, path: url.split("?")[0] }, "call failed");
      // A cut connection makes the client ask again, and then it is told the cause.
      if (outgoing.headersSent) outgoing.destroy();
      else refuse(outgoing, error, caller);
    }
    if (incoming.method === "POST" && !incoming.readableEnded) discardBody(incoming);
  };
  return (incoming, outgoing) => void take(incoming, outgoing);
}

/** A new home numbers its runs from 1, so a client that follows an old one's must not get these. */
function checkLineage(lineage: string, incoming: IncomingMessage, outgoing: ServerResponse): void {
  if ((incoming.headers["snug-lineage"] ?? lineage) !== lineage) {
    const cause = "snug's home was moved or replaced, and this one does not have these runs";
    throw new Refusal("refused", `${cause}; to see them, set SNUG_HOME to the old one`);
  }
  outgoing.setHeader("snug-lineage", lineage);
}

function parseTarget(target: string): URL {
  const url = target.startsWith("/") ? `http://snug${target}` : target;
  if (!URL.canParse(url)) throw new Refusal("invalid", "the request names no path");
  return new URL(url);
}

function refuse(outgoing: ServerResponse, error: unknown, caller: Caller | null): void {
  const code = error instanceof Refusal ? error.code : "internal";
  // Closing spares the server a stranger's body, and the connection that a stranger would hold.
  if (caller === null) outgoing.setHeader("connection", "close");
  if (code === "unauthorized") outgoing.setHeader("www-authenticate", "Bearer");
  const body: ErrorBody = { error: { code, message: errorMessage(error) } };
  sendJson(outgoing, STATUS_CODES[code], body);
}

/** A caller that is still sending gets a moment to read its answer, and is then cut off. */
function discardBody(incoming: IncomingMessage): void {
  const { socket } = incoming.resume();
  setTimeout(() => incoming.complete || socket.destroySoon(), UNREAD_BODY_MS).unref();
}

function noRoute(method: string, path: string): Refusal {
  const prefix = /^\/v\d{1,4}(?=\/|$)/.exec(path)?.[0] ?? "/v1";
  if (prefix !== "/v1") {
    return new Refusal(
      "version",
      `this server is snug ${VERSION}, whose API is /v1 and not ${prefix}`,
    );
  }
  const route = `${method} ${path.slice(0, 200)}`;
  return new Refusal("not_found", `there is no route ${route}; /v1/openapi.json lists them`);
}

function standingBy(leader: string | null): Refusal {
  if (leader === null) {
    return new Refusal(
      "no_leader",
      "the server cannot use its database; see server.log in snug's home",
    );
  }
  const remedy = "use snug there, or set SNUG_SERVER and SNUG_TOKEN";
  return new Refusal("not_leader", `this home's server stands by, and ${leader} leads; ${remedy}`);
}
