/**
 * `--on-end`. The command becomes a run of its own, which is stored by the commit that stores the
 * end. So no crash loses or repeats it, and it can do nothing that its submitter's runs cannot.
 */
import { LIMITS } from "../../api/limits.js";
import { RUN_OPTIONS } from "../../api/run-options.js";
import type { Submission } from "../../api/submission.js";
import { firstChoice } from "../../core/scheduler/deadlines.js";
import { endOf, hasEnded, stateOf, type Run } from "../../core/scheduler/run.js";
import { END_STATES, noEnds, type EndCounts } from "../../core/states.js";
import { chunks } from "../../store/chunks.js";
import type { Context } from "../context.js";
import { placeOrRefuse } from "../submit/placement.js";
import { settingsOf } from "../submit/settings.js";
import { takeIn } from "../submit/submit.js";

/** A client that has promised more of a batch, and sends nothing for this long, has gone. */
const NEXT_PART_MS = 2 * 60_000;

export class FollowUps {
  /** One for each of `Meta.growingBatches`. */
  private readonly timers = new Map<number, NodeJS.Timeout>();
  /** Batches that stopped growing since the last commit, whose runs may all have ended before. */
  private readonly closed = new Set<number>();

  constructor(private readonly context: () => Context) {}

  start(): void {
    for (const batch of this.context().engine.meta.growingBatches) this.awaitPart(batch);
  }

  stop(): void {
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  /** Within a step: a batch is not over while more of it is to come. */
  setGrowing(batch: number, isGrowing: boolean): void {
    const { engine } = this.context();
    const { growingBatches: before } = engine.meta;
    if (!isGrowing && !before.includes(batch)) return;
    clearTimeout(this.timers.get(batch));
    this.timers.delete(batch);
    if (isGrowing) this.awaitPart(batch);
    else this.closed.add(batch);
    const others = before.filter((other) => other !== batch);
    engine.setMeta({ growingBatches: isGrowing ? [...others, batch] : others });
  }

  /** Takes in a run for each end that the next commit stores. True if any is to be stored. */
  async takeIn(ended: Iterable<Run>): Promise<boolean> {
    const due = [...ended].filter((run) => run.spec.settings.onEnd !== undefined);
    if (due.length + this.closed.size === 0) return false;
    const { engine, store } = this.context();
    for (const batch of this.closed) {
      due.push(...(await engine.currentRuns({ batch, newestFirst: true, limit: 1 })));
    }
    const taken = new Set(engine.incomingRuns().flatMap((run) => run.spec.settings.endOf ?? []));
    const subjects = new Map(due.map((run) => [run.batch ? `b${run.batch.id}` : `${run.id}`, run]));
    for (const [subject, run] of subjects) {
      const { onEnd } = run.spec.settings;
      if (onEnd === undefined || taken.has(subject)) continue;
      const counts = run.batch
        ? await endsOfBatch({ engine, store }, run.batch.id)
        : { ...noEnds(), [stateOf(run)]: 1 };
      if (counts === null) continue;
      await this.submit(run, subject, submissionAfter(run, onEnd, variables(run, subject, counts)));
      taken.add(subject);
    }
    return taken.size > 0;
  }

  committed(): void {
    this.closed.clear();
  }

  private awaitPart(batch: number): void {
    const close = (): void => this.context().engine.post(() => this.setGrowing(batch, false));
    this.timers.set(batch, setTimeout(close, NEXT_PART_MS).unref());
  }

  /** Only the server's machine gives a run its submitter's environment. Else it goes as `run` did. */
  private async submit(run: Run, subject: string, submission: Submission): Promise<void> {
    const context = this.context();
    const { engine, local } = context;
    const { choices, slurm, workerEnv } = run.spec.settings;
    const on = local === null ? [] : [`id=${local.name}`];
    const here = settingsOf({ ...submission, options: { ...submission.options, on } });
    const isHere = local !== null && !workerEnv && firstChoice(engine.state, here) !== null;
    const there = { choices, slurm: slurm && { ...slurm, shape: undefined } };
    const settings = { ...here, ...(isHere ? {} : there), endOf: subject };
    const choice = placeOrRefuse(engine.state, settings, true);
    await takeIn(context, submission, settings, {
      choice,
      awaited: { shared: new Map(), own: [] },
    });
  }
}

/** As they will be after the next commit. Null if the batch is not over then. */
async function endsOfBatch(
  { engine, store }: Pick<Context, "engine" | "store">,
  batch: number,
): Promise<EndCounts | null> {
  const changed = engine.uncommittedRuns().filter((run) => run.batch?.id === batch);
  if (engine.meta.growingBatches.includes(batch) || !changed.every(hasEnded)) return null;
  const counts = await store.counts.ofBatch(batch);
  if (counts.waiting + counts.running > changed.length) return null;
  for (const ids of chunks(changed.map((run) => run.id))) {
    for (const { state } of await store.states({ ids })) counts[state] -= 1;
  }
  for (const run of changed) counts[stateOf(run)] += 1;
  const pruned = await store.pruned.counts(batch);
  for (const state of END_STATES) counts[state] += pruned[state];
  return counts.waiting + counts.running === 0 ? counts : null;
}

function variables(run: Run, subject: string, counts: EndCounts): Record<string, string> {
  const worst = (["failed", "cancelled"] as const).find((state) => counts[state] > 0);
  return {
    SNUG_ENDED_RUN: subject,
    SNUG_ENDED_JOB: run.job.name,
    SNUG_ENDED_STATE: worst ?? "succeeded",
    SNUG_ENDED_EXIT_CODE: run.batch ? "" : String(endOf(run)?.exitCode ?? ""),
    SNUG_ENDED_SUCCEEDED: String(counts.succeeded),
    SNUG_ENDED_FAILED: String(counts.failed),
    SNUG_ENDED_CANCELLED: String(counts.cancelled),
  };
}

/** It goes first and asks for little, so that it fits into the room that has just been freed. */
function submissionAfter(run: Run, argv: string[], told: Record<string, string>): Submission {
  const { settings, environment } = run.spec;
  return {
    job: { project: run.job.project, name: `on-end ${run.job.name}`.slice(0, LIMITS.nameLength) },
    commands: [{ argv }],
    options: { cpus: "0.1", priority: RUN_OPTIONS.priority.max, rerun: false },
    cwd: settings.cwd,
    env: settings.workerEnv ? undefined : environment.variables,
    extra_env: { ...settings.extraEnv, ...told },
    umask: settings.umask,
    surroundings: settings.surroundings,
  };
}
