import type { RunView, WatchEvent } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { STDERR, STDOUT } from "../output/print.js";

export type Stream = "stdout" | "stderr";
export type Ended = Extract<WatchEvent, { event: "ended" }>;

export const STREAMS = ["stdout", "stderr"] as const;
export const DESCRIPTORS = { stdout: STDOUT, stderr: STDERR } as const;

/**
 * Every byte of one stream of an attempt, for the attached reader. Most commands are short and say
 * little, so the server is asked only for what an `ended` event has not already brought.
 */
export function attemptOutput(
  client: Client,
  source: { run: RunView } & Pick<Ended, Stream>,
  attempt: number,
  stream: Stream,
  signal?: AbortSignal,
): Iterable<Buffer> | AsyncIterable<Buffer> {
  const { run } = source;
  const inline = attempt === run.attempts.length ? source[stream] : undefined;
  if (inline !== undefined) return [Buffer.from(inline, "base64")];
  if (run.attempts[attempt - 1]?.[`${stream}_bytes`] === 0) return [];
  return client.log({ run: run.id, attempt, stream, whole: true, follow: true }, signal);
}
