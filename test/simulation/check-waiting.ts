/** Whenever the server is at rest, it must know every waiting run, and why that waits. */
import { describeReason } from "../../src/core/scheduler/describe.js";
import { explain } from "../../src/core/scheduler/explain.js";
import { sizeOf } from "../../src/core/scheduler/lanes.js";
import { insist } from "./broken.js";
import type { Stored } from "./database.js";
import type { User } from "./user.js";
import type { World } from "./world.js";

/** The server looks again each second at what time alone may have changed. */
const PATIENCE_MS = 1500;
/** Most events are samples, up to a hundred a second, and reasons are the dearest thing to check. */
const EXPLAIN_EVERY_MS = 100;

export class WaitingChecks {
  /** Since when each lane's head has had nothing to wait for. */
  private unhindered = new Map<number, number>();
  private explained: { stored: Stored; at: number } | null = null;

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {}

  check() {
    const { server, clock } = this.world;
    for (const text of this.user.answers.splice(0)) checkWords(text);
    const engine = server?.term.context.engine;
    if (!engine || engine.halted || engine.meta.paused || server.process.pausedUntil >= clock.now) {
      return this.unhindered.clear();
    }
    if (clock.current !== server.process || engine["turning"]) return;
    if (engine.state.lanes.low.size > 0) return this.unhindered.clear();
    if (engine["journal"].empty) this.checkKnown(engine.state);
    if (this.areReasonsDue) this.checkReasons(engine.state);
  }

  /** A head with no reason is watched at every event, so that no moment of having one is missed. */
  private get areReasonsDue() {
    const { database, clock } = this.world;
    return (
      this.unhindered.size > 0 ||
      this.explained?.stored !== database.stored ||
      clock.now - this.explained.at >= EXPLAIN_EVERY_MS
    );
  }

  private checkKnown(state) {
    const { runs } = this.world.database.stored;
    const held = [...state.lanes.runs()];
    const inLanes = [...new Set(held.map((run) => state.lanes.laneOf(run)))].map(sizeOf);
    const known = inLanes.reduce((sum, size) => sum + size, 0);
    const all = [...runs.values()].filter((run) => run.state === "waiting" && !run.blocked).length;
    insist("promise 5", known === all, () => `lanes count ${known} of ${all} ready runs`);
    const someOnlyStored = held.some((run) => state.lanes.laneOf(run).horizon !== null);
    for (const { id, state: stored, blocked } of runs.values()) {
      const ready = stored === "waiting" && !blocked;
      const queued = state.lanes.find(id) !== undefined;
      const agrees = ready === queued || (ready && someOnlyStored);
      insist(
        "promise 5",
        agrees,
        () => `run ${id} is ${stored}, ${queued ? "in a" : "in no"} lane`,
      );
      const counted = (stored === "running") === state.running.has(id);
      insist("promise 4", counted, () => `run ${id} is ${stored}, and is not counted so`);
    }
  }

  private checkReasons(state) {
    const { now } = this.world.clock;
    const unhindered = new Map<number, number>();
    for (const run of state.lanes.heads(state.queues.all())) {
      const reason = explain(state, run, Date.now());
      checkWords(describeReason(reason));
      if (reason.kind !== "turn") continue;
      const since = this.unhindered.get(run.id) ?? now;
      unhindered.set(run.id, since);
      const complaint = () => `run ${run.id} fits on ${reason.worker}, and waits for no reason`;
      insist("promise 5", now - since < PATIENCE_MS, complaint);
    }
    this.unhindered = unhindered;
    this.explained = { stored: this.world.database.stored, at: now };
  }
}

function checkWords(text: string) {
  const sound = text !== "" && !/NaN|undefined|Infinity|null| -\d/.test(text);
  insist("promise 5", sound, () => `a reason reads "${text}"`);
}
