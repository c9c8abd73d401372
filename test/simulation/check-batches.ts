/** Pruning changes no batch's outcome, and a wait for a batch reports what became of it. */
import { insist } from "./broken.js";
import { tagOf } from "./check-records.js";
import type { Stored } from "./database.js";
import type { User, Wait } from "./user.js";
import type { World } from "./world.js";

const ENDS = ["succeeded", "failed", "cancelled"];
const inState = (runs, state: string) => runs.filter((run) => run.state === state);

export class BatchChecks {
  private before: Stored | null = null;
  /** The runs that have failed or been cancelled at some time. */
  private readonly fallen = new Set<number>();
  private readonly judged = new WeakSet<Wait>();

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {}

  check() {
    const { stored } = this.world.database;
    if (stored !== this.before) this.checkPruned(stored);
    this.before = stored;
    for (const wait of this.user.waits) {
      if (wait.isOver && !this.judged.has(wait)) this.checkWait(wait);
    }
  }

  private checkPruned({ runs, pruned, prunedCounts }: Stored) {
    for (const run of runs.values())
      if (/failed|cancelled/.test(run.state)) this.fallen.add(run.id);
    const gone = [...pruned].map((id) => runs.get(id)!);
    for (const { id, state } of gone) {
      insist("promise 1", ENDS.includes(state), () => `run ${id} was pruned while ${state}`);
    }
    for (const batch of new Set(gone.flatMap((run) => run.batch_id ?? []))) {
      const ofBatch = (rows) => rows.filter((row) => row.batch_id === batch);
      for (const state of ENDS) {
        const said = inState(ofBatch(prunedCounts), state).reduce((sum, row) => sum + row.count, 0);
        const truth = inState(ofBatch(gone), state).length;
        insist(
          "promise 1",
          said === truth,
          () => `batch ${batch} has lost count of its pruned runs`,
        );
      }
    }
  }

  private checkWait(wait: Wait) {
    this.judged.add(wait);
    const { batch, events } = wait;
    const runs = this.world.database.runsOfBatch(batch);
    const blocked = events.filter(({ event }) => event === "blocked");
    for (const { id, on } of blocked) {
      const isTrue = this.fallen.has(on) && this.ancestorsOf(id).has(on);
      insist("promise 5", isTrue, () => `run ${id} is said to be stuck behind run ${on}`);
    }
    const { counts } = events.at(-1);
    const reported = ENDS.reduce((sum, state) => sum + counts[state], blocked.length);
    const complaint = () => `a wait for batch ${batch} reported ${JSON.stringify(counts)}`;
    insist("promise 1", reported === runs.length, complaint);
    if (blocked.length > 0 || runs.some(({ id }) => this.user.retries.has(id))) return;
    const isTrue = ENDS.every((state) => counts[state] === inState(runs, state).length);
    insist("promise 1", isTrue, complaint);
  }

  private ancestorsOf(id: number) {
    const found = new Set([id]);
    for (const next of found) {
      const submission = this.user.submissions[tagOf(this.world.database.stored.runs.get(next))]!;
      for (const awaited of this.user.awaitedBy(submission)) found.add(awaited);
    }
    return found;
  }
}
