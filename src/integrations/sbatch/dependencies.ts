/** From sbatch's `--dependency` to what a submission comes after. */
import { LIMITS } from "../../api/limits.js";
import type { Submission } from "../../api/submission.js";
import type { Client } from "../../client/client.js";
import { ApiError } from "../../client/errors.js";
import { InputError } from "../../core/errors.js";
import { batchJobsOf, type BatchJob } from "./job-command.js";
import type { BatchRequest } from "./request.js";

const UNTIL = { after: "start", afterany: "end", afternotok: "failure" } as const;

/** What an id names: one run, or an array with its tasks. */
type Named = { run: number } | { batch: number; tasks: () => Promise<BatchJob[]> };

type Conditions = NonNullable<Submission["conditions"]>;

export interface Awaiting {
  shared: Required<Pick<Submission, "after" | "after_batches" | "conditions">>;
  /** By a task's index, the runs that it alone comes after. */
  byIndex: Map<number, number[]>;
  notices: string[];
}

/** A tool behind a shim knows only batch jobs, so there any other run's id is a mistake. */
export async function awaitingOf(
  client: Client,
  { dependencies, array }: BatchRequest,
  { isShim, name }: { isShim: boolean; name: string },
): Promise<Awaiting> {
  const shared: Awaiting["shared"] = { after: [], after_batches: [], conditions: [] };
  const awaiting: Awaiting = { shared, byIndex: new Map(), notices: [] };
  const jobs = new Jobs(client, (id) => {
    const cause = `--dependency: ${id} is a run of snug's, and no batch job`;
    if (isShim) throw new InputError(`${cause}; give an id that this sbatch printed`);
    awaiting.notices.push(`${cause}; the job waits for it all the same`);
  });
  for (const { kind, id } of dependencies.conditions) {
    const named = await jobs.named(id);
    if (kind !== "afterok" && kind !== "aftercorr") {
      const selection = "run" in named ? { runs: [named.run] } : { batches: [named.batch] };
      shared.conditions.push({ until: UNTIL[kind], ...selection });
    } else if ("run" in named) {
      shared.after.push(named.run);
    } else if (kind === "afterok" || array === undefined) {
      shared.after_batches.push(named.batch);
    } else {
      addCorresponding(awaiting.byIndex, array.indexes, await named.tasks());
    }
  }
  if (dependencies.singleton) {
    const named = dependencies.conditions.map(({ id }) => parseInt(id));
    shared.conditions.push(...(await namesakes(client, name, named)));
  }
  return awaiting;
}

/**
 * `singleton` goes by Slurm's name, and jobs of one name may learn as different jobs. Those that are
 * `named` in another dependency are left to it, since a run can be in only one.
 */
async function namesakes(client: Client, name: string, named: number[]): Promise<Conditions> {
  const [runs, batches] = [new Set<number>(), new Set<number>()];
  for await (const page of client.pagesOfRuns({ states: ["waiting", "running"] })) {
    for (const { run, jobId, name: its } of batchJobsOf(page)) {
      if (its !== name || named.includes(jobId) || named.includes(run.id)) continue;
      if (run.batch === null) runs.add(run.id);
      else batches.add(Number(run.batch.slice(1)));
    }
  }
  return [
    ...(runs.size > 0 ? [{ until: UNTIL.afterany, runs: [...runs] }] : []),
    ...(batches.size > 0 ? [{ until: UNTIL.afterany, batches: [...batches] }] : []),
  ];
}

/** As in Slurm, a task that has no counterpart waits for the whole array. */
function addCorresponding(
  byIndex: Awaiting["byIndex"],
  indexes: number[],
  tasks: BatchJob[],
): void {
  const all = tasks.map(({ run }) => run.id);
  const counterparts = new Map(tasks.map(({ task, run }) => [task?.index, [run.id]]));
  const unmatched = indexes.filter((index) => !counterparts.has(index)).length;
  if (unmatched * all.length > LIMITS.dependencies) {
    const cause = `${unmatched} tasks have no counterpart in the other array`;
    throw new InputError(`--dependency: ${cause}; give both the same indexes, or use afterok`);
  }
  for (const index of indexes) {
    byIndex.set(index, [...(byIndex.get(index) ?? []), ...(counterparts.get(index) ?? all)]);
  }
}

/** Looks up ids, and reads each array once. */
class Jobs {
  private readonly arrays = new Map<number, Promise<BatchJob[]>>();

  constructor(
    private readonly client: Client,
    private readonly foundOtherRun: (id: string) => void,
  ) {}

  /** `id` is like `57`, `57_*`, or `57_3` for one task. */
  async named(id: string): Promise<Named> {
    const [number = "", index = "*"] = id.split("_");
    const run = await this.client.run(Number(number)).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
      throw new InputError(`--dependency: Job dependency problem: ${error.message}`);
    });
    const [job] = batchJobsOf([run]);
    if (job === undefined) this.foundOtherRun(number);
    const batch = job?.task?.position === 0 ? Number(run.batch?.slice(1)) : null;
    if (index === "*") {
      return batch === null ? { run: run.id } : { batch, tasks: () => this.tasksOf(batch) };
    }
    const tasks = batch === null ? [] : await this.tasksOf(batch);
    const named = tasks.find(({ task }) => task?.index === Number(index));
    if (named === undefined) throw new InputError(`--dependency: there is no task ${id}`);
    return { run: named.run.id };
  }

  private tasksOf(batch: number): Promise<BatchJob[]> {
    const tasks = this.arrays.get(batch) ?? this.client.runs({ batch }).then(batchJobsOf);
    this.arrays.set(batch, tasks);
    return tasks;
  }
}
