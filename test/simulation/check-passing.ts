import { expectedMs } from "../../src/core/scheduler/demand.js";
import { compareRanks, inOneParty } from "../../src/core/scheduler/order.js";
import { declaredNeed } from "../../src/core/scheduler/resources.js";
import { insist } from "./broken.js";
import type { World } from "./world.js";

/**
 * Only higher priority may starve a run. While it holds a worker, a later run with no expected end
 * may start there only if both would fit.
 */
export class PassingChecks {
  /** The run that held each worker after the event before. */
  private readonly holders = new WeakMap<object, number | null>();
  private readonly seen = new WeakSet<object>();

  constructor(private readonly world: World) {}

  check() {
    const state = this.world.server?.term.context.engine.state;
    for (const worker of state?.workers.values() ?? []) {
      const stillHeld = worker.heldFor !== null && worker.heldFor === this.holders.get(worker);
      const holder = stillHeld ? state!.lanes.find(worker.heldFor!) : undefined;
      this.holders.set(worker, worker.heldFor);
      for (const { run, attempt } of worker.running.values()) {
        if (this.seen.has(attempt)) continue;
        this.seen.add(attempt);
        if (!holder || expectedMs(run) !== null) continue;
        // Another party's run may have had its turn first.
        const order =
          compareRanks(run, holder) || (inOneParty(run, holder) ? run.id - holder.id : 0);
        if (order <= 0) continue;
        const cpus = attempt.grant.cpus + declaredNeed(holder.spec.settings).cpus;
        const complaint = () => `run ${run.id} took what ${worker.name} held for run ${holder.id}`;
        insist("promise 4", cpus <= worker.room.capacity.cpus, complaint);
      }
    }
  }
}
