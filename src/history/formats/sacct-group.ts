/** The rows of one Slurm job, and a compact form in which they wait for more. */
import type { SacctJob } from "./sacct-job.js";
import type { StepRow } from "./sacct-row.js";
import type { Outcome } from "./sacct-steps.js";

const FEW_STEPS = 8;
/** No job, and no step, is packed into more numbers. */
const MOST_NUMBERS = 12;
/** V8 copies a shorter part of a string. */
const SHORTEST_SLICE = 13;
/** Kept as these very strings, so that each row's own copy can be collected at once. */
const COMMON_TEXTS = ["batch", "extern", "COMPLETED"];

export interface Group {
  job: SacctJob | null;
  /** What a step's row says of its job, for dumps that were filtered down to steps. */
  standIn: SacctJob | null;
  steps: StepRow[];
  /** The ids of its steps, once they are more than a few. */
  stepIds: Set<string> | null;
  /** The longest step that came before any row of its job. */
  longestSeconds: number;
  /** One of its rows could not be read and was counted so. The others might understate its peak. */
  spoiled: boolean;
}

export function emptyGroup(job: SacctJob | null = null, steps: StepRow[] = []): Group {
  return { job, standIn: null, steps, stepIds: null, longestSeconds: 0, spoiled: false };
}

export function hasStep({ steps, stepIds }: Group, id: string): boolean {
  return stepIds?.has(id) ?? steps.some((step) => step.id === id);
}

export function keepStep(group: Group, step: StepRow): void {
  if (group.steps.length >= FEW_STEPS) group.stepIds ??= new Set(group.steps.map(({ id }) => id));
  group.stepIds?.add(step.id);
  group.steps.push(step);
}

/**
 * Groups as runs of numbers and texts in two arrays. Thousands wait at a time, and as objects the
 * garbage collector's copying of them is a quarter of the work of `advise`.
 */
export class PackedGroups {
  /** NaN stands for null. */
  private numbers = new Float64Array(1024);
  private readonly texts: (string | null)[] = [];
  private numberEnd = 0;
  private textEnd = 0;
  private numberAt = 0;
  private textAt = 0;

  clear(): void {
    this.numberEnd = this.textEnd = 0;
  }

  /** Its place, for `unpack`; or null for a group that is more than a job with a few steps. */
  pack({ job, steps, stepIds, spoiled }: Group): number | null {
    if (job === null || stepIds !== null || spoiled) return null;
    const place = this.numberEnd;
    const numbers = this.numbersUpTo(place + MOST_NUMBERS * (steps.length + 1));
    const { texts } = this;
    let at = place;
    let textAt = this.textEnd;
    numbers[at++] = textAt;
    numbers[at++] = steps.length;
    texts[textAt++] = job.id;
    texts[textAt++] = kept(job.name);
    texts[textAt++] = kept(job.comment);
    numbers[at++] = Number(job.isCut);
    texts[textAt++] = kept(job.state);
    texts[textAt++] = job.outcome;
    numbers[at++] = job.exitCode ?? NaN;
    numbers[at++] = job.timeLimitSeconds ?? NaN;
    numbers[at++] = job.nodes ?? NaN;
    numbers[at++] = job.totalMemoryBytes ?? NaN;
    numbers[at++] = job.totalCpus ?? NaN;
    numbers[at++] = job.cpuSeconds ?? NaN;
    numbers[at++] = job.elapsedSeconds ?? NaN;
    numbers[at++] = job.startSeconds ?? NaN;
    numbers[at++] = job.endSeconds ?? NaN;
    for (const step of steps) {
      texts[textAt++] = kept(step.id);
      texts[textAt++] = kept(step.name);
      texts[textAt++] = step.outcome;
      numbers[at++] = step.exitCode ?? NaN;
      numbers[at++] = step.nodes ?? NaN;
      numbers[at++] = step.tasks ?? NaN;
      numbers[at++] = step.maxBytes ?? NaN;
      numbers[at++] = step.totalBytes ?? NaN;
      numbers[at++] = step.grantedBytes ?? NaN;
      numbers[at++] = step.grantedCpus ?? NaN;
      numbers[at++] = step.cpuSeconds ?? NaN;
      numbers[at++] = Number(step.span !== null);
      if (step.span !== null) {
        numbers[at++] = step.span.startSeconds ?? NaN;
        numbers[at++] = step.span.elapsedSeconds;
      }
      numbers[at++] = Number(step.mayLackDigits);
    }
    this.numberEnd = at;
    this.textEnd = textAt;
    return place;
  }

  /** Reads the fields in the order in which `pack` wrote them. */
  unpack(place: number): Group {
    this.numberAt = place;
    this.textAt = this.number() | 0;
    const steps = new Array<StepRow>(this.number() | 0);
    const job: SacctJob = {
      id: this.text() ?? "",
      name: this.text() ?? "",
      comment: this.text() ?? "",
      isCut: this.number() === 1,
      state: this.text() ?? "",
      outcome: this.text() as Outcome,
      exitCode: this.known(),
      timeLimitSeconds: this.known(),
      nodes: this.known(),
      totalMemoryBytes: this.known(),
      totalCpus: this.known(),
      cpuSeconds: this.known(),
      elapsedSeconds: this.known(),
      startSeconds: this.known(),
      endSeconds: this.known(),
    };
    for (let index = 0; index < steps.length; index++) steps[index] = this.step();
    return emptyGroup(job, steps);
  }

  private step(): StepRow {
    return {
      id: this.text() ?? "",
      name: this.text() ?? "",
      outcome: this.text() as Outcome | null,
      exitCode: this.known(),
      nodes: this.known(),
      tasks: this.known(),
      maxBytes: this.known(),
      totalBytes: this.known(),
      grantedBytes: this.known(),
      grantedCpus: this.known(),
      cpuSeconds: this.known(),
      span:
        this.number() === 1 ? { startSeconds: this.known(), elapsedSeconds: this.number() } : null,
      mayLackDigits: this.number() === 1,
    };
  }

  private text(): string | null {
    return this.texts[this.textAt++] ?? null;
  }

  private number(): number {
    return this.numbers[this.numberAt++] as number;
  }

  private known(): number | null {
    const value = this.number();
    return Number.isNaN(value) ? null : value;
  }

  private numbersUpTo(length: number): Float64Array {
    if (length <= this.numbers.length) return this.numbers;
    const larger = new Float64Array(2 * length);
    larger.set(this.numbers);
    return (this.numbers = larger);
  }
}

function kept(text: string): string {
  // A slice of the file's text would keep the whole piece that it was cut from in memory.
  if (text.length >= SHORTEST_SLICE) return ` ${text}`.slice(1);
  return COMMON_TEXTS.find((common) => common === text) ?? text;
}
