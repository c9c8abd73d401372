import { runningAttempt } from "../../core/scheduler/lifecycle.js";
import type { Run } from "../../core/scheduler/run.js";
import { KEPT_LATER_SEGMENTS } from "../../system/log-files.js";
import type { Context } from "../context.js";
import { logKey, longSegments, trim, type Log } from "./segments.js";

type Parts = Pick<Context, "home" | "engine" | "store" | "readers">;

/** A running command may be waiting for its reader, or filling the disk for it. */
const SHORT_PATIENCE_MS = 10_000;
/** A reader may be working through the results of a batch, or be suspended on another machine. */
const LONG_PATIENCE_MS = 30 * 60 * 1000;

/** Cuts output that was kept whole for a reader down to the cap, once that reader has gone. */
export async function sweepLogs({ home, engine, store, readers }: Parts): Promise<void> {
  const logs = new Map<string, { log: Log; offsets: number[] }>();
  for (const { id, stream, offset } of longSegments(home)) {
    const log = { home, id, stream };
    const entry = logs.get(logKey(log)) ?? { log, offsets: [] };
    logs.set(logKey(log), entry);
    entry.offsets.push(offset);
  }

  for (const { log, offsets } of logs.values()) {
    const running = runningAttempt(engine.state, log.id)?.run;
    const keep = running && waitsForReader(running) ? KEPT_LATER_SEGMENTS - 1 : KEPT_LATER_SEGMENTS;
    if (offsets.length <= keep) continue;
    const [run] = running ? [running] : await store.runs({ ids: [log.id.run] });
    const patienceMs =
      running && !readers.mayReturn(running) ? SHORT_PATIENCE_MS : LONG_PATIENCE_MS;
    if (run === undefined || readers.unreadMs(run) > patienceMs) trim(log, offsets, keep);
  }
}

function waitsForReader(run: Run): boolean {
  const { output } = run.spec.settings;
  return output === "live" || output === "piped";
}
