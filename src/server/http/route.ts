/** Joins the table of routes with their handlers. */
import type { IncomingMessage } from "node:http";
import { z } from "zod";
import {
  ROUTES,
  type Answer,
  type RouteName,
  type Routes,
  type RouteSpec,
} from "../../api/routes.js";
import type { Caller } from "../access/caller.js";

/** The content type of a stream of JSON values. Each chunk of one must be whole lines. */
export const LINES = "application/x-ndjson";

export interface Call<Input> {
  input: Input;
  caller: Caller;
  incoming: IncomingMessage;
  /** Fires when the caller goes away, its token is revoked, or this server stops leading. */
  signal: AbortSignal;
}

/** Values of a stream come in groups, so that many take one write. A string is lines already. */
type Result<Name extends RouteName> = Routes[Name] extends { answer: unknown }
  ? Answer<Name> | Promise<Answer<Name>>
  : Routes[Name] extends { pages: unknown }
    ? AsyncIterable<Answer<Name>>
    : AsyncIterable<(Routes[Name] extends { lines: unknown } ? Answer<Name>[] : Buffer) | string>;

export type Handlers = {
  [Name in RouteName]: (
    call: Call<Routes[Name] extends { input: infer Schema } ? z.output<Schema> : unknown>,
  ) => Result<Name>;
};

export type Endpoint = RouteSpec & {
  name: RouteName;
  method: string;
  path: string;
  input: z.ZodType;
  contentType: string;
};

export type Route = Endpoint &
  (
    | { json(call: Call<unknown>): unknown }
    | { stream(call: Call<unknown>): AsyncIterable<Buffer | string> }
  );

const NO_INPUT = z.strictObject({});

/** The table of routes as a list, with what its entries leave unsaid. */
export const ENDPOINTS = Object.entries<RouteSpec>(ROUTES).map(([name, spec]): Endpoint => {
  const [method = "", path = ""] = name.split(" ");
  const contentType = "bytes" in spec ? spec.bytes : "lines" in spec ? LINES : "application/json";
  return { input: NO_INPUT, ...spec, name: name as RouteName, method, path, contentType };
});

/** The routes that have one of these handlers. */
export function routesOf(handlers: Partial<Handlers>): Route[] {
  return ENDPOINTS.flatMap((endpoint): Route | [] => {
    // `Handlers` has tied each one to its entry, which the compiler cannot follow through a loop.
    const handle = handlers[endpoint.name] as ((call: Call<unknown>) => never) | undefined;
    if (handle === undefined) return [];
    if ("answer" in endpoint) return { ...endpoint, json: handle };
    if ("bytes" in endpoint) return { ...endpoint, stream: handle };
    const write = "lines" in endpoint ? asLines : asArray;
    return { ...endpoint, stream: (call) => write(handle(call)) };
  });
}

async function* asLines(groups: AsyncIterable<object[] | string>): AsyncGenerator<string> {
  for await (const group of groups) {
    if (typeof group === "string") yield group;
    else if (group.length > 0) yield group.map((value) => `${JSON.stringify(value)}\n`).join("");
  }
}

async function* asArray(pages: AsyncIterable<object[]>): AsyncGenerator<string> {
  let opening = "[";
  for await (const page of pages) {
    if (page.length === 0) continue;
    yield opening + JSON.stringify(page).slice(1, -1);
    opening = ",";
  }
  yield opening === "[" ? "[]" : "]";
}
