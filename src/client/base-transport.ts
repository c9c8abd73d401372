/** What a client needs of a transport. Nothing here depends on Node, so a browser can load it. */
import { ConnectionBroken } from "./errors.js";

export const MOST_TRIES = 8;
/** A crowded server cuts waits in turn, so clients that came back at once would keep it busy. */
const LONGEST_RESUME_PAUSE_MS = 3000;

export abstract class BaseTransport<Bytes extends Uint8Array> {
  abstract json<Answer>(method: string, path: string, body?: unknown): Promise<Answer>;

  abstract upload<Answer>(path: string, bytes: AsyncIterable<Uint8Array>): Promise<Answer>;

  abstract stream(
    method: string,
    path: string,
    body: unknown,
    signal?: AbortSignal,
  ): Promise<AsyncIterable<Bytes>>;

  abstract close(): void;

  /** One to the same server, whose calls fail where this one's would wait for a server or start one. */
  withoutWaiting(): BaseTransport<Bytes> {
    return this;
  }

  /** Makes a call that is safe to repeat, again if its connection breaks. */
  async repeatable<Answer>(call: () => Promise<Answer>): Promise<Answer> {
    for (let tries = 1; ; tries += 1) {
      try {
        return await call();
      } catch (error) {
        if (!(error instanceof ConnectionBroken) || tries === MOST_TRIES) throw error;
        await pause(tries * 20);
      }
    }
  }

  /** Reads a stream to its end, opening it again whenever its connection breaks. */
  async *resumed<Item>(open: () => Promise<AsyncIterable<Item>>): AsyncGenerator<Item> {
    for (let pauseMs = 100; ; pauseMs = Math.min(2 * pauseMs, LONGEST_RESUME_PAUSE_MS)) {
      try {
        yield* await this.repeatable(open);
        return;
      } catch (error) {
        if (!(error instanceof ConnectionBroken)) throw error;
        await pause(pauseMs);
      }
    }
  }
}

/** Empty lines are keep-alives, and are left out. */
export async function* readLines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unended = "";
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = `${unended}${lines[0]}`;
    unended = lines.pop() ?? "";
    yield* lines.filter((line) => line !== "");
  }
}

/** A signal ends it early. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener("abort", end);
  });
}
