/** Searching runs, and all that there is to show of one. */
import { INSIGHT_LIMITS } from "../../api/insight.js";
import type * as Insight from "../../api/insight.js";
import type { Changed } from "../../api/submission.js";
import type { MemoryTrace } from "../../core/memory-trace.js";
import type { Attempt } from "../../core/scheduler/run.js";
import { noEnds, RUN_STATES } from "../../core/states.js";
import { writtenBytes } from "../../runner/kept-output.js";
import { ROWS_PER_STATEMENT } from "../../store/chunks.js";
import type { Filter } from "../../store/search.js";
import type { Store } from "../../store/store.js";
import type { Context } from "../context.js";
import { retry } from "../operations/steer.js";
import { why } from "../operations/why.js";
import { noSuchRun } from "../refusal.js";
import { runView } from "../views.js";
import { receiptOf } from "./phase-run.js";

const DETAILED_ATTEMPTS = 50;
const NAMED_SKIPS = 1000;

export async function searchRuns(
  { engine, store }: Pick<Context, "engine" | "store">,
  search: Insight.RunSearch & { limit: number; scan: number },
): Promise<Insight.RunPage> {
  const { open_since_ms: openSince, before, limit, scan } = search;
  const filter = await filterOf(store, search);
  const { ids, nextBefore } = await store.finder.page({
    ...filter,
    openSince,
    before,
    limit,
    scan,
  });
  const runs = await store.runsById(ids);
  const views = runs.map((run) => runView(run, engine.state));
  return { runs: views.sort((a, b) => b.id - a.id), next_before: nextBefore };
}

export async function countFound(
  { store }: Pick<Context, "store">,
  search: Insight.RunFilter,
): Promise<Insight.FoundCounts> {
  const filter = await filterOf(store, search);
  const { state, batch, jobId, text } = filter;
  const counts = { ...noEnds(), running: 0, waiting: 0 };
  if ((jobId ?? text) !== undefined) {
    const { rows, isExact } = await store.finder.count(filter, INSIGHT_LIMITS.countedRuns);
    for (const row of rows) counts[row.state] += row.runs;
    return { counts, is_exact: isExact };
  }
  const ofBatch = batch === undefined ? null : await store.counts.ofBatch(batch);
  for (const one of state ? [state] : RUN_STATES) {
    counts[one] = ofBatch?.[one] ?? (await store.counts.inState(one));
  }
  return { counts, is_exact: true };
}

/** It goes from the newest down, so a run that fails again at once is not found twice. */
export async function retryFound(
  parts: Pick<Context, "engine" | "store" | "readers">,
  search: Insight.RunFilter,
): Promise<Changed> {
  const { store } = parts;
  const filter = await filterOf(store, search);
  const paging = { fellShort: true, limit: ROWS_PER_STATEMENT, scan: INSIGHT_LIMITS.countedRuns };
  const result: Changed = { changed: 0, skipped: [] };
  for (let before: number | undefined; ;) {
    const { ids, nextBefore } = await store.finder.page({ ...filter, ...paging, before });
    const { changed, skipped } = await retry(parts, { runs: ids });
    result.changed += changed;
    result.skipped = [...result.skipped, ...skipped].slice(0, NAMED_SKIPS);
    if (nextBefore === null) return result;
    before = nextBefore;
  }
}

async function filterOf(store: Store, search: Insight.RunFilter): Promise<Filter> {
  const { job: name, project = "", state, batch, text } = search;
  const job = name === undefined ? undefined : await store.catalog.jobNamed(project, name);
  return { state, batch, text, jobId: job?.id };
}

export async function runDetail(
  parts: Pick<Context, "home" | "engine" | "store" | "traces" | "executor">,
  id: number,
): Promise<Insight.RunDetail> {
  const [run] = await parts.store.runs({ ids: [id] });
  if (run === undefined) throw await noSuchRun(parts.store, id);
  const traces = await parts.traces.ofRun(id);
  const attempts = run.attempts
    .slice(-DETAILED_ATTEMPTS)
    .map((attempt) => attemptDetail(parts.home, attempt, traces.get(attempt.id.number)));
  return {
    run: runView(run, parts.engine.state),
    attempts,
    why: await why(parts, id),
    receipt: await receiptOf(parts, run),
  };
}

function attemptDetail(
  home: string,
  { id, result }: Attempt,
  trace: MemoryTrace | undefined,
): Insight.AttemptDetail {
  // A lost attempt may have written more than was ever reported.
  const counted = result?.outcome === "lost" ? null : result;
  return {
    number: id.number,
    memory: trace ? { step_ms: trace.stepMs, memory_mib: trace.mib } : null,
    stdout_bytes: counted?.stdoutBytes ?? writtenBytes(home, id, "stdout"),
    stderr_bytes: counted?.stderrBytes ?? writtenBytes(home, id, "stderr"),
  };
}
