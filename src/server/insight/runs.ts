/** Searching runs, and all that there is to show of one. */
import type { AttemptDetail, RunDetail, RunPage, RunSearch } from "../../api/insight.js";
import type { MemoryTrace } from "../../core/memory-trace.js";
import type { Attempt } from "../../core/scheduler/run.js";
import { writtenBytes } from "../../runner/kept-output.js";
import type { Context } from "../context.js";
import { why } from "../operations/why.js";
import { noSuchRun } from "../refusal.js";
import { runView } from "../views.js";
import { receiptOf } from "./phase-run.js";

const DETAILED_ATTEMPTS = 50;

export async function searchRuns(
  { engine, store }: Pick<Context, "engine" | "store">,
  search: RunSearch & { limit: number; scan: number },
): Promise<RunPage> {
  const { job: name, project = "", open_since_ms: openSince, ...rest } = search;
  const job = name === undefined ? undefined : await store.catalog.jobNamed(project, name);
  const { ids, nextBefore } = await store.finder.page({ ...rest, openSince, jobId: job?.id });
  const runs = await store.runsById(ids);
  const views = runs.map((run) => runView(run, engine.state));
  return { runs: views.sort((a, b) => b.id - a.id), next_before: nextBefore };
}

export async function runDetail(
  parts: Pick<Context, "home" | "engine" | "store" | "traces" | "executor">,
  id: number,
): Promise<RunDetail> {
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
    receipt: await receiptOf(parts.home, run),
  };
}

function attemptDetail(
  home: string,
  { id, result }: Attempt,
  trace: MemoryTrace | undefined,
): AttemptDetail {
  // A lost attempt may have written more than was ever reported.
  const counted = result?.outcome === "lost" ? null : result;
  return {
    number: id.number,
    memory: trace ? { step_ms: trace.stepMs, memory_mib: trace.mib } : null,
    stdout_bytes: counted?.stdoutBytes ?? writtenBytes(home, id, "stdout"),
    stderr_bytes: counted?.stderrBytes ?? writtenBytes(home, id, "stderr"),
  };
}
