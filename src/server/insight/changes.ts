import { setTimeout as sleep } from "node:timers/promises";
import type { ChangeEvent } from "../../api/insight.js";
import type { Caller } from "../access/caller.js";
import type { Context } from "../context.js";

const PACE_MS = 500;
const QUIET_MS = 2000;

/** Says when there is reason to ask again. It costs nothing while nobody reads it. */
export async function* changeFeed(
  { engine, watches }: Pick<Context, "engine" | "watches">,
  caller: Caller,
  signal: AbortSignal,
): AsyncGenerator<ChangeEvent[]> {
  let seenCommits = watches.commits;
  let quietMs = 0;
  yield [{ event: "opened", may_steer: caller.role !== "read" }];
  for (;;) {
    await sleep(PACE_MS, undefined, { signal });
    quietMs += PACE_MS;
    // What running attempts use changes without a commit.
    const sampled = engine.state.running.size > 0 && quietMs > PACE_MS;
    const changed = sampled || watches.commits !== seenCommits;
    if (!changed && quietMs < QUIET_MS) continue;
    seenCommits = watches.commits;
    quietMs = 0;
    yield [{ event: changed ? "changed" : "unchanged" }];
  }
}
