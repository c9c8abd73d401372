/** Calls by a route's name. The table of routes is only a type here, so zod is never loaded. */
import type { Answer, Input, RouteName, RouteWith } from "../api/routes.js";
import { readLines, type BaseTransport } from "./base-transport.js";

export type JsonRoute = RouteWith<"answer" | "pages">;

/** The argument for a route's input, which a route without one does not take. */
export type InputArgument<Name extends RouteName> =
  Input<Name> extends undefined ? [] : [input: Input<Name>];

type Query = Record<string, string | number | boolean | string[] | undefined>;

export function callRoute<Name extends JsonRoute>(
  transport: BaseTransport<Uint8Array>,
  name: Name,
  ...[input]: InputArgument<Name>
): Promise<Answer<Name>> {
  return transport.json(...requestOf(name, input));
}

export function openBytes<Name extends RouteWith<"bytes" | "lines">, Bytes extends Uint8Array>(
  transport: BaseTransport<Bytes>,
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<AsyncIterable<Bytes>> {
  return transport.stream(...requestOf(name, input), signal);
}

export async function openLines<Name extends RouteWith<"lines">>(
  transport: BaseTransport<Uint8Array>,
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<AsyncIterable<Answer<Name>>> {
  return parsed(readLines(await openBytes(transport, name, input, signal)));
}

async function* parsed<Value>(lines: AsyncIterable<string>): AsyncGenerator<Value> {
  for await (const line of lines) yield JSON.parse(line) as Value;
}

function requestOf(name: RouteName, input: unknown): [method: string, path: string, body: unknown] {
  return name.startsWith("GET ")
    ? ["GET", pathOf(name, input as Query | undefined), undefined]
    : ["POST", pathOf(name), input];
}

/** `GET /v1/runs/:id` with `{ id: 7, env: true }` is `/v1/runs/7?env=true`. Lists take commas. */
export function pathOf(name: RouteName, query: Query = {}): string {
  const parts = name.slice(name.indexOf("/")).split("/");
  const pairs: string[] = [];
  for (const [key, value] of Object.entries(query)) {
    const text = encodeURIComponent(String(value));
    const place = parts.indexOf(`:${key}`);
    if (place >= 0) parts[place] = text;
    else if (value !== undefined) pairs.push(`${key}=${text}`);
  }
  return parts.join("/") + (pairs.length === 0 ? "" : `?${pairs.join("&")}`);
}
