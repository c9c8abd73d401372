import { readdir, rm, rmdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { PruneResult } from "../../api/views.js";
import { hasEnded, type Run } from "../../core/scheduler/run.js";
import type { EndCounts } from "../../core/states.js";
import type { Meta } from "../../store/schema.js";
import { logFolder, segmentPath } from "../../system/log-files.js";
import type { Context } from "../context.js";
import { longSegments, STREAMS } from "../logs/segments.js";
import { pruneUnrecorded } from "../logs/unrecorded.js";
import { stdinFolder } from "../submit/stdin.js";

type Parts = Pick<
  Context,
  "home" | "settings" | "engine" | "store" | "disk" | "readers" | "watches"
>;

/** A stream that no run uses may be one whose submission is on its way. */
const UNUSED_STDIN_MS = 10 * 60 * 1000;

/** Removes ended runs past the kept count or age, with their logs. What jobs learned stays. */
export async function prune(parts: Parts, olderThanMs?: number): Promise<PruneResult> {
  const { engine, store, disk, settings } = parts;
  const rule = await store.pruning.rule(settings, olderThanMs);
  let removed = 0;
  for await (const ids of store.pruning.candidates(rule)) {
    removed += await engine.step(() => prunePage(parts, ids));
  }
  if (removed > 0) await engine.step(() => disk.guard(() => store.pruning.removeUnused()));
  await pruneUnrecorded(parts, rule.endedBefore);
  await pruneStdin(parts);
  return { runs_removed: removed };
}

async function prunePage(parts: Parts, ids: number[]): Promise<number> {
  const { engine, store, disk, readers, watches } = parts;
  const inUse = engine.runsInUse();
  const isFree = (run: Run): boolean =>
    hasEnded(run) && !inUse.has(run.id) && !readers.isReading(run) && !watches.mayNeed(run);
  const runs = await store.pruning.withoutAwaited(
    (await engine.currentRuns({ ids })).filter(isFree),
  );
  if (runs.length === 0) return 0;
  // Files first: that frees a full disk for the write, and a crash leaves no file without its run.
  await removeLogs(parts.home, runs);
  const prunedUnwaited = withUnwaited(engine.meta, runs);
  await disk.guard(() => store.pruning.removeRuns(runs, { prunedUnwaited }));
  engine.setMeta({ prunedUnwaited });
  return runs.length;
}

/** Adds those of these runs that the next `wait --all` would have reported. */
function withUnwaited({ prunedUnwaited, waitedThrough, retried }: Meta, runs: Run[]): EndCounts {
  const counts = { ...prunedUnwaited };
  for (const { id, stage, spec } of runs) {
    if (stage.kind !== "ended") continue;
    const isRetried = retried !== null && id >= retried.fromId && stage.at >= retried.since;
    const isOwed = spec.settings.output === "kept" && (id > waitedThrough || isRetried);
    if (isOwed) counts[stage.state] += 1;
  }
  return counts;
}

async function removeLogs(home: string, runs: Run[]): Promise<void> {
  const ids = new Set(runs.map((run) => run.id));
  const attempts = runs.flatMap((run) => run.attempts);
  const written = attempts.filter(
    ({ result }) => result?.outcome === "lost" || result?.stdoutBytes || result?.stderrBytes,
  );
  const paths = written.flatMap(({ id }) =>
    STREAMS.map((stream) => segmentPath(home, id, stream, 0)),
  );
  for (const { id, stream, offset } of longSegments(home)) {
    if (ids.has(id.run)) paths.push(segmentPath(home, id, stream, offset));
  }
  await Promise.all(paths.map((path) => rm(path, { force: true })));
  for (const folder of new Set(runs.map((run) => logFolder(home, run.id)))) {
    // It stays while it holds other runs' logs.
    await rmdir(folder).catch(() => undefined);
  }
}

async function pruneStdin({ home, store }: Parts): Promise<void> {
  const names = await readdir(stdinFolder(home)).catch(() => []);
  if (names.length === 0) return;
  const used = await store.pruning.stdinPaths();
  for (const path of names.map((name) => join(stdinFolder(home), name))) {
    if (used.has(path)) continue;
    const stats = await stat(path).catch(() => null);
    if (stats && Date.now() - stats.mtimeMs > UNUSED_STDIN_MS) await rm(path, { force: true });
  }
}
