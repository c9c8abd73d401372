/** Asks Slurm whether it would take a run's job, before the run is acknowledged. */
import { setTimeout as sleep } from "node:timers/promises";
import { assert } from "../../core/errors.js";
import { demandOf } from "../../core/scheduler/demand.js";
import { newRun, READY } from "../../core/scheduler/run.js";
import type { Settings } from "../../core/scheduler/settings.js";
import { largestAlone, type WorkerState } from "../../core/scheduler/worker.js";
import { EMPTY_HISTORY } from "../../core/sizing/history.js";
import type { ExecutorParts } from "../../server/launch/executor.js";
import { sbatch, sbatchArguments, type JobOrder } from "../sbatch.js";
import { ordersFor } from "./orders.js";
import { siteKey } from "./site.js";

/** A workflow submits thousands of like jobs, and they share one answer for this long. */
const REUSE_MS = 5 * 60_000;
/** A controller that takes longer is busy or down, and the run can wait for it in snug's queue. */
const PATIENCE_MS = 10_000;

export class Trials {
  private readonly answers = new Map<string, Promise<string | null>>();

  constructor(
    private readonly parts: ExecutorParts,
    private readonly cancel: (order: JobOrder, id: string) => void,
  ) {}

  /** Slurm's words if it would refuse. A limit on submissions is no refusal, and nor is silence. */
  refusalOf(
    settings: Settings,
    env: Record<string, string> | undefined,
    worker: WorkerState,
  ): Promise<string | null> {
    const order = this.orderFor(settings, env ?? {}, worker);
    const key = keyOf(order);
    let answer = this.answers.get(key);
    if (answer === undefined) {
      answer = Promise.race([this.ask(order), sleep(PATIENCE_MS, null, { ref: false })]);
      this.answers.set(key, answer);
      const forget = (): boolean => this.answers.delete(key);
      void answer.then((words) => setTimeout(forget, words === null ? REUSE_MS : 0).unref());
    }
    return answer;
  }

  /**
   * `--test-only` also fails for a job whose nodes are only drained, in the same words. So a failure
   * is confirmed with a real job that does nothing, and that is cancelled before its time comes.
   */
  private async ask(order: JobOrder): Promise<string | null> {
    if ((await sbatch(withFlags(order, "--test-only"))).kind !== "refused") return null;
    const answer = await sbatch(withFlags(order, "--begin=now+60", "--mail-type=NONE"));
    if (answer.kind === "accepted") this.cancel(order, answer.id);
    return answer.kind === "refused" ? answer.words : null;
  }

  /** The job of a run that has these settings and no history. */
  private orderFor(
    settings: Settings,
    variables: Record<string, string>,
    worker: WorkerState,
  ): JobOrder {
    const { rules } = settings;
    const job = { id: "", project: "", name: "trial", history: EMPTY_HISTORY, rules, running: 0 };
    const spec = { id: "", settings, environment: { id: "", variables } };
    const unset = { batch: null, argv: [], inputBytes: null, submittedAt: 0, choice: 0 };
    const run = newRun({ ...unset, id: 0, job, spec, stage: READY });
    const { need, source, learnedRuns } = demandOf(run, worker.room, largestAlone(worker), null);
    const assignment = { worker: worker.name, grant: need, gpuDevices: [], source, learnedRuns };
    const attempt = { ...assignment, id: { run: 0, number: 1 }, startedAt: 0, result: null };
    assert(worker.room.partition, `${worker.name} is a partition`);
    const { job: order } = ordersFor(this.parts, run, attempt, worker.room.partition);
    return { ...order, argv: ["true"], preferred: [] };
  }
}

function withFlags(order: JobOrder, ...flags: string[]): JobOrder {
  return { ...order, request: { ...order.request, flags: [...order.request.flags, ...flags] } };
}

/** Tools give each job a comment of its own. */
function keyOf(order: JobOrder): string {
  const flags = sbatchArguments(order).filter((flag) => !flag.startsWith("--comment="));
  const variables = Object.entries(order.env).filter(([name]) => name.startsWith("SBATCH_"));
  return JSON.stringify([siteKey(order.env), flags, variables]);
}
