import { amountName, type Amounts } from "./facts.js";

const KEPT_STEPS = 4;
const KEPT_SAMPLES = 20_000;

interface Step {
  job: string;
  peakBytes: number;
  runtimeMs: number | null;
}

/**
 * What the latest steps of a workflow used on each sample. A sample that took long to align is a
 * large one, so it will need more to sort, though nothing gives its size.
 */
export class SampleSteps {
  /** The sample that was worked on longest ago comes first, as does its oldest step. */
  private readonly bySample = new Map<string, Step[]>();

  /** Of several runs of one job on a sample, as in a scatter, the largest figures are kept. */
  record(sample: string, step: Step): void {
    const steps = this.bySample.get(sample) ?? [];
    const earlier = steps.find(({ job }) => job === step.job);
    const merged = {
      job: step.job,
      peakBytes: Math.max(step.peakBytes, earlier?.peakBytes ?? 0),
      runtimeMs: Math.max(step.runtimeMs ?? 0, earlier?.runtimeMs ?? 0) || null,
    };
    const others = steps.filter((other) => other !== earlier);
    this.bySample.delete(sample);
    this.bySample.set(sample, [...others.slice(1 - KEPT_STEPS), merged]);
    for (const oldest of this.bySample.keys()) {
      if (this.bySample.size <= KEPT_SAMPLES) break;
      this.bySample.delete(oldest);
    }
  }

  /** What other jobs have shown of this sample so far. */
  amountsFor(sample: string, job: string): Amounts {
    const amounts: Record<string, number> = {};
    for (const step of this.bySample.get(sample) ?? []) {
      if (step.job === job) continue;
      amounts[amountName("step", step.job)] = step.peakBytes;
      if (step.runtimeMs !== null) amounts[amountName("took", step.job)] = step.runtimeMs;
    }
    return amounts;
  }
}
