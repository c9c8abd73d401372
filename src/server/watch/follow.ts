import type { WatchRequest } from "../../api/submission.js";
import type { WatchEvent } from "../../api/views.js";
import { attemptWaits } from "../../core/scheduler/lifecycle.js";
import { atPaceMs, batchLeftMs } from "../../core/scheduler/outlook.js";
import { hasEnded, stateOf, type Run } from "../../core/scheduler/run.js";
import type { State } from "../../core/scheduler/state.js";
import { chunks } from "../../store/chunks.js";
import { INITIAL_META, type Meta } from "../../store/schema.js";
import type { Context } from "../context.js";
import { STREAMS } from "../logs/segments.js";
import { readWhole } from "../logs/small.js";
import { pauseNow } from "../operations/why-paused.js";
import { why } from "../operations/why.js";
import { runView } from "../views.js";
import { openWatch } from "./open.js";
import type { Watch } from "./watches.js";

type Parts = Pick<Context, "home" | "engine" | "store" | "watches" | "readers" | "executor">;

const PROGRESS_MS = 1000;
/** Most pauses are over sooner, and not worth a word. */
const LONG_PAUSE_MS = 5000;
const INLINE_OUTPUT_BYTES = 16 * 1024;
const EVENTS_PER_GROUP = 200;

/**
 * The events of a watch, in groups that are written together. With `marks`, a later watch of `all`
 * leaves out what this one reported.
 */
export async function* follow(
  parts: Parts,
  request: WatchRequest & { marks: boolean },
  signal: AbortSignal,
): AsyncGenerator<WatchEvent[]> {
  const { engine, watches, readers } = parts;
  const { retried } = engine.meta;
  const { watch, total } = await openWatch(parts, request);
  const release = readers.hold(request.attach ? request : {});
  const caller = engine.state.running.get(request.from_run ?? 0);
  if (caller) engine.post(() => attemptWaits(engine.state, caller, 1));
  let progressDue = false;
  const tick = (): void => {
    progressDue = true;
    watch.nudge();
  };
  const ticker = setInterval(tick, PROGRESS_MS);
  signal.addEventListener("abort", () => watch.nudge());

  try {
    yield [{ event: "selected", total }];
    while (!signal.aborted) {
      if (watch.backlog.length > 0) {
        for (const items of chunks(watch.backlog.splice(0), EVENTS_PER_GROUP)) {
          yield await eventsFor(parts, items, request.attach === true);
        }
      } else if (watch.open.size === 0) {
        if (request.all && request.marks && !caller) await markWaited(parts, retried);
        yield [{ event: "done", counts: watch.counts }];
        return;
      } else if (watch.blockers.hasNews) {
        yield* chunks(await takeBlocked(parts, watch), EVENTS_PER_GROUP);
      } else if (progressDue) {
        progressDue = false;
        const { state } = engine;
        const news =
          total > 1 ? progressOf(state, watch.open, request) : longPause(state, watch.open);
        if (news?.event === "paused") clearInterval(ticker);
        if (news !== null) yield [news];
      } else {
        if (engine.damage !== null) throw engine.damage;
        await watch.changed();
      }
    }
  } finally {
    clearInterval(ticker);
    watches.all.delete(watch);
    release();
    if (caller) engine.post(() => attemptWaits(engine.state, caller, -1));
  }
}

async function eventsFor(
  parts: Parts,
  items: (Run | number)[],
  attach: boolean,
): Promise<WatchEvent[]> {
  const stored = await parts.store.runsById(items.filter((item) => typeof item === "number"));
  const byId = new Map(stored.map((run) => [run.id, run]));
  const events: WatchEvent[] = [];
  for (const item of items) {
    const run = typeof item === "number" ? byId.get(item) : item;
    if (run === undefined) continue;
    const view = runView(run, parts.engine.state);
    if (hasEnded(run)) {
      events.push({ event: "ended", run: view, ...(attach && (await inlineOutput(parts, run))) });
    } else if (stateOf(run) === "running") {
      events.push({ event: "started", run: view });
    } else {
      const reason = await why(parts, run.id);
      if (reason.state === "waiting")
        events.push({ event: "waiting", run: view, why: reason.text });
    }
  }
  return events;
}

/** Saves the reader a call for each short output. */
async function inlineOutput(
  { home, store }: Parts,
  run: Run,
): Promise<{ stdout?: string; stderr?: string }> {
  const attempt = run.attempts.at(-1);
  const inline: { stdout?: string; stderr?: string } = {};
  for (const stream of STREAMS) {
    const size = attempt?.result?.[`${stream}Bytes`] ?? 0;
    if (attempt === undefined || size === 0 || size > INLINE_OUTPUT_BYTES) continue;
    const log = { home, id: attempt.id, stream };
    const bytes = readWhole(log, size) ?? (await store.outputs.read(log));
    if (bytes !== null) inline[stream] = bytes.toString("base64");
  }
  return inline;
}

async function takeBlocked({ store }: Parts, watch: Watch): Promise<WatchEvent[]> {
  const stuck = (await watch.blockers.take(store)).filter((run) => watch.giveUp(run));
  return stuck.map((run) => ({ event: "blocked", ...run }));
}

/** On a full disk the mark is not stored, and the next wait only reports these runs again. */
async function markWaited({ engine }: Parts, reported: Meta["retried"]): Promise<void> {
  const waitedThrough = engine.meta.lastRunId;
  const mark = (): void => {
    // What was retried during this wait is left for the next.
    const { retried } = engine.meta;
    engine.setMeta({
      waitedThrough,
      retried: retried === reported ? null : retried,
      prunedUnwaited: INITIAL_META.prunedUnwaited,
    });
  };
  await engine.command(mark).catch(() => undefined);
}

function longPause(state: State, [id = 0]: ReadonlySet<number>): WatchEvent | null {
  const now = pauseNow(state, id);
  if (!now?.pause || now.pause.duration_ms < LONG_PAUSE_MS) return null;
  // A client that is stopped would read this only once it no longer holds.
  if (state.running.get(id)?.run.spec.settings.held === "client") return null;
  return { event: "paused", id, why: now.text };
}

function progressOf(
  state: State,
  open: ReadonlySet<number>,
  { runs = [], batches = [] }: WatchRequest,
): WatchEvent {
  const running = [...state.running.values()].filter(({ run }) => open.has(run.id));
  const batch = runs.length === 0 && batches.length === 1 ? batches[0] : undefined;
  const remaining_ms =
    batch === undefined
      ? atPaceMs(running, open.size - running.length, Date.now())
      : batchLeftMs(state, batch, Date.now());
  return { event: "progress", running: running.length, remaining_ms };
}
