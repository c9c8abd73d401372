/** The calls whose answers go on, and how each is taken up again after a break. */
import type { WatchRequest } from "../api/submission.js";
import type { WatchEvent } from "../api/views.js";
import type { BaseTransport } from "./base-transport.js";
import { openBytes, openLines } from "./calls.js";

export interface LogRequest {
  run: number;
  attempt: number;
  stream: "stdout" | "stderr";
  /** The first byte wanted. */
  offset?: number;
  /** Goes on until the attempt ends. */
  follow?: boolean;
  /** For the attached reader: every byte, which the server may then trim to the cap on logs. */
  whole?: boolean;
}

/** A repeated watch starts over, so the events that must come only once are remembered. */
export async function* watchRuns(
  transport: BaseTransport<Uint8Array>,
  request: WatchRequest,
  signal?: AbortSignal,
): AsyncGenerator<WatchEvent> {
  const seen = new Map<Subject, string>();
  const open = (): Promise<AsyncIterable<WatchEvent>> =>
    openLines(transport, "POST /v1/watch", request, signal);
  for await (const event of transport.resumed(open)) {
    const settled = settledBy(event);
    if (settled !== null) {
      const [subject, mark] = settled;
      if (request.retries ? seen.get(subject) === mark : seen.has(subject)) continue;
      seen.set(subject, mark);
    }
    yield event;
  }
}

type Subject = number | "selected";

/** What an event settles, and a mark that tells it from a later end, which only a retry can bring. */
function settledBy(event: WatchEvent): [subject: Subject, mark: string] | null {
  switch (event.event) {
    case "selected":
      return ["selected", ""];
    case "ended": {
      const { id, state, ended_at: endedAt } = event.run;
      return [id, state === "succeeded" ? "" : `${state} ${endedAt}`];
    }
    case "blocked":
      return [event.id, "blocked"];
    default:
      return null;
  }
}

export async function* readLog<Bytes extends Uint8Array>(
  transport: BaseTransport<Bytes>,
  { run, ...query }: LogRequest,
  signal?: AbortSignal,
): AsyncGenerator<Bytes> {
  let offset = query.offset ?? 0;
  const open = (): Promise<AsyncIterable<Bytes>> =>
    openBytes(transport, "GET /v1/runs/:id/log", { ...query, id: run, offset }, signal);
  for await (const chunk of transport.resumed(open)) {
    offset += chunk.length;
    yield chunk;
  }
}
