// Recorded curves that snug knows nothing of, beside snug without pauses.
import type { Result } from "../result.js";
import { Bench, times } from "../support.js";
import { bySnug, describe, type SnugOutcome } from "./contestants.js";
import { PEER } from "./peer.js";
import { type Workload, workloads } from "./workload.js";

/** By workload. The part `curves` begins with this same batch, which need not run twice. */
const outcomes = new Map<string, SnugOutcome>();

export async function measure(): Promise<Result[]> {
  const results: Result[] = [];
  for (const workload of workloads()) {
    const { name, taught } = workload;
    const own = outcomes.get(name) ?? (await Bench.use((bench) => firstBatch(bench, workload)));
    const options = { flagsOf: (): string[] => PEER.flags };
    const peer = await Bench.use((bench) => bySnug(bench, taught, options), PEER.program);
    results.push({
      work: `${taught.length} runs of ${name}, with no history`,
      snug: describe(own),
      peer: `${PEER.name} ${describe(peer)}`,
      ratio: times(peer.ms / own.ms),
      target: "a third of the kills, and no slower",
      met: own.kills <= peer.kills / 3 && own.ms <= peer.ms,
    });
  }
  return results;
}

/** Teaches the bench's empty home the workload's jobs. */
export function firstBatch(bench: Bench, workload: Workload): SnugOutcome {
  const outcome = bySnug(bench, workload.taught);
  outcomes.set(workload.name, outcome);
  return outcome;
}
