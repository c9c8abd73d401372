/** Cancelling and retrying, a page at a time, so that a million runs do not hold up the server. */
import type {
  CancelRequest,
  Changed,
  RetryRequest,
  RunOptions,
  Steering,
} from "../../api/submission.js";
import { RESTARTING } from "../../core/scheduler/conclude.js";
import { firstChoice } from "../../core/scheduler/deadlines.js";
import { haltMessage } from "../../core/scheduler/lifecycle.js";
import { cancelRun, retryRun, type Cancel } from "../../core/scheduler/steering.js";
import {
  hasEnded,
  isBlocked,
  isHalted,
  stateOf,
  type Batch,
  type Run,
  type Spec,
} from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import type { State } from "../../core/scheduler/state.js";
import { fellShort, OPEN_STATES, type RunState } from "../../core/states.js";
import type { RunQuery } from "../../store/find-runs.js";
import type { OwedCancel } from "../../store/schema.js";
import type { Context } from "../context.js";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../refusal.js";
import { whyNever } from "../submit/placement.js";
import { rulesWith } from "../submit/settings.js";
import { declare } from "../submit/submit.js";
import { queriesFor, refuseIfPrunedShort, refuseUnknownJob } from "./select.js";

type Parts = Pick<Context, "engine" | "store">;

/** Changes a run, or says why it is left as it is. */
export type Change = (run: Run) => string | null | Promise<string | null>;

/** Whoever read a retried run's output, or waited for it to start or end, has gone. */
const DETACHED = {
  output: "kept",
  parent: null,
  expireMs: null,
  cancelOnDisconnect: false,
  relay: undefined,
  reader: undefined,
} as const;

export async function cancel(
  { engine, store }: Parts,
  request: CancelRequest,
  message: string | null = null,
): Promise<Changed> {
  const queries = await steeredBy(store, request);
  const change = cancelling(engine, { message, graceMs: request.grace_ms ?? null });
  // Newest first, or each page would make room for runs that the next page cancels.
  return changeAll(engine, queries, { states: OPEN_STATES, newestFirst: true }, change);
}

/**
 * Cancels what the scheduler has decided must not go on. That takes further commits, so the debt is
 * stored with the event that caused it, for the next server to pay after a crash.
 */
export function cancelAll(
  engine: Engine,
  which: { tiedTo: number } | { waitingIn: Batch },
): Promise<void> {
  const below = engine.meta.lastRunId + 1;
  const owed = "tiedTo" in which ? { ...which, below } : { batch: which.waitingIn.id, below };
  engine.setMeta({ owedCancels: [...engine.meta.owedCancels, owed] });
  return payCancel(engine, owed);
}

export async function payCancel(engine: Engine, owed: OwedCancel): Promise<void> {
  const cancelWith = (message: string): Change => cancelling(engine, { message, graceMs: null });
  const change: Change = (run) => {
    if ("tiedTo" in owed) {
      return cancelWith(`run ${owed.tiedTo}, which was waiting for it, has ended`)(run);
    }
    const { batch } = run;
    if (stateOf(run) !== "waiting" || batch === null || !isHalted(batch)) return "it may go on";
    return cancelWith(haltMessage(batch))(run);
  };
  await changeAll(engine, [owed], { states: OPEN_STATES, newestFirst: true }, change);
  engine.post(() => {
    engine.setMeta({ owedCancels: engine.meta.owedCancels.filter((other) => other !== owed) });
  });
}

export async function retry(
  parts: Parts & Pick<Context, "readers">,
  request: RetryRequest,
): Promise<Changed> {
  const { engine, store, readers } = parts;
  // Pruning must not take the runs that a later page would retry.
  const release = readers.hold(request);
  try {
    const remedy = "none is retried; give its snug map again, with --resume-failed";
    await engine.step(() => refuseIfPrunedShort(store, request.batches, remedy));
    return await retryHeld(parts, request);
  } finally {
    release();
  }
}

async function retryHeld({ engine, store }: Parts, request: RetryRequest): Promise<Changed> {
  const queries = await steeredBy(store, request);
  const options = request.options ?? {};
  const isResized = options.cpus !== undefined || options.memory !== undefined;
  const scope: RunQuery = { states: ["failed", "cancelled"] };

  const specFor = newSpecs(store, (settings) => ({
    ...resized(settings, options),
    ...DETACHED,
    held: undefined,
  }));
  const check: Change = (run) => {
    if (fellShort(stateOf(run))) refuseIfNever(engine.state, run, specFor(run).settings, "retried");
    return null;
  };
  const change: Change = async (run) => {
    const { relay, output, held, endOf } = run.spec.settings;
    // The run or batch that it followed calls it anew, if that is retried.
    if (endOf !== undefined && request.job === undefined && !request.runs?.includes(run.id)) {
      return "it is an --on-end";
    }
    if (fellShort(stateOf(run)) && relay && !relay.terminal) {
      return "its input was piped to it and is not stored; run it again, or use --stdin -";
    }
    if (request.restart && run.stage.kind === "running") {
      if (relay || output === "piped") return "a client is attached to it";
      return cancelling(engine, { message: RESTARTING, graceMs: null })(run);
    }
    const spec = specFor(run);
    // Whoever retries a run that was paused wants it to start.
    const comesAfterOthers = isBlocked(run) && (!held || (await store.hasDependencies(run.id)));
    if (!retryRun(engine.state, run, spec, { comesAfterOthers })) return `it is ${stateWords(run)}`;
    noteRetried(engine, run);
    if (isResized) {
      declare(engine.state, run.job, spec.settings.rules);
      engine.saveJob(run.job);
    }
    return null;
  };
  // Every run is checked before any is changed, so that a refusal leaves them all as they were.
  if (isResized) await changeAll(engine, queries, scope, check);
  return changeAll(engine, queries, scope, change);
}

export function resized(settings: Settings, options: RunOptions): Settings {
  const timeoutMs = options.timeout_ms ?? settings.timeoutMs;
  return { ...settings, rules: rulesWith(settings.rules, options), timeoutMs };
}

/** Runs that share a spec share the new one, which is made once. */
export function newSpecs(
  store: Parts["store"],
  change: (settings: Settings) => Settings,
): (run: Run) => Spec {
  const made = new WeakMap<Spec, Spec>();
  return ({ spec }) => {
    const next = made.get(spec) ?? store.catalog.newSpec(change(spec.settings), spec.environment);
    made.set(spec, next);
    return next;
  };
}

export function refuseIfNever(state: State, run: Run, settings: Settings, done: string): void {
  if (firstChoice(state, settings) !== null) return;
  const why = whyNever(state, settings);
  throw new Refusal("refused", `run ${run.id} could never start: ${why}; nothing was ${done}`);
}

/** `wait --all` must report the run's next end, even if it has reported its last. */
function noteRetried(engine: Engine, run: Run): void {
  const { fromId, since } = engine.meta.retried ?? { fromId: run.id, since: Date.now() };
  engine.setMeta({ retried: { fromId: Math.min(fromId, run.id), since } });
}

function cancelling(engine: Engine, how: Cancel): Change {
  return (run) =>
    cancelRun(engine.state, run, how, Date.now()) ? null : `it is ${stateWords(run)}`;
}

export function stateWords(run: Run): string {
  return hasEnded(run) ? `already over (${stateOf(run)})` : `still ${stateOf(run)}`;
}

export async function steeredBy(store: Parts["store"], steering: Steering): Promise<RunQuery[]> {
  const { ranges = [], job: jobName, states } = steering;
  if (jobName !== undefined) await refuseUnknownJob(store, jobName);
  const queries = [
    ...(await queriesFor(store, steering)),
    ...ranges.map(([first, last]) => ({ above: first - 1, below: last + 1 })),
  ];
  // An empty list of ids chooses nothing, whatever else is given.
  const isListed = [steering.runs, steering.batches, steering.ranges].some(Boolean);
  if (steering.all || (!isListed && (jobName ?? states) !== undefined)) queries.push({});
  return queries.map((query) => ({ ...query, jobName, states }));
}

/** `scope` narrows the queries that do not name their runs; only named runs are reported as skipped. */
export async function changeAll(
  engine: Engine,
  queries: RunQuery[],
  scope: RunQuery,
  change: Change,
): Promise<Changed> {
  const result: Changed = { changed: 0, skipped: [] };
  const seen = new Set<number>();
  for (const query of queries) {
    const named = query.ids !== undefined;
    const isWanted = (state: RunState): boolean => query.states?.includes(state) ?? true;
    const states = scope.states?.filter(isWanted) ?? query.states;
    if (!named && states?.length === 0) continue;
    const narrowed = named ? query : { ...query, ...scope, states };
    await engine.eachPage(narrowed, "command", async (page) => {
      for (const run of await engine.currentRuns(page)) {
        // A run that the store has as waiting may have begun ahead of its commit.
        if (seen.has(run.id) || !isWanted(stateOf(run))) continue;
        if (query !== queries.at(-1)) seen.add(run.id);
        const why = await change(run);
        if (why === null) result.changed += 1;
        else if (named) result.skipped.push({ id: run.id, why });
      }
    });
  }
  return result;
}
