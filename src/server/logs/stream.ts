import { setTimeout as sleep } from "node:timers/promises";
import { runningAttempt } from "../../core/scheduler/lifecycle.js";
import { count } from "../../core/units.js";
import type { LogStream } from "../../system/log-files.js";
import type { Context } from "../context.js";
import { noSuchRun, Refusal } from "../refusal.js";
import { isElsewhere } from "./absent.js";
import { readLog } from "./read.js";

type Parts = Pick<Context, "home" | "homeId" | "local" | "engine" | "store" | "readers">;

export interface LogQuery {
  attempt: number;
  stream: LogStream;
  offset: number;
  follow: boolean;
  whole: boolean;
}

const FIRST_PAUSE_MS = 4;
const LONGEST_PAUSE_MS = 100;
/** On a terminal, each key that is typed comes back through the log. */
const ECHO_PAUSE_MS = 15;

export async function* streamLog(
  parts: Parts,
  runId: number,
  query: LogQuery,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  const { home, engine, store, readers } = parts;
  const [run] = await engine.step(() => engine.currentRuns({ ids: [runId] }));
  if (run === undefined) throw await noSuchRun(store, runId);
  const attempt = run.attempts[query.attempt - 1];
  if (attempt === undefined) {
    const had = count(run.attempts.length, "attempt");
    throw new Refusal("not_found", `run ${runId} has had ${had}, so no attempt ${query.attempt}`);
  }
  if (await isElsewhere(parts, attempt, query)) {
    const where = "in the home of the one that led while it ran";
    throw new Refusal("refused", `the log of run ${runId} is on another server, ${where}`);
  }

  const id = { run: runId, number: query.attempt };
  const longestPauseMs = run.spec.settings.relay?.terminal ? ECHO_PAUSE_MS : LONGEST_PAUSE_MS;
  const batches = run.batch === null ? [] : [run.batch.id];
  const release = readers.hold(query.whole ? { runs: [runId], batches } : {});
  try {
    yield* readLog(
      { home, id, stream: query.stream, outputs: store.outputs },
      {
        offset: query.offset,
        whole: query.whole,
        growing: () => query.follow && runningAttempt(engine.state, id) !== undefined,
        pause: (idle) =>
          sleep(Math.min(longestPauseMs, FIRST_PAUSE_MS * (idle + 1)), undefined, { signal }),
      },
    );
  } finally {
    release();
  }
}
