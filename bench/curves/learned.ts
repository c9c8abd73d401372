// Recorded curves of jobs that snug has learned, beside peers that go by peaks or by one threshold.
import { cpSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Result } from "../result.js";
import { Bench, times } from "../support.js";
import {
  atLargestPeak,
  bySafeParallel,
  bySnug,
  bySuspendingParallel,
  describe,
  type Outcome,
  type SnugOutcome,
} from "./contestants.js";
import { firstBatch } from "./first-batch.js";
import { type Workload, workloads } from "./workload.js";

export async function measure(): Promise<Result[]> {
  const results: Result[] = [];
  for (const workload of workloads()) results.push(...(await compare(workload)));
  return results;
}

async function compare(workload: Workload): Promise<Result[]> {
  const { name, timed } = workload;
  const [best, watched] = await Bench.use((bench) => learned(bench, workload));
  const declared = await Bench.use((bench) => bySnug(bench, timed, { flagsOf: atLargestPeak }));
  const safe = await Bench.use((bench) => bySafeParallel(bench, timed));
  const suspending = await Bench.use((bench) => bySuspendingParallel(bench, timed));

  const row = (
    own: SnugOutcome,
    peerName: string,
    peer: Outcome,
  ): Omit<Result, "target" | "met"> => ({
    work: `${timed.length} runs of ${name}, learned, limits by ${own.limits}`,
    snug: describe(own),
    peer: `${peerName} ${describe(peer)}`,
    ratio: times(peer.ms / own.ms),
  });
  const ahead = (peerName: string, peer: Outcome): Result => ({
    ...row(best, peerName, peer),
    target: "over 1×",
    met: best.ms < peer.ms,
  });
  return [
    {
      ...row(best, "declared peaks", declared),
      target: "at least 1.3×, with no kill",
      met: declared.ms / best.ms >= 1.3 && best.kills === 0,
    },
    ahead(`parallel -j ${safe.slots.join(", then ")}:`, safe),
    ahead("parallel --memsuspend", suspending),
    {
      ...row(watched, "declared peaks", declared),
      target: "at least 1.2×, within 110% of the room",
      met: declared.ms / watched.ms >= 1.2 && watched.peakShare <= 1.1,
    },
  ];
}

/** Under the best limits there are, and under the watchdog. Neither has seen the timed tasks before. */
function learned(bench: Bench, workload: Workload): SnugOutcome[] {
  const home = bench.env.SNUG_HOME;
  const copy = join(bench.folder, "taught");
  firstBatch(bench, workload);
  cpSync(home, copy, { recursive: true });
  const best = bySnug(bench, workload.timed);
  rmSync(home, { recursive: true });
  renameSync(copy, home);
  return [best, bySnug(bench, workload.timed, { serverFlags: ["--limits", "watchdog"] })];
}
