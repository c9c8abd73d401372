import type { AttemptId } from "../../core/scheduler/attempt.js";
import type { Dependencies } from "../../core/scheduler/conditions.js";
import type { Attempt, Batch, Job, Run, Spec } from "../../core/scheduler/run.js";
import type { LinedUp, State } from "../../core/scheduler/state.js";
import { edgeRow } from "../../store/dependencies.js";
import type { DependencyRow, Meta, SubmissionRow } from "../../store/schema.js";
import type { Changes } from "../../store/write.js";

/** Something to tell a worker once the changes that led to it are durable. */
export type Effect =
  | { kind: "start"; run: Run; attempt: Attempt; linedUp?: LinedUp[] }
  | { kind: "stop"; attempt: Attempt; graceMs: number }
  | { kind: "freeze"; attempt: Attempt; isFrozen: boolean }
  | { kind: "forget"; worker: string; id: AttemptId };

/** A submission. The scheduler sees its runs only once they are stored, so a failure undoes nothing. */
export interface Intake {
  runs: Run[];
  awaited: Dependencies;
  receipt: SubmissionRow | null;
}

/** All that has happened since the last commit. */
export class Journal {
  meta: Partial<Meta> = {};
  readonly jobs = new Set<Job>();
  readonly specs = new Set<Spec>();
  readonly batches = new Set<Batch>();
  readonly runs = new Map<number, Run>();
  /** Those of the runs that ended since the last commit. */
  readonly ended = new Set<Run>();
  readonly attempts = new Set<Attempt>();
  readonly queues = new Set<string>();
  readonly workers = new Set<string>();
  readonly forgotten = new Set<Job>();
  /** The fingerprints of imported runs. */
  readonly imports = new Map<Job, Set<string>>();
  intakes: Intake[] = [];
  effects: Effect[] = [];
  /** Callers that wait for the commit. */
  waiters: { resolve(): void; reject(error: unknown): void }[] = [];

  get changed(): boolean {
    const rows = this.jobs.size + this.batches.size + this.runs.size + this.attempts.size;
    return (
      rows +
        this.queues.size +
        this.workers.size +
        this.intakes.length +
        Object.keys(this.meta).length >
      0
    );
  }

  get empty(): boolean {
    return !this.changed && this.effects.length === 0 && this.waiters.length === 0;
  }

  /** Whether a caller or a worker is kept waiting until the commit. */
  get urgent(): boolean {
    return this.waiters.length > 0 || this.effects.some((effect) => effect.kind !== "forget");
  }

  changes(state: State): Changes {
    const submitted = this.intakes.flatMap((intake) => intake.runs);
    const firsts = this.intakes.flatMap((intake) => intake.runs.slice(0, 1));
    const batches = firsts.flatMap((run) => run.batch ?? []);
    return {
      meta: this.meta,
      jobs: [...new Set([...this.jobs, ...firsts.map((run) => run.job)])],
      specs: [...new Set([...this.specs, ...firsts.map((run) => run.spec)])],
      batches: [...new Set([...this.batches, ...batches])],
      runs: [...this.runs.values(), ...submitted],
      attempts: [...this.attempts],
      queues: new Map([...this.queues].map((id) => [id, state.queues.get(id)])),
      workers: new Map([...this.workers].map((name) => [name, state.workers.get(name)])),
      dependencies: edgesOf(this.intakes),
      submissions: this.intakes.flatMap((intake) => intake.receipt ?? []),
      imports: [...this.imports].flatMap(([job, fingerprints]) =>
        [...fingerprints].map((fingerprint) => ({ job_id: job.id, fingerprint })),
      ),
      forgotten: [...this.forgotten],
    };
  }
}

/** They are made as they are written, since one submission may have a million. */
function edgesOf(intakes: Intake[]): Iterable<DependencyRow> {
  return {
    *[Symbol.iterator]() {
      for (const { runs, awaited } of intakes) {
        for (const [index, run] of runs.entries()) {
          for (const [id, until] of awaited.shared) yield edgeRow(run, id, until);
          for (const id of awaited.own[index] ?? []) yield edgeRow(run, id, "success");
        }
      }
    },
  };
}
