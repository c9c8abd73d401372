import { describeReason } from "../../src/core/scheduler/describe.js";
import { explain } from "../../src/core/scheduler/explain.js";
import { tagOf } from "./check-records.js";
import type { User } from "./user.js";
import type { World } from "./world.js";

/** The first thing that keeps a calm world from being finished; null once it is. */
export function unfinished(world: World, user: User): string | null {
  const { runs, attempts } = world.database.stored;
  if (world.server === null) return "no server runs";
  for (const run of runs.values()) {
    const own = [...attempts.values()].filter(({ run_id }) => run_id === run.id);
    const successes = own.filter(({ outcome }) => outcome === "succeeded").length;
    const after = user.awaitedBy(user.submissions[tagOf(run)]!);
    const held = run.state === "waiting" && after.some((id) => runs.get(id).state !== "succeeded");
    if (/waiting|running/.test(run.state) && !held) {
      return `run ${run.id} is still ${run.state}${reasonOf(world, run.id)}`;
    }
    if (own.some(({ outcome }) => outcome === null)) return `run ${run.id} has an open attempt`;
    if (successes !== Number(run.state === "succeeded")) {
      return `run ${run.id} is ${run.state} after ${successes} successes`;
    }
  }
  for (const { key, report, isPaused } of world.executions) {
    if (isPaused) return `${key} is still paused`;
    if (report === null) return `${key} still runs`;
    if (!attempts.has(key)) return `${key} ran, and is not on record`;
  }
  const wait = user.waits.find(({ process, isOver }) => process.alive && !isOver);
  if (wait) return `a wait for batch ${wait.batch} has not ended`;
  const holder = world.machines.find(({ claims }) => claims.size > 0);
  return holder ? `${holder.name} keeps the claims ${[...holder.claims.keys()]}` : null;
}

function reasonOf({ server, clock, head }: World, id: number) {
  const { state } = server!.term.context.engine;
  const run = state.lanes.find(id);
  return run ? `: ${describeReason(explain(state, run, clock.dateOn(head)))}` : "";
}
