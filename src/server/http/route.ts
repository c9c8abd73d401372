import type { IncomingMessage } from "node:http";
import type { z } from "zod";
import type { TokenRole } from "../../api/access.js";
import type { Caller } from "../access/caller.js";

/** The content type of a stream of JSON values. Each chunk of one must be whole lines. */
export const LINES = "application/x-ndjson";

export interface Call<Input> {
  /** The JSON body of a POST; the query and path parameters of a GET. */
  input: Input;
  caller: Caller;
  incoming: IncomingMessage;
  /** Fires when the caller goes away, its token is revoked, or this server stops leading. */
  signal: AbortSignal;
}

interface Described<Input, Answer> {
  method: "GET" | "POST";
  path: string;
  summary: string;
  /** The tokens that may call it. The owner always may. */
  roles: TokenRole[];
  input: z.ZodType<Input>;
  /** For the OpenAPI document: its JSON, or each line of its stream. Plain bytes have none. */
  answer?: z.ZodType<Answer>;
  /** The handler reads the body itself, as bytes. */
  rawBody?: boolean;
}

export type Route<Input = unknown, Answer = unknown> = Described<Input, Answer> &
  (
    | { json(call: Call<Input>): NoInfer<Answer> | Promise<NoInfer<Answer>> }
    | { contentType: string; stream(call: Call<Input>): AsyncIterable<Buffer | string> }
  );

/** Ties a handler's input and answer to their schemas. */
export function route<Input, Answer>(definition: Route<Input, Answer>): Route {
  return definition;
}

/** The handler of a route whose answer is one JSON array, sent a page at a time. */
export function paged<Input>(pages: (call: Call<Input>) => AsyncIterable<object[]>): {
  contentType: string;
  stream(call: Call<Input>): AsyncIterable<string>;
} {
  return {
    contentType: "application/json",
    async *stream(call) {
      let opening = "[";
      for await (const page of pages(call)) {
        if (page.length === 0) continue;
        yield opening + JSON.stringify(page).slice(1, -1);
        opening = ",";
      }
      yield opening === "[" ? "[]" : "]";
    },
  };
}
