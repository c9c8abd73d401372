import { CPU_SLACK } from "../../core/sizing/percentile.js";
import { isMeasuredSuccess, type MeasuredRun, type NameKind, type RecordedRun } from "../record.js";
import { larger } from "../table/values.js";
import { Counts } from "./counts.js";
import { doubtAbout, hasSoundPeak, isBrief } from "./doubtful-peak.js";
import { Failures } from "./failures.js";

/** A job's failures with the requests of their records, and with those that the user assumes. */
type JudgedFailures = Record<"asRecorded" | "asAssumed", Failures>;

/** What advice needs to know of one job's runs: each peak, and else counts and sums. */
export class JobUsage {
  readonly nameKinds = new Set<NameKind>();
  private latestKind: NameKind | null = null;
  readonly peaksBytes: number[] = [];
  /** How many successful runs kept each whole number of CPUs busy. */
  readonly cpuNeeds = new Counts();
  readonly warnings = new Set<string>();
  /** How many first attempts made each request. */
  readonly memoryRequests = new Counts();
  readonly cpuRequests = new Counts();
  readonly timeRequests = new Counts();
  /** Made for the first failure, since a history may have 100,000 jobs with none. */
  private failed: JudgedFailures | null = null;
  maxPeakBytes = 0;
  /** Peak × runtime, over the successful runs with a runtime; null if there is none. */
  usedByteSeconds: number | null = null;
  /** Sums over those of them whose first request is known too, so that they can be compared. */
  readonly compared = { runs: 0, seconds: 0, requestedByteSeconds: 0, wastedByteSeconds: 0 };
  /** Of the successes that were retries: what they cost beyond one attempt at the first request. */
  readonly retries = { runs: 0, byteSeconds: 0, preventableByteSeconds: 0 };
  /** The successes that lasted but have no peak, and the most that their requests allowed them. */
  readonly unmeasured = { runs: 0, atMostBytes: 0 };
  /** The longest run however it ended, and the longest success. */
  longestSeconds = 0;
  longestSuccessSeconds: number | null = null;
  hasUntimedRun = false;
  /** The longest success with a sound peak, and the longest brief one without. */
  longestSoundSeconds: number | null = null;
  longestUnsampledSeconds: number | null = null;
  /** The most CPUs that a run had, and the most CPU time that one used. */
  mostCpus = 0;
  mostCpuSeconds = 0;
  /** The longest success whose load is known. */
  longestLoadedSeconds = 0;
  /** The most CPU time that a run with no known load can have used. */
  mostUnseenCpuSeconds = 0;
  /** The most that a run's steps held at one time as shares of their own. */
  reservedBytes = 0;
  /** The longest successful run that Slurm measured. */
  longestSlurmSeconds: number | null = null;
  sparselySampled = false;
  parallel = false;

  /** `assumedBytes` stands in for the request of runs whose record has none. */
  constructor(
    readonly job: string,
    private readonly assumedBytes: number | null,
  ) {}

  /** A success used all of it, so failed runs may well have had more. */
  get isAssumptionWrong(): boolean {
    return this.assumedBytes !== null && this.assumedBytes <= this.maxPeakBytes;
  }

  get failures(): Failures {
    return this.failed?.[this.isAssumptionWrong ? "asRecorded" : "asAssumed"] ?? new Failures();
  }

  private get failuresSoFar(): JudgedFailures {
    return (this.failed ??= { asRecorded: new Failures(), asAssumed: new Failures() });
  }

  add(run: RecordedRun): void {
    // A request that the user only guesses is no reason to doubt a peak.
    const doubt = isMeasuredSuccess(run) ? doubtAbout(run) : null;
    if (doubt !== null) this.warnings.add(doubt);
    if (this.assumedBytes === null) return this.addRun(run);
    if (run.outcome !== "succeeded") this.failuresSoFar.asRecorded.add(run);
    else if (isMeasuredSuccess(run)) {
      for (const failure of run.earlierFailures)
        this.failuresSoFar.asRecorded.explain(failure, run);
    }
    this.addRun(withRequest(run, this.assumedBytes));
  }

  private addRun(run: RecordedRun): void {
    if (run.nameKind !== this.latestKind) this.nameKinds.add((this.latestKind = run.nameKind));
    this.longestSeconds = Math.max(this.longestSeconds, run.runtimeSeconds ?? 0);
    // A job that was cancelled as it waited says nothing of what its runs ask for.
    if (!run.retried && run.outcome !== "cancelled") {
      this.memoryRequests.add(run.requestedMemoryBytes);
      this.cpuRequests.add(run.requestedCpus);
      this.timeRequests.add(run.timeLimitSeconds);
    }
    if (run.parallel) this.parallel = true;
    this.reservedBytes = Math.max(this.reservedBytes, run.slurm?.reservedBytes ?? 0);
    this.addLoad(run);
    if (run.outcome !== "succeeded") return this.failuresSoFar.asAssumed.add(run);
    this.addRuntime(run);
    if (isMeasuredSuccess(run)) return this.addMeasured(run);
    if (isBrief(run.runtimeSeconds)) return;
    const { unmeasured } = this;
    unmeasured.runs += 1;
    unmeasured.atMostBytes = Math.max(unmeasured.atMostBytes, run.requestedMemoryBytes ?? Infinity);
  }

  private addRuntime(run: RecordedRun): void {
    const { runtimeSeconds } = run;
    if (runtimeSeconds === null) this.hasUntimedRun = true;
    this.longestSuccessSeconds = larger(this.longestSuccessSeconds, runtimeSeconds);
    if (hasSoundPeak(run)) {
      this.longestSoundSeconds = larger(this.longestSoundSeconds, runtimeSeconds);
    } else if (isBrief(runtimeSeconds)) {
      this.longestUnsampledSeconds = larger(this.longestUnsampledSeconds, runtimeSeconds);
    }
  }

  /** A load of 0 is unknown too: tools write it where they measured none. */
  private addLoad({ outcome, runtimeSeconds, meanCpus, requestedCpus }: RecordedRun): void {
    if (!runtimeSeconds) return;
    const succeeded = outcome === "succeeded";
    this.mostCpus = Math.max(this.mostCpus, requestedCpus ?? Infinity);
    if (meanCpus) {
      this.mostCpuSeconds = Math.max(this.mostCpuSeconds, meanCpus * runtimeSeconds);
      if (!succeeded) return;
      this.longestLoadedSeconds = Math.max(this.longestLoadedSeconds, runtimeSeconds);
    } else if (!isBrief(runtimeSeconds)) {
      // Nextflow records no failure's load. With no request either, only its length is weighed.
      const cpus = requestedCpus ?? (succeeded ? Infinity : 1);
      this.mostUnseenCpuSeconds = Math.max(this.mostUnseenCpuSeconds, cpus * runtimeSeconds);
    }
  }

  private addMeasured(run: MeasuredRun): void {
    const { peakMemoryBytes, firstRequestBytes, runtimeSeconds } = run;
    this.peaksBytes.push(peakMemoryBytes);
    this.maxPeakBytes = Math.max(this.maxPeakBytes, peakMemoryBytes);
    if (run.meanCpus !== null) this.cpuNeeds.add(Math.ceil(run.meanCpus - CPU_SLACK));
    if (run.warning !== null) this.warnings.add(run.warning);
    if (run.format === "snakemake") this.sparselySampled = true;
    if (run.retried) this.addRetry(run);
    if (runtimeSeconds === null) return;
    if (run.format === "sacct")
      this.longestSlurmSeconds = larger(this.longestSlurmSeconds, runtimeSeconds);
    const seconds = runtimeSeconds * run.nodes;
    this.usedByteSeconds = (this.usedByteSeconds ?? 0) + peakMemoryBytes * seconds;
    if (firstRequestBytes === null) return;
    this.compared.runs += 1;
    this.compared.seconds += seconds;
    this.compared.requestedByteSeconds += firstRequestBytes * seconds;
    this.compared.wastedByteSeconds += Math.max(0, firstRequestBytes - peakMemoryBytes) * seconds;
  }

  private addRetry(run: MeasuredRun): void {
    const { earlierFailures, requestedMemoryBytes, firstRequestBytes } = run;
    const raiseBytes = (requestedMemoryBytes ?? 0) - (firstRequestBytes ?? Infinity);
    let byteSeconds = Math.max(0, raiseBytes) * (run.runtimeSeconds ?? 0);
    let isPreventable = earlierFailures.length > 0;
    for (const failure of earlierFailures) {
      byteSeconds += (failure.requestedMemoryBytes ?? 0) * (failure.runtimeSeconds ?? 0);
      if (!this.failuresSoFar.asAssumed.explain(failure, run)) isPreventable = false;
    }
    this.retries.runs += 1;
    this.retries.byteSeconds += byteSeconds * run.nodes;
    if (isPreventable) this.retries.preventableByteSeconds += byteSeconds * run.nodes;
  }
}

function withRequest(run: RecordedRun, bytes: number): RecordedRun {
  return {
    ...run,
    requestedMemoryBytes: run.requestedMemoryBytes ?? bytes,
    firstRequestBytes: run.firstRequestBytes ?? bytes,
    earlierFailures: run.earlierFailures.map((failure) => ({
      ...failure,
      requestedMemoryBytes: failure.requestedMemoryBytes ?? bytes,
    })),
  };
}
