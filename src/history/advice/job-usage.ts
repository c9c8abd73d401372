import { CPU_SLACK } from "../../core/sizing/percentile.js";
import { isMeasuredSuccess, type MeasuredRun, type NameKind, type RecordedRun } from "../record.js";

/** What advice needs to know of one job's runs: each peak, and else counts and sums. */
export class JobUsage {
  readonly nameKinds = new Set<NameKind>();
  readonly peaksBytes: number[] = [];
  /** How many successful runs kept each whole number of CPUs busy. */
  readonly cpuNeeds = new Map<number, number>();
  readonly warnings = new Set<string>();
  /** How many successful runs made each request. */
  readonly memoryRequests = new Map<number, number>();
  readonly cpuRequests = new Map<number, number>();
  /** Peak × runtime, over the successful runs with a runtime; null if there is none. */
  usedByteSeconds: number | null = null;
  /** Sums over those of them whose request is known too, so that they can be compared. */
  readonly compared = { runs: 0, seconds: 0, requestedByteSeconds: 0, wastedByteSeconds: 0 };
  kills = 0;
  /** The most that a killed run is known to have needed; null if no record says. */
  killedAtBytes: number | null = null;
  /** The highest peak of a run that ended badly for another reason. */
  failedPeakBytes: number | null = null;
  /** The longest successful run that Slurm measured. */
  longestSlurmSeconds: number | null = null;
  sparselySampled = false;
  parallel = false;

  constructor(readonly job: string) {}

  add(run: RecordedRun): void {
    this.nameKinds.add(run.nameKind);
    if (isMeasuredSuccess(run)) {
      this.addSuccess(run);
    } else if (run.outcome === "out_of_memory") {
      this.kills += 1;
      const neededBytes = larger(run.requestedMemoryBytes, run.peakMemoryBytes);
      this.killedAtBytes = larger(this.killedAtBytes, neededBytes);
    } else {
      this.failedPeakBytes = larger(this.failedPeakBytes, run.peakMemoryBytes);
    }
  }

  private addSuccess(run: MeasuredRun): void {
    const { peakMemoryBytes, requestedMemoryBytes, runtimeSeconds } = run;
    this.peaksBytes.push(peakMemoryBytes);
    if (run.meanCpus !== null) countOne(this.cpuNeeds, Math.ceil(run.meanCpus - CPU_SLACK));
    if (run.warning !== null) this.warnings.add(run.warning);
    if (run.format === "snakemake") this.sparselySampled = true;
    if (run.parallel) this.parallel = true;
    countOne(this.memoryRequests, requestedMemoryBytes);
    countOne(this.cpuRequests, run.requestedCpus);
    if (runtimeSeconds === null) return;
    if (run.format === "sacct")
      this.longestSlurmSeconds = larger(this.longestSlurmSeconds, runtimeSeconds);
    const seconds = runtimeSeconds * run.nodes;
    this.usedByteSeconds = (this.usedByteSeconds ?? 0) + peakMemoryBytes * seconds;
    if (requestedMemoryBytes === null) return;
    this.compared.runs += 1;
    this.compared.seconds += seconds;
    this.compared.requestedByteSeconds += requestedMemoryBytes * seconds;
    this.compared.wastedByteSeconds +=
      Math.max(0, requestedMemoryBytes - peakMemoryBytes) * seconds;
  }
}

/** The value counted most often, and the larger of two that tie. */
export function commonest(counts: ReadonlyMap<number, number>): number | null {
  let best: number | null = null;
  let most = 0;
  for (const [value, times] of counts) {
    if (times > most || (times === most && value > (best ?? 0))) [best, most] = [value, times];
  }
  return best;
}

function countOne(counts: Map<number, number>, value: number | null): void {
  if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
}

function larger(a: number | null, b: number | null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}
